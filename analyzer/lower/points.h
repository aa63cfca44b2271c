// Jamming and skewing both move a point loop inside the loops that it held, so
// that a strip's points advance through those together. This is that one
// rewriting.
#ifndef SLUICE_ANALYZER_LOWER_POINTS_H_
#define SLUICE_ANALYZER_LOWER_POINTS_H_

#include <functional>

#include "analyzer/ir/kernel.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

inline bool IsPointLoop(const Stmt& stmt) {
  return stmt.strip && stmt.variable == stmt.strip->position;
}

// Gives code that runs a block for every point. `is_rare` is true at the edges
// of loops whose bounds differ from point to point.
using EachPoint = std::function<Stmts(Stmt block, bool is_rare)>;

// Makes a block of each run of statements that are neither counted loops nor
// blocks, and likewise in those loops.
Stmts InBlocks(Stmts stmts);

// `stmts` are blocks, and loops of the same. The loops stay outside the points.
// One whose bounds use the position in `strip` runs through all its points'
// iterations, and must hold a single block.
Stmts JamLoops(Stmts stmts, const Strip& strip, const EachPoint& each,
               Program& program);

// The point loop, and ahead of it a copy of the kind `whole` with a constant
// count, for a whole strip.
Stmt WithWholeStrip(Stmt points, LoopKind whole);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_POINTS_H_
