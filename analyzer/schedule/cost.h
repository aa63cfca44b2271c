// Estimates of how much work code is.
#ifndef SLUICE_ANALYZER_SCHEDULE_COST_H_
#define SLUICE_ANALYZER_SCHEDULE_COST_H_

#include <cstdint>

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// Whether only the expression's first operand is sure to be evaluated.
inline bool IsLazy(const Expr& expr) {
  return expr.kind == Expr::Kind::kSelect || expr.op == Operator::kAnd ||
         expr.op == Operator::kOr;
}

inline bool IsConstant(const ExprPtr& expr) {
  return !Any(expr, [](const Expr& part) {
    return part.variable != nullptr || part.kind == Expr::Kind::kLoad;
  });
}

// The scalar operations in one pass over the statements, without nested loops.
int64_t Weight(StmtSpan stmts);
int64_t Weight(const ExprPtr& expr);

// Whether they call a math function that is more than an instruction or two.
bool CallsLibrary(StmtSpan stmts);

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

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_COST_H_
