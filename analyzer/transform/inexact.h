// An inexact build must still repeat its bits, which it would not if the
// compiler reassociated each copy of a loop in its own way. So its liberties
// are taken here, in the IR.
#ifndef SLUICE_ANALYZER_TRANSFORM_INEXACT_H_
#define SLUICE_ANALYZER_TRANSFORM_INEXACT_H_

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

#endif  // SLUICE_ANALYZER_TRANSFORM_INEXACT_H_
