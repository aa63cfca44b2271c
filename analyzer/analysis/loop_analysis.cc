#include "analyzer/analysis/loop_analysis.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/forward.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/normalize.h"
#include "analyzer/analysis/simplify.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

int LoopDepth(StmtSpan stmts) {
  int depth = 0;
  for (const Stmt& stmt : stmts) {
    depth = std::max(depth,
                     (IsLoop(stmt) ? 1 : 0) +
                         std::max({LoopDepth(stmt.head), LoopDepth(stmt.body),
                                   LoopDepth(stmt.other)}));
  }
  return depth;
}

int CountErrnoSetters(const Region& region) {
  int count = 0;
  VisitExprs(region.body,
             [&](const Expr& expr) { count += MaySetErrno(expr); });
  return count;
}

}  // namespace

absl::StatusOr<Region> BuildRegion(StmtSpan stmts,
                                   const VariableSet& live_after,
                                   bool is_for_wait, Inliner& inliner,
                                   Program& program) {
  Stmts expanded = inliner.Expand(stmts);
  const Stmt* opaque = Find(expanded, [&](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kOpaque &&
           (stmt.touches_memory || !is_for_wait);
  });
  if (opaque != nullptr) {
    return absl::UnimplementedError(
        absl::StrCat("line ", opaque->location.line, " has ", opaque->name));
  }
  int size = 0;
  Visit(expanded, [&](const Stmt&) { ++size; });
  if (size > kMaxRegionStatements) {
    return absl::ResourceExhaustedError(
        absl::StrCat("it has more than ", kMaxRegionStatements, " statements"));
  }
  if (LoopDepth(expanded) > kMaxLoopDepth) {
    return absl::ResourceExhaustedError(
        absl::StrCat("its loops nest more than ", kMaxLoopDepth, " deep"));
  }
  if (is_for_wait) return Normalize(expanded, live_after, nullptr, program);
  const std::vector<StartingValue> starts = RepeatResets(expanded);
  VariableSet changed = live_after;
  for (const StartingValue& start : starts) {
    if (start.is_restored) changed.erase(start.variable);
  }
  const GuardedEntry guard = {starts};
  return Normalize(expanded, changed, &guard, program);
}

absl::StatusOr<std::unique_ptr<LoopAnalysis>> AnalyzeLoop(
    const Stmt& block, const std::map<int, VariableSet>& live, Inliner& inliner,
    Program& program) {
  if (Jumps(Only(block), Stmt::Kind::kReturn)) {
    return absl::AbortedError("an iteration may return from the function");
  }
  VariableSet live_after = live.at(LoopOf(block)->loop);
  Visit(Only(block), [&](const Stmt& stmt) {
    if (stmt.kind == Stmt::Kind::kDeclare) live_after.erase(stmt.variable);
  });
  auto region = BuildRegion(Only(block), live_after, false, inliner, program);
  if (!region.ok()) return region.status();
  const int setters = CountErrnoSetters(*region);
  Simplify(*region, program);
  const bool drops_errors = CountErrnoSetters(*region) < setters;
  SinkIntoLoop(region->body, live_after);
  auto analysis = std::make_unique<LoopAnalysis>(*std::move(region));
  analysis->drops_errors = drops_errors;
  return analysis;
}

const Stmt* LoopOf(const Stmt& block) {
  return block.site && block.site->form == Site::Form::kLoop
             ? &block.body.back()
             : nullptr;
}

}  // namespace sluice::analyzer
