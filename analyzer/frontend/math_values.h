// A compiler that folds a call such as sin(0.5) may get another last bit than
// libm does at run time. To see whether that matters for given arguments, this
// computes the value as libm, GCC and Clang each would.
#ifndef SLUICE_ANALYZER_FRONTEND_MATH_VALUES_H_
#define SLUICE_ANALYZER_FRONTEND_MATH_VALUES_H_

#include <optional>

#include "analyzer/ir/library.h"
#include "clang/AST/Expr.h"

namespace sluice::analyzer {

// The function of libm that the call reaches, itself or through an overload in
// <cmath>. Null for any other call.
const MathFunction* MathFunctionOf(const clang::CallExpr& call);

// The value of a constant expression that is a number.
std::optional<double> NumberOf(const clang::Expr& expr,
                               const clang::ASTContext& context);

// In these three, a function of one argument ignores `b`.

// What libm gives. Absent unless it takes and gives floating-point numbers.
std::optional<double> LibraryValue(const MathFunction& function, double a,
                                   double b);
// For an approximate function: the true value, rounded, which is GCC's.
double RoundedValue(const MathFunction& function, double a, double b);
// Likewise Clang's, which rounds the result of libm's function for doubles.
double NarrowedValue(const MathFunction& function, double a, double b);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_MATH_VALUES_H_
