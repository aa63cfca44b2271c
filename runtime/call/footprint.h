// Two tasks must run in order if one writes bytes that the other touches. This
// works out from a call's spans which bytes each box of iterations touches, and
// which tasks of two ops overlap.
#ifndef SLUICE_RUNTIME_CALL_FOOTPRINT_H_
#define SLUICE_RUNTIME_CALL_FOOTPRINT_H_

#include <cstdint>
#include <span>

#include "placement/cpu/split.h"
#include "runtime/base/interval.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

// A span of one call.
struct Access {
  // The bounding interval of the iterations in `box`.
  Interval Touched(const placement::Box& box) const {
    Interval bytes = first;
    for (int d = 0; d < placement::kMaxDims; ++d) {
      const std::uintptr_t low =
          static_cast<std::uintptr_t>(step[d]) * box.lo[d];
      const std::uintptr_t high =
          static_cast<std::uintptr_t>(step[d]) * (box.hi[d] - 1);
      bytes.begin += step[d] < 0 ? high : low;
      bytes.end += step[d] < 0 ? low : high;
    }
    return bytes;
  }

  Interval first;  // What the first iteration touches.
  placement::Point step;
  Interval bounds;  // What all of them touch.
  bool writes;
};

inline Access Stationary(const Interval& bytes, bool writes) {
  return {.first = bytes, .step = {}, .bounds = bytes, .writes = writes};
}

inline constexpr int kMaxAccesses = 24;

// A span that wraps around becomes all of memory.
Access ReadAccess(const sluice_span& span, const placement::Point& extent);

// Fills `accesses`, which has room for kMaxAccesses, and returns the part used.
// Each span that does not fit is merged with the access that it widens least.
std::span<Access> ReadAccesses(const sluice_call& call,
                               const placement::Point& extent,
                               std::span<Access> accesses);

// Whether every byte within the bounds belongs to some iteration.
bool IsDense(const Access& access, const placement::Point& extent);

// The tasks [first, last) of an op.
struct TaskRange {
  std::int16_t first = INT16_MAX;
  std::int16_t last = 0;
};

// Widens ranges[i] to hold every earlier interval that overlaps later[i], in
// one sweep. It is exact where both lists rise or fall steadily. Overwrites the
// intervals.
void MatchIntervals(std::span<Interval> earlier, std::span<Interval> later,
                    std::span<TaskRange> ranges);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CALL_FOOTPRINT_H_
