// The liberties that an inexact build takes. They are spelt out here and not
// left to the compiler, so that every copy of a loop gives the same bits.
#ifndef SLUICE_ANALYZER_SCHEDULE_INEXACT_H_
#define SLUICE_ANALYZER_SCHEDULE_INEXACT_H_

#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

// Fuses products into sums, multiplies by the reciprocals of divisors that a
// loop repeats, and turns fmin and fmax into comparisons.
void Loosen(Stmts& stmts);

// Whether the expression is a product and a sum that Loosen fused.
bool IsFused(const Expr& expr);

// The float variables that an innermost loop only adds to, if it shares nothing
// else and walks its memory in order. It can then keep partial sums in lanes.
VariableSet PartialSums(const Stmt& loop, Dependences& dependences);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_INEXACT_H_
