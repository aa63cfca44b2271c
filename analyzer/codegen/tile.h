// Vector code for a Tiling.
#ifndef SLUICE_ANALYZER_CODEGEN_TILE_H_
#define SLUICE_ANALYZER_CODEGEN_TILE_H_

#include <functional>

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

// Writes the tiled nest, and calls `otherwise` to write what runs in its place
// when the sizes do not suit it or there is no room for its panel.
//
// A partial tile repeats its valid lanes and rows, so the spare ones read only
// what the source reads and raise only the flags that it raises.
//
// A nest's first choice may also get a second size of tile.
void WriteTiles(const Tiling& tiling, bool is_first_choice,
                KernelWriter& kernel, const std::function<void()>& otherwise);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_TILE_H_
