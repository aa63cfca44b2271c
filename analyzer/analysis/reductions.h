// Tasks and vector lanes can each keep a partial result only if the order of
// the terms does not matter. This finds such accumulators.
#ifndef SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_
#define SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_

#include <optional>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// How the statements combine terms into `variable`, if that is all that they do
// with it: an integer's kAdd, kMultiply or bitwise operator, or kLess for a
// minimum and kGreater for a maximum. Of equal floats, the first is kept.
std::optional<Operator> FindReduction(StmtSpan stmts, const Variable* variable);

// The value that a partial result starts with.
ExprPtr Identity(Operator op, Type type);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_
