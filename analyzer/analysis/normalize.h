// Source loops count in many ways, and walk pointers as well as indices. This
// brings expanded statements into the one form of a Region.
#ifndef SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_
#define SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_

#include <span>

#include "absl/status/statusor.h"
#include "analyzer/analysis/region.h"
#include "analyzer/analysis/resets.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// What a region may count on if a guard runs ahead of it. It then also assumes
// that variables hold the values that they are expected to.
struct GuardedEntry {
  std::span<const StartingValue> starts;
  // Whether assertions may be left to Region::failure.
  bool defers = true;
};

// `stmts` come from Inliner::Expand and hold no opaque statement that touches
// memory. The region keeps every access, needed or not. If it ends with its
// only outermost loop, and that is counted, its results are right only when
// that loop runs at least once.
// `guard` is null if the region is only wanted for its footprint.
// Fails if the work passes a fixed budget.
absl::StatusOr<Region> Normalize(StmtSpan stmts, const VariableSet& live_after,
                                 const GuardedEntry* guard, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_NORMALIZE_H_
