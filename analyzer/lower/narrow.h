// C computes on bytes and shorts as ints, which would fill a vector with a
// quarter as many. These find the integer arithmetic that gives the same in a
// narrow type.
#ifndef SLUICE_ANALYZER_LOWER_NARROW_H_
#define SLUICE_ANALYZER_LOWER_NARROW_H_

#include <functional>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

// Whether an integer's value is sure to lie in the range of `type`.
bool Fits(const ExprPtr& expr, Type type);

// Cast(type, expr), computed in that integer type as far as it can be. Parts
// for which `is_wanted` is false stay as they are.
ExprPtr Narrow(const ExprPtr& expr, Type type,
               const std::function<bool(const ExprPtr&)>& is_wanted);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_NARROW_H_
