// A loop cannot be cut between statements that pass values to each other within
// an iteration. This gives each iteration of a region's outermost loop its own
// copy of those values.
//
// A loop over samples then becomes products over a batch, and a loss becomes
// terms that are computed side by side and added in order. The copies live in
// the thread's arena, so the loop runs in strips of as many iterations as fit.
#ifndef SLUICE_ANALYZER_TRANSFORM_EXPANSION_H_
#define SLUICE_ANALYZER_TRANSFORM_EXPANSION_H_

#include <memory>
#include <optional>
#include <vector>

#include "analyzer/analysis/loop_analysis.h"
#include "analyzer/analysis/scratch.h"

namespace sluice::analyzer {

// The copies of one variable, local array or scratch buffer. Iteration i has
// `stride` bytes at `base` + i * `stride`.
struct Slice {
  // A kSlice symbol.
  int base = -1;
  Polynomial stride;
  // An array's stride is this parameter, which has no definition.
  int stride_symbol = -1;
  // A local array's size.
  ExprPtr bytes;
  std::optional<Scratch> scratch;
};

struct Expansion {
  std::unique_ptr<LoopAnalysis> analysis;
  std::vector<Slice> slices;
};

// The region ends with its one loop, which is counted. `in_order` are the
// variables that its iterations must update one after another. Absent if there
// is nothing to copy or to cut.
std::optional<Expansion> Expand(const Region& region,
                                const VariableSet& in_order, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_EXPANSION_H_
