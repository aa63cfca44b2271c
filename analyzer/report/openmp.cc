#include "analyzer/report/openmp.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/emit/c_text.h"
#include "analyzer/ir/library.h"
#include "analyzer/report/source_guard.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

absl::Status Refused(const std::string& why) {
  return absl::FailedPreconditionError(why);
}

// Whether the line of code before `offset` is an OpenMP directive, or ends one.
bool FollowsDirective(absl::string_view text, size_t offset) {
  text = absl::StripTrailingAsciiWhitespace(text.substr(0, offset));
  for (;;) {
    const size_t end = text.find_last_of('\n');
    const absl::string_view line =
        absl::StripLeadingAsciiWhitespace(text.substr(end + 1));
    if (absl::StrContains(line, "ragma") && absl::StrContains(line, "omp "))
      return true;
    if (end == absl::string_view::npos) return false;
    text = absl::StripTrailingAsciiWhitespace(text.substr(0, end));
    if (!absl::EndsWith(text, "\\") && !absl::StartsWith(line, "#endif"))
      return false;
  }
}

// The variable that the loop's third clause steps and its condition tests.
const Variable* CounterOf(const Stmt& loop) {
  for (const Variable* variable : Assigned(loop.other)) {
    if (Reads(loop.value, {variable})) return variable;
  }
  return nullptr;
}

// The region has no helpers or blocks, but has dropped a plain count.
absl::StatusOr<std::string> CombinerOf(const Variable* variable,
                                       const Stmt& loop, const Region& region) {
  if (IsFloat(variable->type)) {
    return Refused(
        "a reduction clause would change the order of the operations on '" +
        variable->name + "'");
  }
  std::optional<Operator> op = FindReduction(Only(loop), variable);
  if (!op) op = FindReduction(region.body, variable);
  if (!op)
    return Refused("each iteration needs '" + variable->name +
                   "' from the one before");
  if (*op == Operator::kLess) return "min";
  return *op == Operator::kGreater ? "max" : COperator(*op);
}

absl::StatusOr<std::string> DataClauses(const Stmt& block,
                                        const LoopFacts& facts) {
  const Stmt& loop = *LoopOf(block);
  const Variable* counter = CounterOf(loop);
  if (counter == nullptr || Assigned(loop.body).contains(counter)) {
    return Refused("OpenMP needs one counter that only the third clause moves");
  }
  // It divides by the step even if the loop is empty, or its `if` fails.
  VariableSet steps = Exposed(loop.other);
  steps.erase(counter);
  if (!steps.empty() || AnyExpr(loop.other, ReadsMemory))
    return Refused("OpenMP would divide by its step, which may be zero");
  VariableSet outside = Assigned(loop.body);
  Visit(loop.body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare) outside.erase(stmt.variable);
  });
  const bool declares_counter = Any(block.body, [&](const Stmt& stmt) {
    return stmt.kind == Kind::kDeclare && stmt.variable == counter;
  });
  if (!declares_counter && facts.live_after.contains(counter)) {
    return Refused("'" + counter->name + "' is read after it");
  }
  const VariableSet exposed = Exposed(Only(loop));
  const VariableSet always = AlwaysAssigned(loop.body);
  std::map<std::string, std::vector<std::string>> clauses;
  for (const Variable* variable : outside) {
    const std::string& name = variable->name;
    if (name.empty()) continue;
    if (!std::ranges::all_of(
            name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; })) {
      return Refused("no clause can name '" + name + "'");
    }
    if (exposed.contains(variable)) {
      const auto combiner = CombinerOf(variable, loop, facts.analysis->region);
      if (!combiner.ok()) return combiner.status();
      clauses["reduction(" + *combiner + ": "].push_back(name);
    } else if (!facts.live_after.contains(variable)) {
      clauses["private("].push_back(name);
    } else if (always.contains(variable) &&
               !Jumps(loop.body, Kind::kContinue)) {
      // Without any iteration, the variable keeps its value.
      clauses["firstprivate("].push_back(name);
      clauses["lastprivate("].push_back(name);
    } else {
      return Refused("only some iterations set '" + name +
                     "', which is read after it");
    }
  }
  std::string text;
  for (const auto& [opening, names] : clauses)
    absl::StrAppend(&text, " ", opening, absl::StrJoin(names, ", "), ")");
  return text;
}

bool Mentions(const Program& program,
              std::initializer_list<const char*> words) {
  return std::ranges::any_of(program.files, [&](const SourceFile& file) {
    // An earlier patch declares this for itself.
    const std::string text = absl::StrReplaceAll(
        file.text, {{"__thread unsigned long sluice_shared_modes", ""}});
    return std::ranges::any_of(
        words, [&](const char* word) { return absl::StrContains(text, word); });
  });
}

// Whether it depends on the floating-point modes, and may raise flags.
bool ComputesWithFloats(const Region& region) {
  return AnyExpr(region.body, [](const Expr& expr) {
    return !ReadsMemory(expr) &&
           std::ranges::any_of(expr.args, [&](const ExprPtr& operand) {
             return IsFloat(expr.type) || IsFloat(operand->type);
           });
  });
}

class PragmaFinder {
 public:
  PragmaFinder(const ReportOptions& options, LoopTable& table)
      : options_(options),
        table_(table),
        program_(table.program()),
        has_thread_locals_(
            Mentions(program_, {"__thread", "hread_local", "threadprivate"})),
        reads_flags_(Mentions(program_, {"fetestexcept", "fegetexceptflag",
                                         "_MM_GET_EXCEPTION_STATE"})) {}

  void Run(const std::vector<const Function*>& functions, Report& report) {
    std::map<Place, size_t> instances;
    for (const Function* function : functions) {
      Search(function->body, *function);
      Visit(Only(function->body), [&](const Stmt& stmt) {
        if (LoopOf(stmt) != nullptr && stmt.site->text)
          ++instances[PlaceOf(stmt)];
      });
    }
    for (auto& [place, found] : findings_) {
      if (std::ranges::any_of(found, [&](const Finding& finding) {
            return nested_.contains(finding.function);
          }))
        continue;
      auto lines = found.front().lines;
      // A template's text must suit all of its instantiations.
      if (lines.ok() &&
          static_cast<size_t>(std::ranges::count(
              found, lines, &Finding::lines)) != instances[place]) {
        lines = Refused("its instantiations need different ones, or none");
      }
      const std::string& file = program_.files[place.first].name;
      if (lines.ok()) {
        report.pragmas.push_back({file, found.front().line, place.second,
                                  *std::move(lines),
                                  absl::StrJoin(premises_[place], " && ")});
      } else {
        report.notes.push_back(
            absl::StrCat(file, ":", found.front().line,
                         ": no directive: ", lines.status().message()));
      }
    }
  }

 private:
  // A file and an offset in it.
  using Place = std::pair<int, size_t>;
  struct Finding {
    const Function* function;
    int line;
    absl::StatusOr<std::vector<std::string>> lines;
  };

  static Place PlaceOf(const Stmt& block) {
    return {block.site->text->file, block.site->text->begin};
  }

  void Search(const Stmt& stmt, const Function& function) {
    const Stmt* loop = LoopOf(stmt);
    if (loop != nullptr && stmt.site->text &&
        stmt.site->text->file == function.location.file) {
      const TextRange& text = *stmt.site->text;
      if (FollowsDirective(program_.files[text.file].text, text.begin)) return;
      const LoopFacts& facts = table_.Of(stmt, function);
      if (facts.judgement.verdict <= Verdict::kReduction &&
          IsWorthThreads(facts.analysis->region)) {
        std::vector<Finding>& found = findings_[PlaceOf(stmt)];
        found.push_back(
            {&function, loop->location.line, Directive(stmt, facts)});
        if (found.back().lines.ok()) return MarkCallees(loop->body);
      }
    }
    for (const Stmts* part : {&stmt.body, &stmt.other}) {
      for (const Stmt& inner : *part) Search(inner, function);
    }
  }

  void MarkCallees(StmtSpan stmts) {
    Visit(stmts, [&](const Stmt& stmt) {
      const Function* callee =
          stmt.kind == Kind::kCall ? program_.FindFunction(stmt.name) : nullptr;
      if (callee != nullptr && nested_.insert(callee).second)
        MarkCallees(Only(callee->body));
    });
  }

  absl::Status CheckThreadsSeeTheSame(const Stmt& block,
                                      const LoopFacts& facts) const {
    const Region& region = facts.analysis->region;
    for (const CarriedDependence& dependence : facts.judgement.dependences) {
      if (dependence.variable == nullptr)
        return Refused("its iterations share '" + dependence.name +
                       "' in memory");
    }
    if (program_.reads_errno && AnyExpr(region.body, MaySetErrno))
      return Refused("the program reads the errno that it may set");
    if (reads_flags_ && ComputesWithFloats(region))
      return Refused("the program reads the flags that it may raise");
    for (const Symbol& symbol : region.symbols) {
      if (has_thread_locals_ && symbol.object != nullptr &&
          symbol.kind != Symbol::Kind::kPrivate) {
        return Refused("'" + symbol.object->name +
                       "' may differ from thread to thread");
      }
    }
    const TextRange& text = *block.site->text;
    if (program_.files[text.file].text.compare(text.begin, 3, "for") != 0) {
      return Refused("it is not written as a plain 'for'");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> Directive(const Stmt& block,
                                                     const LoopFacts& facts) {
    if (auto status = CheckThreadsSeeTheSame(block, facts); !status.ok())
      return status;
    const auto clauses = DataClauses(block, facts);
    if (!clauses.ok()) return clauses.status();
    const auto guard = WriteSourceGuard(
        facts.analysis->dependences,
        program_.units[program_.files[block.site->text->file].unit].is_cxx,
        options_.types_separate);
    if (!guard.ok()) return guard.status();
    premises_[PlaceOf(block)].insert(guard->premises.begin(),
                                     guard->premises.end());
    std::vector<std::string> lines = {"#pragma omp parallel for" + *clauses};
    std::vector<std::string> tests(guard->tests.begin(), guard->tests.end());
    if (ComputesWithFloats(facts.analysis->region))
      tests.emplace_back("sluice_share_modes()");
    for (const std::string& test : tests) {
      lines.push_back(
          absl::StrCat(lines.size() == 1 ? "    if (" : "        && ", test));
    }
    if (!tests.empty()) lines.back() += ")";
    return lines;
  }

  const ReportOptions& options_;
  LoopTable& table_;
  const Program& program_;
  const bool has_thread_locals_;
  const bool reads_flags_;
  std::map<Place, std::vector<Finding>> findings_;
  std::map<Place, std::set<std::string>> premises_;
  // The functions that a loop with a directive calls.
  std::set<const Function*> nested_;
};

}  // namespace

void FindPragmas(const std::vector<const Function*>& functions,
                 const ReportOptions& options, LoopTable& table,
                 Report& report) {
  PragmaFinder(options, table).Run(functions, report);
}

}  // namespace sluice::analyzer
