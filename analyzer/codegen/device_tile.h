// Writes a product for a device. A group of 16 by 16 threads computes a tile of
// 64 lanes by 64 rows, and shares its operands through local memory. Each sum
// stays with one thread, so its terms keep their order.
#ifndef SLUICE_ANALYZER_CODEGEN_DEVICE_TILE_H_
#define SLUICE_ANALYZER_CODEGEN_DEVICE_TILE_H_

#include <vector>

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

bool SuitsDevice(const Tiling& tiling, const Op& op);

// Writes the tiles, and opens a branch for sizes that do not suit them. Gives
// the op's dimension for each axis of the grid.
std::vector<int> OpenDeviceTiles(const Tiling& tiling, const Op& op,
                                 KernelWriter& kernel);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_DEVICE_TILE_H_
