#include "runtime/window/chain.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

// A row that reaches over more rows than this is a column.
constexpr std::uint64_t kWidestWindow = 16;
// These keep all arithmetic on rows and addresses far from overflow.
constexpr std::int64_t kMaxRows = std::int64_t{1} << 40;
constexpr std::uintptr_t kMaxAddress = std::uintptr_t{1} << 61;
// Long enough to pay for the calls, and a small part of the cache.
constexpr std::uint64_t kAdvanceBytes = 96 << 10;
constexpr int kErrorBits = 16;
constexpr int kRowBits = 40;

// The same access, with all of a row as one iteration.
Access ByRows(const Access& access, const placement::Point& extent) {
  Access rows = access;
  rows.first = access.Touched({.lo = {}, .hi = {1, extent[1], extent[2]}});
  rows.step = {access.step[0], 0, 0};
  return rows;
}

bool Streams(const Access& rows) {
  return (rows.first.end - rows.first.begin - 1) / kWidestWindow <
         static_cast<std::uint64_t>(std::abs(rows.step[0]));
}

bool Meets(std::span<const Access> others, const Access& access) {
  return std::ranges::any_of(others, [&](const Access& other) {
    return other.step[0] == access.step[0] &&
           other.bounds.Overlaps(access.bounds);
  });
}

// The most rows by which an iteration of `earlier` that overlaps one of `later`
// may lie above it in memory.
std::int64_t RowsAbove(const Access& earlier, const Access& later) {
  const auto reach =
      static_cast<std::int64_t>(later.first.end - earlier.first.begin) - 1;
  const std::int64_t step = std::abs(later.step[0]);
  return reach >= 0 ? reach / step : -((-reach + step - 1) / step);
}

Chain& ChainOf(const void* args) { return **static_cast<Chain* const*>(args); }

}  // namespace

std::uint64_t Chain::StreamedBytes(const Call& call) {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < call.accesses.size(); ++i) {
    const Access& access = call.accesses[i];
    if (Streams(ByRows(access, call.space.extent)) &&
        !Meets(call.accesses.first(i), access)) {
      bytes += access.bounds.end - access.bounds.begin;
    }
  }
  return bytes;
}

void Chain::Clear() {
  size_ = 0;
  rows_ = ahead_ = back_ = 0;
  row_bytes_ = 0;
  access_count_ = 0;
}

// Sets how far the stage trails. False if no distance would do.
bool Chain::Trail(Stage& next) const {
  next.ahead = next.back = 0;
  for (const Stage& stage : std::span(stages_).first(size_)) {
    for (const Access& old :
         std::span(stage.accesses).first(stage.access_count)) {
      for (const Access& own :
           std::span(next.accesses).first(next.access_count)) {
        if ((!old.writes && !own.writes) || !old.bounds.Overlaps(own.bounds))
          continue;
        if (own.step[0] == 0 || own.step[0] != old.step[0]) return false;
        const Access earlier = ByRows(old, stage.space.extent);
        const Access later = ByRows(own, next.space.extent);
        std::int64_t ahead = RowsAbove(earlier, later);
        std::int64_t back = RowsAbove(later, earlier);
        if (own.step[0] < 0) std::swap(ahead, back);
        next.ahead = std::max(next.ahead, stage.ahead + ahead);
        next.back = std::max(next.back, stage.back + back);
      }
    }
  }
  return true;
}

bool Chain::Append(const Call& call, std::uint64_t cache_bytes) {
  const std::int64_t rows = std::max(rows_, call.space.extent[0]);
  if (size_ == kMaxStages || call.args.size() > kMaxArgs || rows > kMaxRows ||
      rows > 2 * call.space.extent[0] || (size_ > 0 && rows > 2 * rows_) ||
      std::ranges::any_of(call.accesses, [](const Access& access) {
        return access.bounds.end > kMaxAddress;
      })) {
    return false;
  }
  Stage& next = stages_[size_];
  next.space = call.space;
  next.access_count = call.accesses.size();
  std::ranges::copy(call.accesses, next.accesses.begin());
  if (!Trail(next)) return false;

  std::size_t count = access_count_;
  std::uint64_t row_bytes = row_bytes_;
  bool shares = size_ == 0 || call.is_operand;
  for (const Access& whole : call.accesses) {
    const Access access = ByRows(whole, call.space.extent);
    // Every stage's box may reach the chain's last row.
    const std::uint64_t step = std::abs(access.step[0]);
    const std::uint64_t extra = 2 * (access.bounds.end - access.bounds.begin);
    if (access.step[0] < 0 && access.bounds.begin < extra) return false;
    const std::span known = std::span(accesses_).first(count);
    shares |= Streams(access) && Meets(accesses(), access);
    if (!Meets(known, access)) row_bytes += step;
    if (std::ranges::any_of(known, [&](const Access& other) {
          return other.step == access.step && other.writes >= access.writes &&
                 other.first.Contains(access.first) &&
                 other.bounds.Contains(access.bounds);
        })) {
      continue;
    }
    if (count == kMaxAccesses) return false;
    accesses_[count++] = access;
  }
  const std::int64_t ahead = std::max(ahead_, next.ahead);
  const std::int64_t back = std::max(back_, next.back);
  const std::uint64_t held_rows = ahead + 2 + call.space.grain[0];
  if (!shares || 4 * (ahead + back) > rows ||
      row_bytes > cache_bytes / held_rows) {
    return false;
  }

  next.kernel = call.kernel;
  next.args_size = call.args.size();
  std::copy_n(call.args.data(), call.args.size(), next.args.data());
  ++size_;
  rows_ = rows;
  ahead_ = ahead;
  back_ = back;
  row_bytes_ = row_bytes;
  access_count_ = count;
  return true;
}

Chain::Call Chain::stage(int index) const {
  const Stage& stage = stages_[index];
  return {.kernel = stage.kernel,
          .args = std::span(stage.args).first(stage.args_size),
          .space = stage.space,
          .accesses = std::span(stage.accesses).first(stage.access_count)};
}

bool Chain::Conflicts(const Interval& bytes, bool writes) const {
  return std::ranges::any_of(accesses(), [&](const Access& access) {
    return (writes || access.writes) && access.bounds.Overlaps(bytes);
  });
}

int Chain::Cut(int ranges, std::int64_t rows) {
  std::int64_t grain = 1;
  for (const Stage& stage : std::span(stages_).first(size_))
    grain = std::max(grain, stage.space.grain[0]);
  const auto fitting = static_cast<std::int64_t>(
      kAdvanceBytes / std::max<std::uint64_t>(row_bytes_, 1));
  advance_ = rows > 0 ? rows : std::max(fitting / grain, 1L) * grain;
  // Seams then keep clear of each other, and within their boxes.
  const std::int64_t narrowest = (2 * (ahead_ + back_ + 1)) + grain;
  ranges_ = static_cast<int>(std::clamp<std::int64_t>(
      rows_ / narrowest, 1, std::min(ranges, kMaxRanges)));
  for (int i = 0; i < ranges_; ++i)
    cuts_[i] = rows_ * i / ranges_ / grain * grain;
  cuts_[ranges_] = rows_;
  for (Access& access : std::span(accesses_).first(access_count_))
    access.bounds = access.Touched({.lo = {}, .hi = extent()});
  unfinished_.store((2 * ranges_) - 1, std::memory_order_relaxed);
  error_.store(0, std::memory_order_relaxed);
  return ranges_;
}

placement::Box Chain::TrapezoidBox(int index) const {
  return {.lo = {cuts_[index], 0, 0}, .hi = {cuts_[index + 1], 1, 1}};
}

// The window takes it that an op's boxes fill its extent.
placement::Box Chain::SeamBox(int index) const {
  const auto middle = [&](int range) {
    return (cuts_[range] + cuts_[range + 1]) / 2;
  };
  return {.lo = {index == 0 ? 0 : middle(index), 0, 0},
          .hi = {index + 2 == ranges_ ? rows_ : middle(index + 1), 1, 1}};
}

void Chain::RunTrapezoid(const void* args, const long* lo, const long* hi) {
  Chain& chain = ChainOf(args);
  for (std::int64_t front = lo[0]; front < hi[0] + chain.ahead_;
       front += chain.advance_) {
    for (int i = 0; i < chain.size_; ++i) {
      const Stage& stage = chain.stages_[i];
      const std::int64_t first = lo[0] == 0 ? 0 : lo[0] + stage.back;
      const std::int64_t last =
          hi[0] == chain.rows_ ? hi[0] : hi[0] - stage.ahead;
      chain.Run(i, std::max(first, front - stage.ahead),
                std::min(last, front + chain.advance_ - stage.ahead));
    }
  }
  chain.FinishTask();
}

void Chain::RunSeam(const void* args, const long* lo, const long* /*hi*/) {
  Chain& chain = ChainOf(args);
  const std::int64_t cut = *std::ranges::upper_bound(
      std::span(chain.cuts_).first(chain.ranges_), lo[0]);
  for (int i = 0; i < chain.size_; ++i)
    chain.Run(i, cut - chain.stages_[i].ahead, cut + chain.stages_[i].back);
  chain.FinishTask();
}

void Chain::Run(int index, std::int64_t first, std::int64_t last) {
  const Stage& stage = stages_[index];
  placement::Box box = {.lo = {first, 0, 0}, .hi = stage.space.extent};
  box.hi[0] = std::min(box.hi[0], last);
  if (first >= box.hi[0]) return;
  stage.kernel(stage.args.data(), box.lo.data(), box.hi.data());
  if (errno == kErrnoUnset) return;
  const std::uint64_t place = (std::uint64_t{1} + index) << kRowBits | first;
  const std::uint64_t error =
      place << kErrorBits | static_cast<std::uint16_t>(errno);
  errno = kErrnoUnset;
  std::uint64_t known = error_.load();
  while (known < error && !error_.compare_exchange_weak(known, error)) {
  }
}

// The last task speaks for them all.
void Chain::FinishTask() {
  if (unfinished_.fetch_sub(1) == 1 && error_ != 0)
    errno = static_cast<std::int16_t>(error_.load());
}

}  // namespace sluice::runtime
