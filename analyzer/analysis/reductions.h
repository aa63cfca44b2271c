// Accumulators whose result does not depend on the order of their terms.
#ifndef SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_
#define SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_

#include <optional>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// How the statements combine terms into `variable`, if that is all that they do
// with it: an integer's kAdd, kMultiply or bitwise operator, or kLess for a
// minimum and kGreater for a maximum. Of equal floats, the first is kept.
std::optional<Operator> FindReduction(StmtSpan stmts, const Variable* variable);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_REDUCTIONS_H_
