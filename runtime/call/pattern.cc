#include "runtime/call/pattern.h"

#include <algorithm>
#include <cstdlib>

namespace sluice::runtime {

void Append(Intervals& intervals, const Interval& bytes) {
  if (intervals.empty() || intervals.back().end < bytes.begin) {
    intervals.push_back(bytes);
  } else {
    intervals.back().end = std::max(intervals.back().end, bytes.end);
  }
}

std::uintptr_t CountBytes(const Intervals& intervals) {
  std::uintptr_t count = 0;
  for (const auto& [begin, end] : intervals) count += end - begin;
  return count;
}

void Normalize(Intervals& intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::begin))
    std::ranges::sort(intervals, {}, &Interval::begin);
  Intervals joined;
  joined.reserve(intervals.size());
  for (const Interval& bytes : intervals) Append(joined, bytes);
  intervals = std::move(joined);
}

Pattern::Pattern(const sluice_span& span, const sluice_comb* comb,
                 const placement::Point& extent)
    : access_(ReadAccess(span, extent)),
      extent_(extent),
      tooth_(access_.first) {
  constexpr std::uintptr_t kHuge = std::uintptr_t{1} << 60;
  if (comb == nullptr || comb->begin >= comb->end || comb->end > kHuge ||
      comb->period == INT64_MIN || access_.bounds.end > kHuge) {
    return;
  }
  const std::uintptr_t period = std::abs(comb->period);
  const std::uintptr_t width = comb->end - comb->begin;
  if (width >= period || period > tooth_.begin) return;
  // The first tooth that ends after the span begins.
  const std::uintptr_t end =
      tooth_.begin + 1 +
      (((comb->end % period) + period - ((tooth_.begin + 1) % period)) %
       period);
  if (end - width >= tooth_.end) return;
  teeth_ = {period, ((tooth_.end - 1 - (end - width)) / period) + 1};
  tooth_ = {end - width, end};
}

Pattern::Lattice Pattern::LatticeOf(const placement::Box& box) const {
  Lattice lattice = {.origin = tooth_.begin,
                     .length = tooth_.end - tooth_.begin,
                     .levels = {teeth_}};
  auto runs = static_cast<double>(teeth_.count);
  for (int d = 0; d < placement::kMaxDims; ++d) {
    const std::int64_t step = access_.step[d];
    lattice.origin += step * (step < 0 ? box.hi[d] - 1 : box.lo[d]);
    lattice.levels[d + 1] = {
        static_cast<std::uintptr_t>(std::abs(step)),
        static_cast<std::uintptr_t>(box.hi[d] - box.lo[d])};
    runs *= static_cast<double>(box.hi[d] - box.lo[d]);
  }
  std::ranges::sort(lattice.levels, {}, &Level::stride);
  for (Level& level : lattice.levels) {
    if (level.stride > lattice.length && runs <= kMaxRuns) break;
    lattice.length += level.stride * (level.count - 1);
    runs /= static_cast<double>(level.count);
    level.count = 1;
  }
  return lattice;
}

void Pattern::List(const placement::Box& box, Intervals& intervals) const {
  const Interval hull = access_.Touched(box);
  const Lattice lattice = LatticeOf(box);
  std::array<std::uintptr_t, placement::kMaxDims + 1> at = {};
  for (std::size_t carry = 0; carry < at.size();) {
    std::uintptr_t begin = lattice.origin;
    for (std::size_t i = 0; i < at.size(); ++i)
      begin += at[i] * lattice.levels[i].stride;
    const Interval run = {std::max(begin, hull.begin),
                          std::min(begin + lattice.length, hull.end)};
    if (run.begin < run.end) intervals.push_back(run);
    for (carry = 0;
         carry < at.size() && ++at[carry] == lattice.levels[carry].count;
         ++carry) {
      at[carry] = 0;
    }
  }
}

double Pattern::SizeWith(int dim, std::int64_t length) const {
  placement::Box box = {.lo = {}, .hi = extent_};
  box.hi[dim] = length;
  const Lattice lattice = LatticeOf(box);
  auto bytes = static_cast<double>(lattice.length);
  for (const Level& level : lattice.levels)
    bytes *= static_cast<double>(level.count);
  return bytes;
}

bool Pattern::IsApart(int dim) const {
  const std::int64_t half = extent_[dim] / 2;
  return SizeWith(dim, half) + SizeWith(dim, extent_[dim] - half) <=
         SizeWith(dim, extent_[dim]);
}

placement::SpreadCall::Touch Pattern::Describe() const {
  placement::SpreadCall::Touch touch = {.begin = access_.bounds.begin,
                                        .end = access_.bounds.end,
                                        .writes = access_.writes};
  for (int d = 0; d < placement::kMaxDims; ++d) {
    if (extent_[d] > 1 &&
        SizeWith(d, extent_[d] / 2) <= 0.75 * SizeWith(d, extent_[d])) {
      touch.period[d] = static_cast<double>(std::abs(access_.step[d])) *
                        static_cast<double>(extent_[d]);
    }
  }
  return touch;
}

std::vector<Pattern> ReadPatterns(const sluice_call& call,
                                  const sluice_comb* combs,
                                  const placement::Point& extent) {
  std::vector<Pattern> patterns;
  patterns.reserve(call.span_count);
  for (int i = 0; i < call.span_count; ++i) {
    if (call.spans[i].begin == call.spans[i].end) continue;
    patterns.emplace_back(call.spans[i], combs != nullptr ? combs + i : nullptr,
                          extent);
  }
  return patterns;
}

unsigned FindSplits(std::span<const Pattern> patterns,
                    const placement::Point& extent) {
  unsigned splits = 0;
  for (int d = 0; d < placement::kMaxDims; ++d) {
    if (extent[d] > 1 && std::ranges::all_of(patterns, [&](const Pattern& own) {
          return !own.access().writes || own.IsApart(d);
        })) {
      splits |= 1U << d;
    }
  }
  return splits;
}

}  // namespace sluice::runtime
