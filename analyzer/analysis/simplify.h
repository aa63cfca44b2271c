// Dead stores and needless variables would show as dependences. This removes
// them from a region, so that what looks like a dependence is one.
#ifndef SLUICE_ANALYZER_ANALYSIS_SIMPLIFY_H_
#define SLUICE_ANALYZER_ANALYSIS_SIMPLIFY_H_

#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Gives unrelated uses of one variable different variables, turns private
// objects with constant subscripts into registers, and drops dead code.
void Simplify(Region& region, Program& program);

// Drops the assignments that no memory write and nothing in `needed` depends
// on, and the branches and counted loops that are then empty.
void DropDeadCode(Stmts& stmts, VariableSet needed);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_SIMPLIFY_H_
