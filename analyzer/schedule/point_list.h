// A tile's rows are iterations of one loop, which wastes rows where that loop
// is short, as in a small plane. Near a padded edge the rows also differ in the
// terms that they sum. So for a convolution, a tile takes its rows from a list:
// the points of all the loops that share a panel, grouped by their windows. The
// rows of a tile then always sum the same terms.
#ifndef SLUICE_ANALYZER_SCHEDULE_POINT_LIST_H_
#define SLUICE_ANALYZER_SCHEDULE_POINT_LIST_H_

#include "analyzer/ir/kernel.h"
#include "analyzer/schedule/tiling.h"

namespace sluice::analyzer {

class KernelScheduler;

bool WantsPointList(const Tiling& tiling, const Region& region);

// Gives loops that run `nest` for each point, of which the outermost has the
// counter `outermost`. Adds what must precede them to `setup`.
Stmt OverPointList(const Tiling& tiling, Stmt nest, const Strip& rows,
                   const Variable* outermost, Stmts& setup,
                   KernelScheduler& scheduler);

// A tile's cold statements, which are independent and hold no loop, as blocks.
// Arithmetic runs in lanes. What is scattered over the lanes is moved by
// itself, and row by row, since rows are often neighbours in memory.
Stmts InLanesAndMoves(const Stmts& stmts, const Tiling& tiling,
                      const Strip& rows, KernelScheduler& scheduler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_POINT_LIST_H_
