// A bounding interval orders tasks well enough, but a rank that took a matrix's
// columns would then own all of it. A pattern lists the bytes that a box
// touches through one span, with the gaps left out.
#ifndef SLUICE_RUNTIME_CALL_PATTERN_H_
#define SLUICE_RUNTIME_CALL_PATTERN_H_

#include <vector>

#include "placement/cluster/spread.h"
#include "runtime/call/footprint.h"

namespace sluice::runtime {

using Intervals = std::vector<Interval>;

// Sorts them, and makes one of those that overlap or touch.
void Normalize(Intervals& intervals);
// Adds one that starts no earlier than the last.
void Append(Intervals& intervals, const Interval& bytes);
std::uintptr_t CountBytes(const Intervals& intervals);

class Pattern {
 public:
  // Past this many runs of bytes, the narrowest gaps are filled.
  static constexpr std::uintptr_t kMaxRuns = 1 << 14;

  // The comb may be null.
  Pattern(const sluice_span& span, const sluice_comb* comb,
          const placement::Point& extent);

  const Access& access() const { return access_; }

  // Adds the box's bytes, in no order.
  void List(const placement::Box& box, Intervals& intervals) const;

  // Whether different stretches of the dimension seem to touch different bytes.
  bool IsApart(int dim) const;
  placement::SpreadCall::Touch Describe() const;

 private:
  struct Level {
    std::uintptr_t stride;
    std::uintptr_t count;
  };
  // Runs of `length` bytes, at every sum of multiples of the strides.
  struct Lattice {
    std::uintptr_t origin;
    std::uintptr_t length;
    std::array<Level, placement::kMaxDims + 1> levels;
  };

  Lattice LatticeOf(const placement::Box& box) const;
  // With the dimension cut down to `length` iterations.
  double SizeWith(int dim, std::int64_t length) const;

  Access access_;
  placement::Point extent_;
  // The first iteration's first run, and how it repeats.
  Interval tooth_;
  Level teeth_ = {0, 1};
};

// One for each span that is not empty.
std::vector<Pattern> ReadPatterns(const sluice_call& call,
                                  const sluice_comb* combs,
                                  const placement::Point& extent);

// A bit for each dimension whose stretches seem to write apart.
unsigned FindSplits(std::span<const Pattern> patterns,
                    const placement::Point& extent);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CALL_PATTERN_H_
