#include "runtime/memory/pieces.h"

#include <algorithm>
#include <array>
#include <optional>

namespace sluice::runtime {

void ForEachPiece(
    const placement::Box& box, const placement::Point& grain,
    const PieceLimits& limits,
    const std::function<std::uint64_t(const placement::Box&)>& needs_of,
    const std::function<void(const placement::Box&, std::uint64_t)>& visit) {
  const std::uint64_t needs = needs_of(box);
  const bool must = needs > limits.most;
  // A sliver off a footprint that every piece has in full is no help.
  std::uint64_t best = needs - (needs / (must ? 64 : 6));
  std::optional<std::array<placement::Box, 2>> chosen;
  for (int d = 0; d < placement::kMaxDims && needs > limits.wanted; ++d) {
    const std::int64_t half = box.lo[d] + ((box.hi[d] - box.lo[d]) / 2);
    std::int64_t middle = (half + (grain[d] / 2)) / grain[d] * grain[d];
    if (must && (middle <= box.lo[d] || middle >= box.hi[d])) middle = half;
    if (middle <= box.lo[d] || middle >= box.hi[d]) continue;
    std::array halves = {box, box};
    halves[0].hi[d] = halves[1].lo[d] = middle;
    const std::uint64_t larger =
        std::max(needs_of(halves[0]), needs_of(halves[1]));
    if (larger >= best) continue;
    best = larger;
    chosen = halves;
  }
  if (!chosen) return visit(box, needs);
  for (const placement::Box& half : *chosen)
    ForEachPiece(half, grain, limits, needs_of, visit);
}

}  // namespace sluice::runtime
