#include "analyzer/analysis/verdict.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using Test = std::function<bool(const Expr&)>;

constexpr size_t kMaxConflicts = 64;

// Whether `value` only combines the old value, once, with something else.
bool Accumulates(const ExprPtr& value, const Test& is_old) {
  if (is_old(*value)) return true;
  const auto& args = value->args;
  if (value->kind == Expr::Kind::kCast) return Accumulates(args[0], is_old);
  if (value->kind == Expr::Kind::kSelect) {
    return IsComparison(args[0]->op) && Any(args[0], is_old) &&
           is_old(*args[1]) != is_old(*args[2]);
  }
  const Operator op = value->op;
  const bool commutes = op == Operator::kAdd || op == Operator::kMultiply ||
                        (op >= Operator::kBitAnd && op <= Operator::kBitXor) ||
                        op == Operator::kAnd || op == Operator::kOr ||
                        (value->function != nullptr &&
                         (value->function->name.starts_with("fmax") ||
                          value->function->name.starts_with("fmin")));
  if (!commutes && op != Operator::kSubtract) return false;
  const bool is_left = Any(args[0], is_old);
  if (is_left == Any(args[1], is_old) || (!is_left && !commutes)) return false;
  const ExprPtr& inner = args[is_left ? 0 : 1];
  const bool adds = op == Operator::kAdd || op == Operator::kSubtract;
  const bool inner_adds =
      inner->op == Operator::kAdd || inner->op == Operator::kSubtract;
  return (inner->kind != Expr::Kind::kBinary || inner->op == op ||
          (adds && inner_adds)) &&
         Accumulates(inner, is_old);
}

// Whether the variable is only ever updated, and never otherwise looked at.
bool IsAccumulator(StmtSpan stmts, const Variable* variable) {
  const Test is_old = [&](const Expr& e) { return e.variable == variable; };
  return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
    if (stmt.variable == variable) {
      return stmt.value && Accumulates(stmt.value, is_old);
    }
    // if (x > best) best = x;
    if (stmt.kind == Kind::kIf && IsComparison(stmt.value->op) &&
        stmt.other.empty() && stmt.body.size() == 1 &&
        stmt.body[0].variable == variable && stmt.body[0].value &&
        !Any(stmt.body[0].value, is_old)) {
      const auto& sides = stmt.value->args;
      const std::string chosen = KeyOf(stmt.body[0].value);
      return (is_old(*sides[0]) && KeyOf(sides[1]) == chosen) ||
             (is_old(*sides[1]) && KeyOf(sides[0]) == chosen);
    }
    return std::ranges::none_of(Operands(stmt),
                                [&](auto& e) { return Any(e, is_old); }) &&
           IsAccumulator(stmt.head, variable) &&
           IsAccumulator(stmt.body, variable) &&
           IsAccumulator(stmt.other, variable);
  });
}

// The accesses of statements such as `a[k] += x`.
std::set<int> UpdateAccesses(const Region& region, StmtSpan stmts) {
  std::set<int> updates;
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind != Kind::kStore) return;
    const Access& target = region.accesses[stmt.access];
    const Test is_old = [&](const Expr& e) {
      return e.access >= 0 && region.accesses[e.access].base == target.base &&
             region.accesses[e.access].row == target.row &&
             region.accesses[e.access].offset == target.offset;
    };
    if (is_old(*stmt.value) || !Accumulates(stmt.value, is_old)) return;
    updates.insert(stmt.access);
    Visit(stmt.value, [&](const Expr& e) {
      if (is_old(e)) updates.insert(e.access);
    });
  });
  return updates;
}

// The array that an access's subscript is read from, if the loop leaves it
// alone.
std::string IndexData(const Region& region, const Access& access) {
  std::set<int> indexes = access.offset.Symbols();
  for (const Polynomial& step : region.PathOf(access))
    indexes.merge(step.Symbols());
  for (const int index : indexes) {
    const Symbol& symbol = region.symbols[index];
    if (symbol.kind == Symbol::Kind::kLoaded &&
        !region.IsWritten(region.accesses[symbol.source].base)) {
      return region.NameOf(region.accesses[symbol.source]);
    }
  }
  return "";
}

bool AreDistinct(const Symbol& a, const Symbol& b) {
  const auto is_restrict = [](const Symbol& symbol) {
    return symbol.definition && symbol.definition->variable != nullptr &&
           symbol.definition->variable->is_restrict;
  };
  if (a.object != nullptr && b.object != nullptr) {
    return a.object != b.object || (a.bytes > 0 && b.bytes > 0);
  }
  return is_restrict(a) && is_restrict(b);
}

// An obligation that only a loop of billions of iterations could break.
bool IsRoutine(const Region& region, const Obligation& obligation) {
  if (obligation.most >= MaxOf(Type::kI64)) {
    return std::ranges::all_of(obligation.value.Symbols(), [&](int symbol) {
      return region.symbols[symbol].expr->type != Type::kPointer;
    });
  }
  return obligation.most >= MaxOf(Type::kI32) &&
         std::ranges::all_of(obligation.value.terms(), [](const auto& term) {
           return term.first.size() <= 1 && std::abs(term.second) <= 1024;
         });
}

std::string Quoted(const std::string& name) {
  return name.empty() ? "a temporary" : "'" + name + "'";
}

class LoopJudge {
 public:
  LoopJudge(Dependences& dependences, const Stmt& loop)
      : dependences_(dependences), region_(dependences.region()), loop_(loop) {}

  Judgement Run() {
    JudgeVariables();
    JudgeMemory();
    if (loop_.kind == Kind::kLoop) {
      Find(Verdict::kSerial,
           "its number of iterations is not known when it starts");
    }
    if (region_.loops[loop_.loop].breaks) {
      Find(Verdict::kSerial, "an iteration may break out of it");
    }
    if (!accumulators_.empty()) {
      Find(Verdict::kReduction,
           "it accumulates into " + absl::StrJoin(accumulators_, ", "));
    }
    const std::vector<std::string> guards = DescribeGuards(dependences_);
    if (!guards.empty()) {
      Find(Verdict::kGuarded, "its iterations are independent if " +
                                  absl::StrJoin(guards, ", and "));
    }
    return result_;
  }

 private:
  void Find(Verdict verdict, std::string reason) {
    if (verdict <= result_.verdict) return;
    result_.verdict = verdict;
    result_.reason = std::move(reason);
  }

  void JudgeVariables() {
    const VariableSet exposed = Exposed(Only(loop_));
    const VariableSet always = AlwaysAssigned(loop_.body);
    for (const Variable* variable : Assigned(loop_.body)) {
      const bool is_carried = exposed.contains(variable);
      const bool is_last_value = region_.computed_results.contains(variable) &&
                                 !always.contains(variable);
      if (!is_carried && !is_last_value) continue;
      const Location at = analyzer::Find(loop_.body, [&](const Stmt& stmt) {
                            return stmt.variable == variable;
                          })->location;
      result_.dependences.push_back({is_carried ? "flow" : "output",
                                     variable->name, at, at, -1, -1, variable});
      if (!is_carried) {
        Find(Verdict::kSerial, "the last iteration to set " +
                                   Quoted(variable->name) +
                                   " decides its value");
      } else if (IsAccumulator(Only(loop_), variable)) {
        accumulators_.insert(Quoted(variable->name));
      } else {
        Find(Verdict::kSerial,
             Quoted(variable->name) +
                 " carries a value from one iteration to the next");
      }
    }
  }

  void JudgeMemory() {
    const std::set<int> accesses = AccessesIn(Only(loop_));
    for (const int index : accesses) {
      const Access& access = region_.accesses[index];
      if (!region_.IsPrivate(access) && access.row < 0 &&
          (access.base < 0 ||
           region_.symbols[access.base].kind != Symbol::Kind::kParameter)) {
        return Find(Verdict::kUnknown,
                    absl::StrCat("the pointer that line ", access.location.line,
                                 " goes through changes inside the loop"));
      }
    }
    const std::set<int> updates = UpdateAccesses(region_, Only(loop_));
    for (const Conflict& conflict : dependences_.Conflicts(
             accesses, accesses, loop_.loop, {}, kMaxConflicts)) {
      const Access& first = region_.accesses[conflict.first];
      const Access& second = region_.accesses[conflict.second];
      const std::string name = region_.NameOf(first);
      const char* kind = DependenceKind(first.writes, second.writes);
      result_.dependences.push_back({kind, name, first.location,
                                     second.location, conflict.first,
                                     conflict.second});
      const std::string index = IndexData(region_, first);
      if (!index.empty() && !IndexData(region_, second).empty()) {
        Find(Verdict::kSparse, absl::StrCat("iterations meet in '", name,
                                            "' only where the values in '",
                                            index, "' make them"));
      } else if (updates.contains(conflict.first) &&
                 updates.contains(conflict.second)) {
        accumulators_.insert(Quoted(name));
      } else {
        Find(Verdict::kSerial,
             absl::StrCat("line ", first.location.line,
                          first.writes ? " writes" : " reads", " a part of '",
                          name, "' that line ", second.location.line, " may ",
                          second.writes ? "write" : "read",
                          " in a later iteration (", kind, " dependence)"));
      }
    }
    if (dependences_.gave_up()) {
      Find(Verdict::kUnknown, "its dependence tests ran past their budget");
    }
  }

  Dependences& dependences_;
  const Region& region_;
  const Stmt& loop_;
  Judgement result_ = {
      Verdict::kParallel, "its iterations are independent", {}};
  std::set<std::string> accumulators_;
};

}  // namespace

const char* NameOf(Verdict verdict) {
  constexpr std::array kNames = {"parallel", "guarded", "reduction",
                                 "sparse",   "serial",  "unknown"};
  return kNames.at(static_cast<size_t>(verdict));
}

const char* DependenceKind(bool first_writes, bool second_writes) {
  if (!first_writes) return "anti";
  return second_writes ? "output" : "flow";
}

Judgement Judge(Dependences& dependences) {
  const Stmts& body = dependences.region().body;
  const auto loop = std::ranges::find_if(body, IsLoop);
  if (loop == body.end()) {
    return {Verdict::kParallel, "nothing that it computes in turn is used", {}};
  }
  return LoopJudge(dependences, *loop).Run();
}

std::vector<std::string> DescribeGuards(const Dependences& dependences) {
  const Region& region = dependences.region();
  std::set<int> bases;
  Obligations obligations;
  for (const int index : AccessesIn(region.body)) {
    const Access& access = region.accesses[index];
    if (access.base >= 0 && !region.IsPrivate(access))
      bases.insert(access.base);
    obligations.insert(access.obligations.begin(), access.obligations.end());
    for (const int loop : access.loops) {
      const Obligations& more = region.loops[loop].obligations;
      obligations.insert(more.begin(), more.end());
    }
  }
  // The memory that parameters were read from must not be written either.
  std::set<int> touched = bases;
  for (const Symbol& symbol : region.symbols) {
    if (!symbol.definition || symbol.definition->kind != Expr::Kind::kLoad)
      continue;
    const int base = region.SymbolOf(symbol.definition->args[0]->variable);
    if (base >= 0) touched.insert(base);
  }

  std::vector<std::string> guards;
  for (const int base : bases) {
    if (!region.IsWritten(base)) continue;
    const Symbol& written = region.symbols[base];
    if (written.kind == Symbol::Kind::kRows) {
      guards.push_back(
          absl::StrCat("the rows ", Quoted(written.name), " are disjoint"));
    }
    std::set<std::string> others;
    for (const int other : touched) {
      if (other != base && !AreDistinct(written, region.symbols[other])) {
        const std::string name = Quoted(region.symbols[other].name);
        others.insert(name == Quoted(written.name) ? "the pointer to it"
                                                   : name);
      }
    }
    if (!others.empty()) {
      guards.push_back(absl::StrCat(Quoted(written.name), " does not overlap ",
                                    absl::StrJoin(others, " or ")));
    }
    const auto layouts = dependences.layouts().find(base);
    if (layouts != dependences.layouts().end() && !layouts->second.empty() &&
        layouts->second.front().strides.size() > 1) {
      guards.push_back(absl::StrCat("the rows of ", Quoted(written.name),
                                    " fit within their strides"));
    }
  }
  if (!std::ranges::all_of(
          obligations, [&](const auto& o) { return IsRoutine(region, o); })) {
    guards.emplace_back("no counter or subscript wraps around");
  }
  if (!region.checks.empty()) {
    guards.emplace_back(
        "its assertions hold and its calls reach known functions");
  }
  return guards;
}

}  // namespace sluice::analyzer
