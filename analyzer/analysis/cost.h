// Planning must compare ways to run a nest before its sizes are known, and a
// guard must tell a small call from a large one. These are estimates of work.
#ifndef SLUICE_ANALYZER_ANALYSIS_COST_H_
#define SLUICE_ANALYZER_ANALYSIS_COST_H_

#include <cstdint>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// The scalar operations in one pass over the statements, without nested loops.
int64_t Weight(StmtSpan stmts);
int64_t Weight(const ExprPtr& expr);

// Whether the node itself is a call that takes more than an instruction or two.
bool IsLibraryCall(const Expr& expr);
bool CallsLibrary(StmtSpan stmts);
// Whether it is a division or a square root of floating-point numbers.
bool UsesDivider(const Expr& expr);
// What each lane of a vector pays for such a call, in scalar operations.
double CostInLanes(const Expr& call);

// A loop's iterations: the real number if it is constant, else a typical one.
double TypicalCount(const Region& region, const Stmt& loop);

// The scalar operations in the statements at typical counts.
double TypicalWork(const Region& region, StmtSpan stmts);

// The same from the parameters, as a 64-bit expression.
ExprPtr WorkExpr(const Region& region, StmtSpan stmts);

// A loop's iterations from the parameters. Limits that vary are taken half way.
ExprPtr CountEstimate(const Region& region, const Stmt& loop);

// The loops that stand directly in the statements or in their branches.
std::vector<const Stmt*> OutermostLoops(StmtSpan stmts);
// The heaviest of those in the region, the heaviest of those in it, and so on.
std::vector<const Stmt*> HeaviestChain(const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_COST_H_
