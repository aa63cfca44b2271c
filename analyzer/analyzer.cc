#include "analyzer/analyzer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/recursion.h"
#include "analyzer/codegen/size_test.h"
#include "analyzer/codegen/splice.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

std::string TagOf(const UnitSource& source, const Program& program, int unit) {
  const int file = program.units[unit].main_file;
  const std::string identity =
      absl::StrCat(std::filesystem::absolute(source.path).string(), "\n",
                   absl::StrJoin(source.flags, "\n"), "\n", unit, "\n",
                   file < 0 ? "" : program.files[file].text);
  return absl::StrCat(absl::Hex(std::hash<std::string>()(identity)));
}

// Fails if one unit defines a library function that another would take as
// known.
absl::Status CheckLibraryIsStandard(const Program& program) {
  for (const Function& function : program.functions()) {
    const Effect effect = EffectOf(function.link_name);
    if (!function.is_static && program.units.size() > 1 &&
        (FindMathFunction(function.link_name) != nullptr ||
         effect == Effect::kCopy || effect == Effect::kFill ||
         effect == Effect::kRandom)) {
      return absl::FailedPreconditionError("the program defines its own '" +
                                           function.name + "'");
    }
  }
  return absl::OkStatus();
}

// Whether its guard declines a local vector that is too long for a stack.
bool LimitsVector(const Plan& plan) {
  const Region& region = plan.analysis->region;
  return !region.checks.empty() &&
         std::ranges::any_of(region.symbols, [](const Symbol& symbol) {
           return symbol.kind == Symbol::Kind::kPrivate && symbol.bytes == 0;
         });
}

// Makes an op of each outermost loop that can be one.
class Outliner {
 public:
  Outliner(const Target& target, Program& program, Inliner& inliner,
           ProgramCode& code)
      : target_(target),
        program_(program),
        inliner_(inliner),
        code_(code),
        recursion_(FindRecursion(program)) {}

  void Run(const Function& function) {
    live_ = LiveAfterLoops(function);
    Search(function.body, function);
  }

  const Recursion& recursion() const { return recursion_; }
  const Plans& plans() const { return plans_; }
  const std::map<int, OpCall>& calls() const { return calls_; }

 private:
  void Search(const Stmt& stmt, const Function& function) {
    if (const Stmt* loop = LoopOf(stmt)) {
      const auto& plan =
          plans_.emplace(loop->loop, Outline(stmt, function)).first->second;
      if (plan.ok() && !plan->is_speculative && !LimitsVector(*plan)) return;
    }
    for (const Stmts* part : {&stmt.body, &stmt.other}) {
      for (const Stmt& inner : *part) Search(inner, function);
    }
  }

  absl::StatusOr<Plan> Outline(const Stmt& block, const Function& function) {
    if (!function.refusal.empty()) {
      return absl::FailedPreconditionError(function.refusal);
    }
    if (recursion_.members.contains(&function)) {
      return absl::FailedPreconditionError(
          "its function is recursive, and an op would enlarge every frame; in "
          "a function of its own it can be one");
    }
    if (!block.site->text) {
      return absl::FailedPreconditionError(
          "a macro leaves no place for a call");
    }
    auto analysis = AnalyzeLoop(block, live_, inliner_, program_);
    if (!analysis.ok()) return analysis.status();
    auto plan = MakePlan(*std::move(analysis), target_.is_fast, program_);
    if (!plan.ok()) return plan;

    const Region& region = plan->analysis->region;
    const Location at = LoopOf(block)->location;
    const GlobalNamer globals = code_.Globals(function.unit);
    OpCall call = {
        SizeTest(region, target_.is_fast, globals),
        WriteOpEntry(*plan, code_.NewName(function.unit, "op"),
                     {program_.files[at.file].name, function.name, at.line},
                     target_, globals, program_),
        {}};
    call.results = ResultsOf(region);
    // A sparse op is exact, but the loop that it replaces may hold other ops.
    call.is_inexact = target_.is_fast;
    if (!CanSpell(call.entry.captures) || !CanSpell(call.results)) {
      return absl::FailedPreconditionError("it needs a value that has no name");
    }
    code_.AddEntry(function.unit, call.entry);
    calls_[LoopOf(block)->loop] = std::move(call);
    return plan;
  }

  const Target& target_;
  Program& program_;
  Inliner& inliner_;
  ProgramCode& code_;
  const Recursion recursion_;
  std::map<int, VariableSet> live_;
  Plans plans_;
  std::map<int, OpCall> calls_;
};

}  // namespace

Result Analyze(const Request& request) {
  Result result;
  Program program;
  std::vector<std::string> tags;
  for (const Request::Unit& unit : request.units) {
    result.units.push_back({ParseUnit(unit.source, program), {}});
    tags.push_back(TagOf(unit.source, program, static_cast<int>(tags.size())));
  }
  if (const absl::Status status = CheckLibraryIsStandard(program);
      !status.ok()) {
    for (Result::Unit& unit : result.units) unit.status.Update(status);
    return result;
  }

  Inliner inliner(program);
  ProgramCode code(program, std::move(tags));
  Outliner outliner(request.target, program, inliner, code);
  for (const Function& function : program.functions()) outliner.Run(function);

  if (std::ranges::any_of(request.units,
                          [](auto& u) { return u.output.empty(); })) {
    result.report =
        MakeReport(request.report, outliner.plans(), program, inliner);
    return result;
  }
  Splice(outliner.calls(), outliner.recursion(), program, inliner, code);
  for (int unit = 0; unit < static_cast<int>(result.units.size()); ++unit) {
    if (!result.units[unit].status.ok()) continue;
    result.units[unit].files = code.Files(unit, request.units[unit].output,
                                          request.abi_header, request.target);
  }
  return result;
}

}  // namespace sluice::analyzer
