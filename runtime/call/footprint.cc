#include "runtime/call/footprint.h"

#include <algorithm>
#include <cstdlib>

namespace sluice::runtime {
namespace {

// Widens the intervals until both ends rise, reversing them first if they fall.
// Returns whether it reversed them.
bool MakeRising(std::span<Interval> list) {
  const bool falling = list.front().begin > list.back().begin;
  if (falling) std::ranges::reverse(list);
  for (std::size_t i = 1, j = list.size() - 1; j > 0; ++i, --j) {
    list[i].end = std::max(list[i].end, list[i - 1].end);
    list[j - 1].begin = std::min(list[j - 1].begin, list[j].begin);
  }
  return falling;
}

}  // namespace

Access ReadAccess(const sluice_span& span, const placement::Point& extent) {
  Access access =
      Stationary({.begin = span.begin, .end = span.end}, span.writes != 0);
  bool wraps = span.begin > span.end;
  for (int d = 0; d < placement::kMaxDims; ++d) {
    if (extent[d] == 1) continue;
    access.step[d] = span.step[d];
    std::int64_t reach = 0;
    wraps |= __builtin_mul_overflow(span.step[d], extent[d] - 1, &reach) ||
             reach == INT64_MIN;
    std::uintptr_t& edge = reach < 0 ? access.bounds.begin : access.bounds.end;
    wraps |= __builtin_add_overflow(edge, reach, &edge);
  }
  return wraps ? Stationary({.begin = 0, .end = UINTPTR_MAX}, access.writes)
               : access;
}

std::span<Access> ReadAccesses(const sluice_call& call,
                               const placement::Point& extent,
                               std::span<Access> accesses) {
  int count = 0;
  for (const sluice_span& span : std::span(call.spans, call.span_count)) {
    if (span.begin == span.end) continue;
    const Access access = ReadAccess(span, extent);
    if (count < kMaxAccesses) {
      accesses[count++] = access;
      continue;
    }
    Access& nearest = *std::ranges::min_element(
        accesses.first(count), {}, [&](const Access& kept) {
          const Interval hull = Hull(kept.bounds, access.bounds);
          return (kept.bounds.begin - hull.begin) +
                 (hull.end - kept.bounds.end);
        });
    nearest = Stationary(Hull(nearest.bounds, access.bounds),
                         nearest.writes || access.writes);
  }
  return accesses.first(count);
}

bool IsDense(const Access& access, const placement::Point& extent) {
  std::uintptr_t covered = access.first.end - access.first.begin;
  for (int d = placement::kMaxDims - 1; d >= 0; --d) {
    const std::uintptr_t step = std::abs(access.step[d]);
    if (step > covered) return false;
    covered += step * (extent[d] - 1);
  }
  return true;
}

void MatchIntervals(std::span<Interval> earlier, std::span<Interval> later,
                    std::span<TaskRange> ranges) {
  const bool earlier_reversed = MakeRising(earlier);
  const bool later_reversed = MakeRising(later);
  const auto count = static_cast<int>(earlier.size());
  int first = 0;
  int last = 0;
  for (std::size_t i = 0; i < later.size(); ++i) {
    while (first < count && earlier[first].end <= later[i].begin) ++first;
    while (last < count && earlier[last].begin < later[i].end) ++last;
    if (first >= last) continue;
    TaskRange& range = ranges[later_reversed ? later.size() - 1 - i : i];
    range.first =
        std::min<int>(range.first, earlier_reversed ? count - last : first);
    range.last =
        std::max<int>(range.last, earlier_reversed ? count - first : last);
  }
}

}  // namespace sluice::runtime
