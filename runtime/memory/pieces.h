// An op may touch more data than a budget holds, on the host or on a device.
// This cuts it into pieces that are small enough to stream through.
#ifndef SLUICE_RUNTIME_MEMORY_PIECES_H_
#define SLUICE_RUNTIME_MEMORY_PIECES_H_

#include <cstdint>
#include <functional>

#include "placement/cpu/split.h"

namespace sluice::runtime {

struct PieceLimits {
  // A piece is cut while it needs more than `wanted` and a cut helps much, or
  // while it needs more than `most` and a cut helps at all.
  std::uint64_t wanted;
  std::uint64_t most;
};

// Halves `box` along whichever dimension saves most, again and again. The
// pieces tile it, and those that share data come together. `visit` gets each
// with its needs, which may still be more than `most`.
void ForEachPiece(
    const placement::Box& box, const placement::Point& grain,
    const PieceLimits& limits,
    const std::function<std::uint64_t(const placement::Box&)>& needs_of,
    const std::function<void(const placement::Box&, std::uint64_t)>& visit);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_PIECES_H_
