#include "analyzer/analyzer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/recursion.h"
#include "analyzer/codegen/interposition.h"
#include "analyzer/codegen/size_test.h"
#include "analyzer/codegen/splice.h"
#include "analyzer/frontend/host_view.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

// The text with the folders that -ffile-prefix-map and its like rename.
std::string Mapped(const std::string& text, const UnitSource& source) {
  std::vector<std::pair<std::string, std::string>> renames;
  for (const std::string& flag : source.flags) {
    const std::vector<std::string> parts = absl::StrSplit(flag, '=');
    if (parts.size() == 3 && parts[0].ends_with("-prefix-map") &&
        !parts[1].empty())
      renames.emplace_back(parts[1], parts[2]);
  }
  return absl::StrReplaceAll(text, renames);
}

// Tells a unit's generated names from those of the program's other objects.
std::string TagOf(const UnitSource& source, const Program& program, int unit) {
  std::string identity =
      Mapped(absl::StrCat(std::filesystem::absolute(source.path).string(), "\n",
                          absl::StrJoin(source.flags, "\n"), "\n", unit, "\n"),
             source);
  for (const SourceFile& file : program.files) {
    if (file.unit == unit) identity += file.text;
  }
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

// Makes an op of each outermost loop that can be one.
class Outliner {
 public:
  Outliner(const Request& request, Program& program, Inliner& inliner,
           ProgramCode& code)
      : request_(request),
        target_(request.target),
        program_(program),
        inliner_(inliner),
        code_(code),
        recursion_(FindRecursion(program)),
        interposition_(program, code) {}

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
      if (plan.ok() && !plan->is_speculative &&
          !plan->analysis->region.HasLocalVector()) {
        return;
      }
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
    OpCall call = {SizeTest(region, target_.is_fast, globals),
                   WriteOpEntry(*plan, code_.NewName(function.unit, "op"),
                                {Mapped(program_.files[at.file].name,
                                        request_.units[function.unit].source),
                                 function.name, at.line},
                                target_, globals, program_),
                   {}};
    call.results = ResultsOf(region);
    // A sparse op is exact, but the loop that it replaces may hold other ops.
    call.is_inexact = target_.is_fast;
    if (!CanSpell(call.entry.captures) || !CanSpell(call.results)) {
      return absl::FailedPreconditionError("it needs a value that has no name");
    }
    code_.AddEntry(function.unit, call.entry);
    if (const std::string& first = interposition_.Condition(function.unit);
        !first.empty())
      call.size_test = absl::StrCat(first, "(", call.size_test, ")");
    calls_[LoopOf(block)->loop] = std::move(call);
    return plan;
  }

  const Request& request_;
  const Target& target_;
  Program& program_;
  Inliner& inliner_;
  ProgramCode& code_;
  const Recursion recursion_;
  Interposition interposition_;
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
  Outliner outliner(request, program, inliner, code);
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
    result.units[unit].doubts = program.units[unit].doubts;
  }
  for (const SourceFile& file : program.files)
    result.units[file.unit].sources.push_back(CanonicalPath(file.name));
  for (const auto& [index, call] : outliner.calls()) {
    const SourceLoop& loop = program.loops[index];
    const SourceFile& file = program.files[loop.location.file];
    result.units[file.unit].ops.push_back(
        {CanonicalPath(file.name), loop.location.line, loop.last_line});
  }
  return result;
}

}  // namespace sluice::analyzer
