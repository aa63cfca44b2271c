// Passes see only the IR, so they find from an address's own form whether
// neighbouring iterations touch neighbouring memory.
#ifndef SLUICE_ANALYZER_LOWER_STRIDE_H_
#define SLUICE_ANALYZER_LOWER_STRIDE_H_

#include <cstdint>
#include <optional>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

// How much a 64-bit value grows with each step of `counter`, if that is a
// constant. `varying` has the counter, and all else that changes with it.
std::optional<int64_t> StrideOf(const ExprPtr& expr, const Variable* counter,
                                const VariableSet& varying);

// The same as an expression, which may read anything but `counter`. Null unless
// the value is linear in that.
ExprPtr SlopeOf(const ExprPtr& expr, const Variable* counter);

// How far the address `to` lies past `from`, if that is a constant.
std::optional<int64_t> DistanceBetween(const ExprPtr& from, const ExprPtr& to);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_STRIDE_H_
