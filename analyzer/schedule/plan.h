// A source loop is seldom one parallel nest as it stands. This decides what ops
// it becomes: where it is cut, what is copied, and which loops tasks divide.
#ifndef SLUICE_ANALYZER_SCHEDULE_PLAN_H_
#define SLUICE_ANALYZER_SCHEDULE_PLAN_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/analysis/loop_analysis.h"
#include "analyzer/schedule/op.h"
#include "analyzer/transform/expansion.h"
#include "analyzer/transform/sparse.h"

namespace sluice::analyzer {

inline constexpr size_t kMaxSplitDimensions = 3;
// The iterations that fill a tile's lanes.
inline constexpr int64_t kLaneGrain = 32;
// The most tables of pointers that may lead to a row.
inline constexpr size_t kMaxRowDepth = 4;

// SLUICE_MAX_LOCALS.
inline constexpr int64_t kMaxLocalBytes = int64_t{32} << 20;

// The local arrays of a loop and its inlined helpers. The source may never have
// two at once, but a kernel may, on a stack of the runtime's.
struct Locals {
  int64_t fixed_bytes = 0;
  // In bytes, of those whose length varies.
  std::vector<Polynomial> sizes;
};

// The ops that replace one source loop, in order, under one guard.
struct Plan {
  std::unique_ptr<LoopAnalysis> analysis;
  std::vector<Op> ops;
  // If there are any, `analysis` is of the expanded loop.
  std::vector<Slice> slices;
  // Whether the ops take a strip of the outermost loop's iterations at a time:
  // for the slices' sake, or so that a signal's handler can run in between.
  bool has_strips = false;
  Locals locals;
  // If a later op reads again, in order, the rows that an earlier one has
  // streamed: the distance between them. Cores then take turns at whole strips.
  std::optional<Polynomial> relayed_stride;
  // If so, there is one op, which runs through lists.
  std::optional<Sparse> sparse;
  // The variables that outlive an iteration, with their first values. An op
  // that is split uses only those that are reductions.
  std::map<const Variable*, ExprPtr, ById> state;
  std::map<const Variable*, Operator, ById> reductions;
  // The outermost loop's count. The ops are right only if it is positive.
  ExprPtr count;
  // Whether every task runs its iterations as written and in order.
  bool is_literal = false;
  // Whether its arithmetic may differ from the source's.
  bool is_inexact = false;
  // Whether math calls must set errno in order. The plan is then literal.
  bool orders_errno = false;
  // Whether it may leave another errno than the source. The analysed files read
  // none, and a guard tests that no others do.
  bool changes_errno = false;
  // Whether all its loops are free, so that an output may be its own input.
  bool is_pointwise = false;
  // Whether ordinary data may fail its guard, so that the loops inside it
  // should be ops of their own too.
  bool is_speculative = false;
};

VariableSet StateOf(const Op& op, const Plan& plan);

bool HasWaves(const Plan& plan);

// Whether some op's tasks divide the outermost loop's iterations.
bool SplitsRoot(const Plan& plan);

// Whether some op's tasks divide the rows that an index names.
bool SplitsKeys(const Plan& plan);

// The status says why the loop runs as written.
absl::StatusOr<Plan> MakePlan(std::unique_ptr<LoopAnalysis> analysis,
                              const Target& target, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_PLAN_H_
