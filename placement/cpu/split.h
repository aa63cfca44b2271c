// Cuts an op's split space into boxes, one for each task.
#ifndef SLUICE_PLACEMENT_CPU_SPLIT_H_
#define SLUICE_PLACEMENT_CPU_SPLIT_H_

#include <array>
#include <cstdint>
#include <random>
#include <span>

namespace sluice::placement {

inline constexpr int kMaxDims = 3;
using Point = std::array<std::int64_t, kMaxDims>;

// A dimension that the op does not have has extent 1.
struct Space {
  Point extent = {1, 1, 1};
  Point grain = {1, 1, 1};

  bool operator==(const Space&) const = default;
};

// The iterations lo[d] <= i < hi[d].
struct Box {
  Point lo;
  Point hi;
};

inline Point ExtentOf(const Box& box) {
  return {box.hi[0] - box.lo[0], box.hi[1] - box.lo[1], box.hi[2] - box.lo[2]};
}

// How many boxes that start at multiples of the grain fit, up to `limit`.
int CountGrains(const Space& space, int limit);

// These functions tile `space` with 1 to boxes.size() boxes, none empty, in
// row-major order, and return how many.

// Boxes start at multiples of the grain. Earlier dimensions are preferred
// unless they would load the tasks unevenly.
int Split(const Space& space, std::span<Box> boxes);

// The same for a part of a space, counting grains from its corner.
int Split(const Box& whole, const Point& grain, std::span<Box> boxes);

// For stress: ignores the grain, and makes at least two boxes if it can.
int SplitAtRandom(const Space& space, std::mt19937_64& random,
                  std::span<Box> boxes);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_SPLIT_H_
