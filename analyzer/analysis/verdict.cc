#include "analyzer/analysis/verdict.h"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/scratch.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using Match = std::function<bool(const Expr&)>;

constexpr size_t kMaxConflicts = 64;

// How an update joins a term to the old value, such as "+" or "max". It is
// empty if the value stays, and absent if the update is no accumulation.
using Combiner = std::optional<std::string>;

// The least or the greatest: what `old = test ? chosen : old` keeps.
Combiner Extreme(const Expr& test, const ExprPtr& chosen, bool chosen_if,
                 const Match& is_old) {
  if (!IsComparison(test.op) || test.op >= Operator::kEqual ||
      Any(chosen, is_old)) {
    return std::nullopt;
  }
  const bool is_old_left = is_old(*test.args[0]);
  if (!is_old(*test.args[is_old_left ? 0 : 1]) ||
      KeyOf(test.args[is_old_left ? 1 : 0]) != KeyOf(chosen)) {
    return std::nullopt;
  }
  const bool grows =
      ((test.op < Operator::kGreater) == is_old_left) == chosen_if;
  return grows ? "max" : "min";
}

std::string CombinerOf(const Expr& value) {
  static const std::map<Operator, std::string> kNames = {
      {Operator::kAdd, "+"},      {Operator::kSubtract, "+"},
      {Operator::kMultiply, "*"}, {Operator::kBitAnd, "&"},
      {Operator::kBitOr, "|"},    {Operator::kBitXor, "^"},
      {Operator::kAnd, "&&"},     {Operator::kOr, "||"}};
  if (value.function != nullptr) {
    const std::string name(value.function->name.substr(0, 4));
    return name == "fmax" || name == "fmin" ? name.substr(1) : "";
  }
  return kNames.contains(value.op) ? kNames.at(value.op) : "";
}

// Both, one after the other, if they combine in the same way.
Combiner Both(const Combiner& a, const Combiner& b) {
  if (!a || !b || (!a->empty() && !b->empty() && a != b)) return std::nullopt;
  return std::max(a, b);
}

// Present if `value` only combines the old value, once, with something else.
Combiner Accumulates(const ExprPtr& value, const Match& is_old) {
  if (is_old(*value)) return "";
  const auto& args = value->args;
  if (value->kind == Expr::Kind::kCast) return Accumulates(args[0], is_old);
  if (value->kind == Expr::Kind::kSelect) {
    const bool chosen_if = is_old(*args[2]);
    if (chosen_if == is_old(*args[1])) return std::nullopt;
    return Extreme(*args[0], args[chosen_if ? 1 : 2], chosen_if, is_old);
  }
  const std::string combiner = CombinerOf(*value);
  if (combiner.empty()) return std::nullopt;
  const bool is_left = Any(args[0], is_old);
  if (is_left == Any(args[1], is_old) ||
      (!is_left && value->op == Operator::kSubtract)) {
    return std::nullopt;
  }
  return Both(combiner, Accumulates(args[is_left ? 0 : 1], is_old));
}

// Present if the variable is only ever updated, always in the same way, and
// never otherwise looked at.
Combiner CombinerIn(StmtSpan stmts, const Variable* variable) {
  const Match is_old = [&](const Expr& e) { return e.variable == variable; };
  Combiner all = "";
  for (const Stmt& stmt : stmts) {
    if (stmt.variable == variable) {
      all = Both(all,
                 stmt.value ? Accumulates(stmt.value, is_old) : std::nullopt);
    } else if (!AnyOperand(stmt, is_old)) {
      for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
        all = Both(all, CombinerIn(*part, variable));
      }
    } else {
      // if (x > best) best = x;
      const Stmts& arm = stmt.body;
      if (stmt.kind != Kind::kIf || !stmt.other.empty() || arm.size() != 1 ||
          arm[0].variable != variable || !arm[0].value) {
        return std::nullopt;
      }
      all = Both(all, Extreme(*stmt.value, arm[0].value, true, is_old));
    }
  }
  return all;
}

// The accesses of statements such as `a[k] += x`.
std::set<int> UpdateAccesses(const Region& region, StmtSpan stmts) {
  std::set<int> updates;
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind != Kind::kStore) return;
    const Access& target = region.accesses[stmt.access];
    const Match is_old = [&](const Expr& e) {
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
      return region.Spell(Polynomial::Of(index));
    }
  }
  return "";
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
  return IsSourceName(name) ? "'" + name + "'" : "an unnamed value";
}

void Raise(Judgement& judgement, Verdict verdict, std::string reason,
           std::string advice, int witness) {
  if (verdict <= judgement.verdict) return;
  judgement.verdict = verdict;
  judgement.reason = std::move(reason);
  judgement.advice = std::move(advice);
  judgement.witness = witness;
}

CarriedDependence CarriedBy(const Variable* variable, bool is_read,
                            const Stmt& source) {
  const auto place = [&](Location otherwise,
                         const std::function<bool(const Stmt&)>& test) {
    const Stmt* found = Find(Only(source), [&](const Stmt& stmt) {
      return stmt.location.file >= 0 && stmt.kind != Kind::kDeclare &&
             test(stmt);
    });
    return found != nullptr ? found->location : otherwise;
  };
  const Location written = place(source.location, [&](const Stmt& stmt) {
    return stmt.variable == variable;
  });
  const Location read =
      place(written, [&](const Stmt& stmt) { return Reads(stmt, {variable}); });
  return {is_read ? "flow" : "output",
          IsSourceName(variable->name) ? variable->name : "(unnamed)",
          written,
          is_read ? read : written,
          -1,
          -1,
          variable};
}

// The variables that a loop's header tests or steps.
VariableSet CountersOf(const Stmt& source) {
  VariableSet counters = Assigned(source.other);
  counters.merge(Assigned(source.head));
  counters.merge(Mentioned(source.value));
  return counters;
}

// Normalising drops a variable that follows from the counter, or that nothing
// needs. The loop as written still carries it, unless it is one of the loop's
// own counters or a pointer that moves in step with them.
void JudgeDroppedVariables(const Stmt& source, Judgement& judgement) {
  if (judgement.verdict >= Verdict::kReduction) return;
  const VariableSet exposed = Exposed(Only(source));
  const VariableSet counters = CountersOf(source);
  for (const Variable* variable : Assigned(source.body)) {
    // A temporary never outlives its statement.
    if (!exposed.contains(variable) || counters.contains(variable) ||
        variable->type == Type::kPointer || variable->name.empty()) {
      continue;
    }
    judgement.dependences.push_back(CarriedBy(variable, true, source));
    Raise(
        judgement, Verdict::kReduction,
        "it accumulates into " + Quoted(variable->name) +
            ", whose values are known beforehand or never used",
        "compute " + Quoted(variable->name) + " from the counter, or remove it",
        static_cast<int>(judgement.dependences.size()) - 1);
  }
}

class LoopJudge {
 public:
  LoopJudge(Dependences& dependences, const Stmt& loop, const Stmt& source)
      : dependences_(dependences),
        region_(dependences.region()),
        loop_(loop),
        source_(source) {}

  Judgement Run() {
    JudgeVariables();
    JudgeMemory();
    if (loop_.kind == Kind::kLoop) {
      Find(Verdict::kSerial,
           "its number of iterations is not known when it starts",
           "work out the count first, and step a counter up to it");
    }
    if (region_.loops[loop_.loop].breaks) {
      Find(Verdict::kSerial, "an iteration may break out of it",
           "find where it stops in one loop, and do the work in a second");
    }
    if (!doubt_.empty() && result_.verdict < Verdict::kSerial) {
      Find(Verdict::kUnknown, doubt_,
           "write each subscript as a sum of counters times sizes");
    }
    if (!accumulators_.empty()) {
      Find(Verdict::kReduction,
           "it accumulates into " + absl::StrJoin(accumulators_, ", "),
           "store each iteration's term in an array, and combine the terms in "
           "a second loop",
           first_accumulation_);
    }
    JudgeDroppedVariables(source_, result_);
    std::vector<std::string> guards = DescribeGuards(dependences_);
    guards.insert(guards.begin(), scratch_.begin(), scratch_.end());
    if (!guards.empty()) {
      Find(Verdict::kGuarded,
           "its iterations are independent if " +
               absl::StrJoin(guards, ", and "),
           "");
    }
    return result_;
  }

 private:
  void Find(Verdict verdict, std::string reason, std::string advice,
            int witness = -1) {
    Raise(result_, verdict, std::move(reason), std::move(advice), witness);
  }

  // The last dependence found, if it can serve as a witness.
  int Latest() const {
    return result_.dependences.back().is_proven
               ? static_cast<int>(result_.dependences.size()) - 1
               : -1;
  }

  void AddAccumulator(const std::string& name) {
    if (first_accumulation_ < 0) first_accumulation_ = Latest();
    accumulators_.insert(Quoted(name));
  }

  void JudgeVariables() {
    const VariableSet exposed = Exposed(Only(loop_));
    const VariableSet always = AlwaysAssigned(loop_.body);
    for (const Variable* variable : Assigned(loop_.body)) {
      const bool is_carried = exposed.contains(variable);
      const bool is_last_value = region_.computed_results.contains(variable) &&
                                 !always.contains(variable);
      if ((!is_carried && !is_last_value) || variable == region_.failure)
        continue;
      // What holds such a loop back is its test, and not its counter.
      if (loop_.kind == Kind::kLoop && !IsFloat(variable->type) &&
          std::ranges::count(CountersOf(source_), variable->name,
                             &Variable::name) > 0) {
        continue;
      }
      result_.dependences.push_back(CarriedBy(variable, is_carried, source_));
      if (!is_carried) {
        Find(Verdict::kSerial,
             "the last iteration to set " + Quoted(variable->name) +
                 " decides its value",
             "set it in every iteration, or search for its value in a loop of "
             "its own",
             Latest());
      } else if (CombinerIn(Only(loop_), variable)) {
        AddAccumulator(variable->name);
      } else {
        Find(Verdict::kSerial,
             Quoted(variable->name) +
                 " carries a value from one iteration to the next",
             "compute " + Quoted(variable->name) +
                 " from the counter, or fill an array with its values in a "
                 "loop of its own",
             Latest());
      }
    }
  }

  std::set<int> WithoutScratch(std::set<int> accesses) {
    if (loop_.kind != Kind::kFor) return accesses;
    for (const Scratch& scratch : FindScratch(region_, loop_)) {
      const std::string& name = region_.symbols[scratch.base].name;
      for (const Conflict& conflict : dependences_.Conflicts(
               scratch.accesses, scratch.accesses, loop_.loop, {})) {
        const Access& first = region_.accesses[conflict.first];
        const Access& second = region_.accesses[conflict.second];
        result_.dependences.push_back(
            {DependenceKind(first.writes, second.writes), name, first.location,
             second.location, conflict.first, conflict.second});
        scratch_.push_back("each fills " + Quoted(name) +
                           " before reading it, and has its own copy");
      }
      for (const int index : scratch.accesses) accesses.erase(index);
    }
    return accesses;
  }

  void JudgeMemory() {
    const std::set<int> accesses = AccessesIn(Only(loop_));
    for (const int index : accesses) {
      const Access& access = region_.accesses[index];
      if (!region_.IsPrivate(access) && access.row < 0 &&
          !region_.IsParameter(access.base)) {
        return Find(Verdict::kUnknown,
                    absl::StrCat("the pointer that line ", access.location.line,
                                 " goes through changes inside the loop"),
                    "reach the data from one base pointer, by subscripts");
      }
    }
    const std::set<int> updates = UpdateAccesses(region_, Only(loop_));
    const std::set<int> shared = WithoutScratch(accesses);
    std::vector<Conflict> conflicts =
        dependences_.Conflicts(shared, shared, loop_.loop, {}, kMaxConflicts);
    // A loop that is not counted has lost track of its counter, so subscripts
    // only seem to meet.
    std::erase_if(conflicts, [&](const Conflict& conflict) {
      return loop_.kind == Kind::kLoop &&
             (region_.Moves(region_.accesses[conflict.first], loop_.loop) ||
              region_.Moves(region_.accesses[conflict.second], loop_.loop));
    });
    std::ranges::sort(conflicts, {}, [&](const Conflict& conflict) {
      const bool flows = !region_.accesses[conflict.second].writes;
      return std::tuple(!IsLikely(conflict), !flows, conflict.first,
                        conflict.second);
    });
    for (const Conflict& conflict : conflicts) {
      const Access& first = region_.accesses[conflict.first];
      const Access& second = region_.accesses[conflict.second];
      const std::string name = region_.NameOf(first);
      const char* kind = DependenceKind(first.writes, second.writes);
      const bool is_proven = dependences_.IsProven(conflict, loop_.loop);
      result_.dependences.push_back({kind, name, first.location,
                                     second.location, conflict.first,
                                     conflict.second, nullptr, is_proven});
      const std::string index = IndexData(region_, first);
      if (!index.empty() && !IndexData(region_, second).empty()) {
        Find(Verdict::kSparse,
             absl::StrCat("iterations meet in '", name,
                          "' only where the values of '", index, "' make them"),
             absl::StrCat("loop over the elements of '", name,
                          "', and have each gather its own terms"),
             Latest());
      } else if (updates.contains(conflict.first) &&
                 updates.contains(conflict.second)) {
        AddAccumulator(name);
      } else if (!is_proven) {
        if (!doubt_.empty()) continue;
        doubt_ =
            absl::StrCat("Sluice cannot tell whether the subscripts of '", name,
                         "' on line ", first.location.line,
                         first.location.line == second.location.line
                             ? ""
                             : absl::StrCat(" and line ", second.location.line),
                         " meet in different iterations");
      } else {
        Find(Verdict::kSerial,
             absl::StrCat("line ", first.location.line,
                          first.writes ? " writes" : " reads", " a part of '",
                          name, "' that line ", second.location.line, " may ",
                          second.writes ? "write" : "read",
                          " in a later iteration (", kind, " dependence)"),
             AdviceOn(conflict, accesses), Latest());
      }
    }
    if (dependences_.gave_up()) {
      Find(Verdict::kUnknown, "its dependence tests ran past their budget",
           "cut it into smaller loops");
    }
  }

  // False if it takes a negative size, as the k in a[i + k] = a[i] would be if
  // the read came first.
  bool IsLikely(const Conflict& conflict) const {
    const Polynomial& first = region_.accesses[conflict.first].offset;
    const int64_t step =
        first.CoefficientOf({region_.loops[loop_.loop].counter});
    const Polynomial lead =
        (first - region_.accesses[conflict.second].offset) * step;
    return lead.AsConstant() ||
           std::ranges::any_of(
               lead.terms(), [](const auto& term) { return term.second > 0; });
  }

  std::string AdviceOn(const Conflict& conflict,
                       const std::set<int>& accesses) const {
    const Access& first = region_.accesses[conflict.first];
    const std::string name = Quoted(region_.NameOf(first));
    // Every iteration writes the same place, and does so before it reads any.
    const auto earliest = std::ranges::find_if(accesses, [&](int index) {
      return region_.accesses[index].base == first.base;
    });
    const Access& opening = region_.accesses[*earliest];
    if (opening.writes && !region_.Moves(opening, loop_.loop)) {
      return "if " + name + " is scratch space, declare it inside the loop";
    }
    if (!first.writes) {
      return "read from a copy of " + name + " that is made before the loop";
    }
    return region_.accesses[conflict.second].writes
               ? "give each iteration a part of " + name + " of its own"
               : "move the statements that do not need the earlier values of " +
                     name + " to a loop of their own";
  }

  Dependences& dependences_;
  const Region& region_;
  const Stmt& loop_;
  const Stmt& source_;
  Judgement result_ = {Verdict::kParallel, "its iterations are independent"};
  std::set<std::string> accumulators_;
  std::vector<std::string> scratch_;
  // About the first conflict that is neither proven nor ruled out.
  std::string doubt_;
  int first_accumulation_ = -1;
};

}  // namespace

const char* NameOf(Verdict verdict) {
  constexpr std::array kNames = {"parallel", "guarded", "reduction",
                                 "sparse",   "serial",  "unknown"};
  return kNames.at(static_cast<size_t>(verdict));
}

bool IsSourceName(const std::string& name) {
  return !name.empty() && !name.starts_with("__");
}

const char* DependenceKind(bool first_writes, bool second_writes) {
  if (!first_writes) return "anti";
  return second_writes ? "output" : "flow";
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

Judgement Judge(Dependences& dependences, const Stmt& source) {
  const Stmts& body = dependences.region().body;
  const auto loop = std::ranges::find_if(body, IsLoop);
  if (loop != body.end()) return LoopJudge(dependences, *loop, source).Run();
  Judgement judgement = {
      Verdict::kParallel,
      !dependences.region().HasAssertions()
          ? "nothing that it computes in turn is used"
          : "its iterations only test whether to end the program"};
  JudgeDroppedVariables(source, judgement);
  return judgement;
}

std::vector<std::string> DescribeGuards(const Dependences& dependences) {
  const Region& region = dependences.region();
  std::set<int> bases;
  for (const int index : AccessesIn(region.body)) {
    const Access& access = region.accesses[index];
    if (access.base >= 0 && !region.IsPrivate(access) &&
        !region.IsSlice(access))
      bases.insert(access.base);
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
    std::set<std::string> settings;
    for (const int other : touched) {
      const bool was_named =
          other <= base && bases.contains(other) && region.IsWritten(other);
      if (!was_named && !AreDistinct(written, region.symbols[other])) {
        const std::string name = Quoted(region.symbols[other].name);
        if (name == Quoted(written.name)) {
          settings.insert("the pointer to it");
        } else {
          (bases.contains(other) ? others : settings).insert(name);
        }
      }
    }
    if (settings.size() > 1)
      settings = {"the sizes and pointers that it reads"};
    others.merge(settings);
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
  if (!std::ranges::all_of(region.AccessObligations(), [&](const auto& o) {
        return IsRoutine(region, o);
      })) {
    guards.emplace_back("no counter or subscript wraps around");
  }
  if (region.HasAssertions() || region.failure != nullptr) {
    guards.emplace_back(
        "its assertions hold and its calls reach known functions");
  }
  return guards;
}

}  // namespace sluice::analyzer
