// The size of a tile on one target, and the names in its code.
//
// - lane, lanes: the tile's first iteration of the lane loop, and its count.
// - row, rows: the same for the row loop.
// - atJ: which of the tile's lanes vector J starts at.
// - X_tile: variable X at every point of the tile, between segments.
#ifndef SLUICE_ANALYZER_CODEGEN_TILE_SHAPE_H_
#define SLUICE_ANALYZER_CODEGEN_TILE_SHAPE_H_

#include <string>
#include <vector>

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

// A transposed integer also comes as this type, under its name and `_word`.
inline Type WordOf(Type type) {
  return IsSigned(type) ? Type::kI32 : Type::kU32;
}

struct TileShape {
  enum class Size : uint8_t {
    kUsual,
    // Four vectors by six rows, for large products.
    kLarge,
    // Half a vector, for rows that would all share a set of the cache.
    kHalf,
  };

  TileShape(const Tiling& tiling, Size size, const KernelWriter& kernel);

  std::string VectorType(Type type) const;
  int VectorBytes(Type type) const { return width * SizeOf(type); }
  std::string Convert(std::string vector, Type from, Type to) const;

  // The loads that differ from lane to lane in the loop's own statements, each
  // once.
  std::vector<const Expr*> LoadsOf(const Stmt& loop) const;
  static std::string LoadName(const Stmt& loop, size_t index, int vector);
  static std::string Register(const Variable* variable, int row, int vector);

  // Spells the tile's counters, and one hot loop's, as the given texts.
  Speller At(const std::string& lane, const std::string& row,
             const Stmt* loop = nullptr, const std::string& step = "") const;

  // One vector of a hot expression in `loop`, whose counter is spelt `now`.
  std::string Vector(const ExprPtr& expr, const Stmt& loop,
                     const std::string& now, int row, int vector) const;

  const Tiling& tiling;
  const KernelWriter& kernel;
  const Size size;
  const bool packs;
  const int vector_bytes;
  // Lanes in a vector, vectors in a row of the tile, and rows in the tile.
  const int width;
  int vectors = 1;
  int rows = 1;
  // Whether a partial tile's vectors overlap, so that they can be loaded whole.
  bool overlaps = false;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_TILE_SHAPE_H_
