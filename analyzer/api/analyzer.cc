#include "analyzer/api/analyzer.h"

#include <algorithm>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/recursion.h"
#include "analyzer/emit/ir_text.h"
#include "analyzer/frontend/host_view.h"
#include "analyzer/guard/size_test.h"
#include "analyzer/ir/library.h"
#include "analyzer/speculation/link_tasks.h"
#include "analyzer/splice/interposition.h"
#include "analyzer/splice/splice.h"

namespace sluice::analyzer {
namespace {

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

std::string DumpOps(const Plans& plans, Program& program) {
  std::string text;
  for (const auto& [index, plan] : plans) {
    const SourceLoop& loop = program.loops[index];
    for (size_t i = 0; plan.ok() && i < plan->ops.size(); ++i) {
      absl::StrAppend(&text, "=== ", program.files[loop.location.file].name,
                      ":", loop.location.line, " in ", loop.function, ", op ",
                      i + 1, ": ", NameOf(plan->ops[i].kind), "\n");
      text += DumpIr(plan->ops[i], program);
    }
  }
  return text;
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
  const std::vector<LoopVisit>& visits() const { return visits_; }

  // Fills in what the unit wants of others, and offers them.
  void Describe(int unit, Result::Unit& result) {
    result.wants = wants_[unit];
    for (const Function& function : program_.functions()) {
      if (function.unit != unit || !Program::IsSymbol(function.link_name))
        continue;
      if (const auto missing = inliner_.MissingFrom(function))
        result.offers[function.link_name] = *missing;
    }
  }

  // As a link of these units alone would find.
  Speculations FindSpeculations() const {
    if (candidates_.empty()) return {};
    CarriedBitcode carried;
    for (const Unit& unit : program_.units) {
      if (!unit.bitcode.empty()) carried.units.push_back({unit.bitcode});
    }
    for (const LoopVisit& visit : visits_)
      carried.loops.insert(visit.loop->symbol);
    const int unit = candidates_.begin()->second->owner->unit;
    LoopObstacles late =
        FindObstacles(carried, request_.units[unit].source.task_support);
    Speculations all;
    for (const auto& [index, loop] : candidates_)
      all[index] = loop->obstacle + late[loop->symbol];
    return all;
  }

 private:
  // `depth` counts the speculative loops around it.
  void Search(const Stmt& stmt, const Function& function, int depth = 0) {
    if (const Stmt* loop = LoopOf(stmt)) {
      const auto& plan =
          plans_.emplace(loop->loop, Outline(stmt, function)).first->second;
      if (plan.ok() && !plan->is_speculative &&
          !plan->analysis->region.HasLocalVector()) {
        return;
      }
      if (absl::IsUnimplemented(plan.status())) {
        if (auto missing = inliner_.MissingFrom(Only(stmt));
            missing && !missing->empty())
          wants_[function.unit].insert(*std::move(missing));
      }
      if (!plan.ok() && AddVisit(stmt, function, depth)) ++depth;
    }
    for (const Stmts* part : {&stmt.body, &stmt.other}) {
      for (const Stmt& inner : *part) Search(inner, function, depth);
    }
  }

  // A loop that is no op may still run ahead as tasks. Gives whether it may.
  bool AddVisit(const Stmt& block, const Function& function, int depth) {
    if (!block.site->text || recursion_.members.contains(&function))
      return false;
    const Location at = LoopOf(block)->location;
    const auto& loops = program_.units[function.unit].speculative_loops;
    const auto loop =
        std::ranges::find_if(loops, [&](const SpeculativeLoop& each) {
          return each.owner == &function && each.location.file == at.file &&
                 each.location.line == at.line &&
                 each.location.column == at.column;
        });
    // The last levels of a deep nest are short, and a visit would slow them.
    if (loop == loops.end() ||
        (loop->obstacle.empty() && depth > loop->height + 2))
      return false;
    candidates_[LoopOf(block)->loop] = &*loop;
    if (loop->obstacle.empty()) visits_.push_back({&*loop, *block.site->text});
    return loop->obstacle.empty();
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
    auto plan = MakePlan(*std::move(analysis), target_, program_);
    if (!plan.ok()) return plan;

    const Region& region = plan->analysis->region;
    const Location at = LoopOf(block)->location;
    const GlobalNamer globals = code_.Globals(function.unit);
    OpCall call = {
        SizeTest(region, target_.is_fast, globals),
        WriteOpEntry(*plan, code_.NewName(function.unit, "op"),
                     {MappedPath(program_.files[at.file].name,
                                 request_.units[function.unit].source),
                      function.name, at.line},
                     target_, globals, code_.KernelsOf(function.unit),
                     program_),
        {}};
    call.results = ResultsOf(region);
    // A sparse op is exact, but the loop that it replaces may hold other ops.
    call.is_inexact = target_.is_fast;
    call.has_several_ops = plan->ops.size() > 1;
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
  // By index in Program::loops.
  std::map<int, const SpeculativeLoop*> candidates_;
  std::vector<LoopVisit> visits_;
  // By unit.
  std::map<int, std::set<std::set<std::string>>> wants_;
};

}  // namespace

Result Analyze(const Request& request) {
  Result result;
  Program program;
  for (const Request::Unit& unit : request.units)
    result.units.push_back({ParseUnit(unit.source, program), {}});
  if (const absl::Status status = CheckLibraryIsStandard(program);
      !status.ok()) {
    for (Result::Unit& unit : result.units) unit.status.Update(status);
    return result;
  }

  Inliner inliner(program);
  ProgramCode code(program);
  Outliner outliner(request, program, inliner, code);
  for (const Function& function : program.functions()) outliner.Run(function);

  if (std::ranges::any_of(request.units,
                          [](auto& u) { return u.output.empty(); })) {
    result.report = MakeReport(request.report, outliner.plans(),
                               outliner.FindSpeculations(), program, inliner);
    if (request.report.wants_ir)
      result.report.ir = DumpOps(outliner.plans(), program);
    for (const Unit& unit : program.units) {
      for (const std::string& function : unit.hidden_functions) {
        result.report.notes.push_back(
            function + " runs as written, since Clang rejects it");
      }
    }
    return result;
  }
  Splice(outliner.calls(), outliner.visits(), outliner.recursion(), program,
         code);
  for (int unit = 0; unit < static_cast<int>(result.units.size()); ++unit) {
    if (!result.units[unit].status.ok()) continue;
    result.units[unit].files = code.Files(unit, request.units[unit].output,
                                          request.abi_header, request.target);
    result.units[unit].doubts = program.units[unit].doubts;
    outliner.Describe(unit, result.units[unit]);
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
