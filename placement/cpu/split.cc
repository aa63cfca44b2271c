#include "placement/cpu/split.h"

#include <algorithm>

namespace sluice::placement {
namespace {

constexpr double kEvenEnough = 0.93;
constexpr int kMaxRandomParts = 5;

std::int64_t CeilDiv(std::int64_t a, std::int64_t b) { return (a - 1) / b + 1; }

// `cut(d, j)` is where part j of dimension d starts, for 0 < j < parts[d].
template <typename Cut>
int Tile(const Space& space, const Point& parts, Cut cut,
         std::span<Box> boxes) {
  const auto count = static_cast<int>(parts[0] * parts[1] * parts[2]);
  Point part = {};
  for (Box& box : boxes.first(count)) {
    for (int d = 0; d < kMaxDims; ++d) {
      box.lo[d] = part[d] == 0 ? 0 : cut(d, part[d]);
      box.hi[d] =
          part[d] + 1 == parts[d] ? space.extent[d] : cut(d, part[d] + 1);
    }
    for (int d = kMaxDims - 1; d >= 0 && ++part[d] == parts[d]; --d)
      part[d] = 0;
  }
  return count;
}

// The multiple of the grain nearest to where part j would start in an even cut,
// such that no part is empty. Requires that there are at least `parts` grains.
std::int64_t CutAtGrain(std::int64_t extent, std::int64_t grain,
                        std::int64_t parts, std::int64_t j) {
  const std::int64_t even = extent / parts * j + extent % parts * j / parts;
  const std::int64_t nearest = (even + grain / 2) / grain;
  return std::clamp(nearest, j, CeilDiv(extent, grain) - (parts - j)) * grain;
}

std::int64_t LongestPart(std::int64_t extent, std::int64_t grain,
                         std::int64_t parts) {
  std::int64_t longest = 0;
  std::int64_t begin = 0;
  for (std::int64_t j = 1; j < parts; ++j) {
    const std::int64_t end = CutAtGrain(extent, grain, parts, j);
    longest = std::max(longest, end - begin);
    begin = end;
  }
  return std::max(longest, extent - begin);
}

Point ChooseParts(const Space& space, int tasks) {
  Point best = {1, 1, 1};
  double best_speedup = 1;
  for (int first = tasks; first >= 1; --first) {
    for (int second = tasks / first; second >= 1; --second) {
      Point parts = {first, second, tasks / first / second};
      double speedup = 1;
      for (int d = 0; d < kMaxDims; ++d) {
        if (parts[d] == 1) continue;
        parts[d] = std::min(parts[d], CeilDiv(space.extent[d], space.grain[d]));
        speedup *= static_cast<double>(space.extent[d]) /
                   LongestPart(space.extent[d], space.grain[d], parts[d]);
      }
      if (speedup >= kEvenEnough * tasks) return parts;
      if (speedup > best_speedup) {
        best = parts;
        best_speedup = speedup;
      }
    }
  }
  return best;
}

}  // namespace

int CountGrains(const Space& space, int limit) {
  const std::int64_t most = limit;
  std::int64_t count = 1;
  for (int d = 0; d < kMaxDims && count < most; ++d) {
    count *= std::min(CeilDiv(space.extent[d], space.grain[d]), most);
  }
  return static_cast<int>(std::min(count, most));
}

int Split(const Space& space, std::span<Box> boxes) {
  const Point parts = ChooseParts(space, static_cast<int>(boxes.size()));
  const auto cut = [&](int d, std::int64_t j) {
    return CutAtGrain(space.extent[d], space.grain[d], parts[d], j);
  };
  return Tile(space, parts, cut, boxes);
}

int Split(const Box& whole, const Point& grain, std::span<Box> boxes) {
  const int count = Split(Space{ExtentOf(whole), grain}, boxes);
  for (Box& box : boxes.first(count)) {
    for (int d = 0; d < kMaxDims; ++d) {
      box.lo[d] += whole.lo[d];
      box.hi[d] += whole.lo[d];
    }
  }
  return count;
}

int SplitAtRandom(const Space& space, std::mt19937_64& random,
                  std::span<Box> boxes) {
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  Point parts = {1, 1, 1};
  std::array<std::array<std::int64_t, kMaxRandomParts>, kMaxDims> cuts = {};
  std::int64_t count = 1;
  const std::int64_t first = below(kMaxDims);
  for (int i = 0; i < kMaxDims; ++i) {
    const std::int64_t d = (first + i) % kMaxDims;
    const std::int64_t fit = std::ssize(boxes) / count;
    const std::int64_t most = std::min(
        std::clamp<std::int64_t>(fit, 1, kMaxRandomParts), space.extent[d]);
    if (most < 2) continue;
    parts[d] = count == 1 ? 2 + below(most - 1) : 1 + below(most);
    count *= parts[d];
    for (int j = 1; j < parts[d]; ++j) {
      // Leaves an iteration for each later part.
      const std::int64_t room =
          space.extent[d] - cuts[d][j - 1] - (parts[d] - j);
      cuts[d][j] = cuts[d][j - 1] + 1 + below(room);
    }
  }
  return Tile(
      space, parts, [&](int d, std::int64_t j) { return cuts[d][j]; }, boxes);
}

}  // namespace sluice::placement
