// One math function has several forms: libm's own, one that keeps errno in
// order, a device's, and under --fast libmvec's. Scalar and vector code must
// choose alike.
#ifndef SLUICE_ANALYZER_LOWER_MATH_H_
#define SLUICE_ANALYZER_LOWER_MATH_H_

#include <string>

#include "analyzer/ir/kernel.h"

namespace sluice::analyzer {

// The support code's name for a call that libmvec serves on the kernel's
// target, or else nothing. Its form for the widest vectors ends in `_widest`.
std::string UseVectorMath(const Expr& call, Kernel& kernel);

// The operands of fmin or fmax, with a constant second.
struct ExtremeOperands {
  ExprPtr first;
  ExprPtr second;
  bool is_swapped = false;
};
ExtremeOperands OperandsOfExtreme(const Expr& call);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_MATH_H_
