// A load that repeats in every iteration of a sum costs as much as the
// arithmetic. This takes such loads out of a nest that runs in vectors, so that
// their values stay in registers.
#ifndef SLUICE_ANALYZER_TRANSFORM_OPERANDS_H_
#define SLUICE_ANALYZER_TRANSFORM_OPERANDS_H_

#include <functional>

#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Puts variables in place of the wanted loads that the nest is sure to make,
// always from the same place, and gives the statements that set them. Requires
// that the nest stores nothing, and that each of its loops runs.
Stmts HoldLoads(Stmts& nest,
                const std::function<bool(const ExprPtr&)>& is_wanted,
                Program& program);

// Likewise for `counter`, wherever it is a value and no part of an address.
Stmts HoldCounter(Stmts& nest, const Variable* counter, Program& program);

// Writes out the innermost loops inside `loop` that have a few iterations, as
// those over a point's coordinates do, so that their loads can be held. Returns
// whether there was any.
bool UnrollShortLoops(Stmt& loop, const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_OPERANDS_H_
