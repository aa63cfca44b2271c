#include "analyzer/report/loop_table.h"

#include <utility>

#include "absl/strings/match.h"
#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

std::string AdviceOn(const absl::Status& failure) {
  if (absl::IsAborted(failure)) {
    return "record the condition in the loop, and act on it afterwards";
  }
  if (absl::IsResourceExhausted(failure)) return "cut it into smaller loops";
  return absl::StrContains(failure.message(), "a call")
             ? "move the call out of the loop; if it is to a plain helper in "
               "another file, analyse that file too"
             : "move that to a loop of its own";
}

}  // namespace

const LoopFacts& LoopTable::Of(const Stmt& block, const Function& function) {
  const Stmt& loop = *LoopOf(block);
  const auto [entry, is_new] = facts_.try_emplace(loop.loop);
  LoopFacts& facts = entry->second;
  if (!is_new) return facts;
  if (!live_.contains(&function)) live_[&function] = LiveAfterLoops(function);
  facts.live_after = live_[&function].at(loop.loop);
  auto analysis = AnalyzeLoop(block, live_[&function], inliner_, program_);
  if (analysis.ok()) {
    facts.analysis = *std::move(analysis);
    facts.judgement = Judge(facts.analysis->dependences, loop);
    if (const Plan* plan = PlanOf(block); plan != nullptr && plan->sparse) {
      facts.judgement.reason +=
          ". Sluice " + Describe(*plan->sparse, plan->analysis->region);
      if (!plan->sparse->is_stale()) facts.judgement.advice.clear();
    }
    return facts;
  }
  const absl::Status& failure = analysis.status();
  facts.judgement = {
      absl::IsAborted(failure) ? Verdict::kSerial : Verdict::kUnknown,
      std::string(failure.message()), AdviceOn(failure)};
  if (absl::IsUnimplemented(failure)) {
    const Stmts expanded = inliner_.Expand(Only(block));
    const Stmt* opaque = Find(expanded, [](const Stmt& stmt) {
      return stmt.kind == Stmt::Kind::kOpaque;
    });
    if (opaque != nullptr) facts.obstacle = opaque->location;
  }
  return facts;
}

const Plan* LoopTable::PlanOf(const Stmt& block) const {
  const auto plan = plans_.find(LoopOf(block)->loop);
  return plan != plans_.end() && plan->second.ok() ? &*plan->second : nullptr;
}

}  // namespace sluice::analyzer
