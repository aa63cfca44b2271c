// One math function has several forms: libm's own, one that keeps errno in
// order, the runtime's routine for vectors, a device's, and under --fast
// libmvec's. Where their bits differ, scalar and vector code must choose alike.
#ifndef SLUICE_ANALYZER_LOWER_MATH_H_
#define SLUICE_ANALYZER_LOWER_MATH_H_

#include <vector>

#include "analyzer/ir/kernel.h"

namespace sluice::analyzer {

// Whether the call has a form for vectors on the kernel's target.
bool HasVectorForm(const Expr& call, const Kernel& kernel);

// That form, on the target's widest vectors. Lanes outside the mask must hold
// ones, and their results may be anything.
ExprPtr CallVectorForm(const Expr& call, std::vector<ExprPtr> vectors,
                       const ExprPtr& mask, Kernel& kernel);

// Whether vectors of a loop with this body leave errno as its iterations do.
bool LanesKeepErrno(StmtSpan body);

// The vectorised loop. If errno must be set in order and its lanes would not,
// the scalar one runs instead, unless nothing in the process reads errno.
Stmts KeepingErrno(Stmt loop, Stmts vectorised, const Kernel& kernel);

// The operands of fmin or fmax, with a constant second.
struct ExtremeOperands {
  ExprPtr first;
  ExprPtr second;
  bool is_swapped = false;
};
ExtremeOperands OperandsOfExtreme(const Expr& call);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_MATH_H_
