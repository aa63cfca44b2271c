// Planning and reports must reach the same verdict on a loop. So this is the
// one place that runs the analysis passes, in order.
#ifndef SLUICE_ANALYZER_ANALYSIS_LOOP_ANALYSIS_H_
#define SLUICE_ANALYZER_ANALYSIS_LOOP_ANALYSIS_H_

#include <map>
#include <memory>

#include "absl/status/statusor.h"
#include "analyzer/analysis/dependence.h"
#include "analyzer/analysis/inline.h"

namespace sluice::analyzer {

// A loop nest deeper than this, helpers included, is opaque.
inline constexpr int kMaxLoopDepth = 12;
// So is one with more statements than this.
inline constexpr int kMaxRegionStatements = 4000;

// Expands and normalises. The status says what stands in the way. A region
// that is only waited for may hold opaque statements that touch no memory. Any
// other may defer assertions.
absl::StatusOr<Region> BuildRegion(StmtSpan stmts,
                                   const VariableSet& live_after,
                                   bool is_for_wait, Inliner& inliner,
                                   Program& program);

struct LoopAnalysis {
  explicit LoopAnalysis(Region simplified)
      : region(std::move(simplified)), dependences(region) {}

  const Region region;
  Dependences dependences;
  // Whether the source makes a math call that the region has dropped as dead,
  // and that may set errno.
  bool drops_errors = false;
};

// `block` is a loop's source statement, and `live` is from LiveAfterLoops.
absl::StatusOr<std::unique_ptr<LoopAnalysis>> AnalyzeLoop(
    const Stmt& block, const std::map<int, VariableSet>& live, Inliner& inliner,
    Program& program);

// The kLoop in `block` if that is a loop's source statement, else null.
const Stmt* LoopOf(const Stmt& block);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_LOOP_ANALYSIS_H_
