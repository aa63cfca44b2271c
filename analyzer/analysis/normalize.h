// Source loops count in many ways, and walk pointers as well as indices. This
// brings expanded statements into the one form of a Region.
#ifndef SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_
#define SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_

#include "absl/status/statusor.h"
#include "analyzer/analysis/region.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// `stmts` come from Inliner::Expand and hold no opaque statement that touches
// memory. The region keeps every access, needed or not. If it ends with its
// only outermost loop, and that is counted, its results are right only when
// that loop runs at least once.
// With `defers`, it may leave assertions to Region::failure.
// Fails if the work passes a fixed budget.
absl::StatusOr<Region> Normalize(StmtSpan stmts, const VariableSet& live_after,
                                 bool defers, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_
