#include "analyzer/analysis/normalize.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/assertions.h"
#include "analyzer/analysis/evaluator.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/loop_bounds.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Loops this short over a private array are unrolled, so that its elements can
// become registers.
constexpr int64_t kMaxUnrolledCount = 16;
constexpr int kMaxRounds = 6;

using Candidates =
    std::map<const Variable*, std::vector<std::optional<Value>>, ById>;

// A variable that changes by the same amount in every iteration.
struct Induction {
  const Variable* variable;
  Value first;
  Polynomial step;

  Value At(const Polynomial& iteration) const {
    return {first.polynomial + step * iteration, first.is_exact,
            first.obligations};
  }
};

// The loop that may be assumed to run: the last statement, if it holds every
// other loop. Only the region's results then rest on that.
const Stmt* RootOf(StmtSpan stmts) {
  const Stmt* first = Find(stmts, IsLoop);
  return first != nullptr && first == &stmts.back() ? first : nullptr;
}

class Normalizer {
 public:
  Normalizer(Program& program, Region& region, const Writes& written,
             StmtSpan stmts, bool defers)
      : root_(RootOf(stmts)),
        subscripts_(SubscriptVariables(stmts)),
        defers_(defers),
        program_(program),
        region_(region),
        evaluator_(program, region,
                   std::ranges::any_of(program.units, &Unit::signed_wraps),
                   written),
        point_(evaluator_.point) {}

  Stmts Run(StmtSpan stmts) {
    Stmts out;
    Stmts* const outer = std::exchange(point_.out, &out);
    for (const Stmt& stmt : stmts) {
      if (!evaluator_.IsOverBudget()) Step(stmt);
      for (const Kind jump : {Kind::kBreak, Kind::kContinue, Kind::kReturn}) {
        point_.is_certain = point_.is_certain && !Jumps(Only(stmt), jump);
      }
    }
    point_.out = outer;
    return out;
  }

  void Assume(std::span<const StartingValue> starts,
              const std::set<std::string>& sizes) {
    evaluator_.Expect(sizes);
    const auto bits = [](const ExprPtr& value) {
      return Reinterpret(SizeOf(value->type) == 8 ? Type::kU64 : Type::kU32,
                         value);
    };
    for (const StartingValue& start : starts) {
      const Value differs = evaluator_.Evaluate(Binary(
          Operator::kNotEqual, bits(Read(start.variable)), bits(start.value)));
      // No float decides what is sure to be read, so its test can come last.
      if (IsFloat(start.variable->type)) {
        float_starts_.push_back(differs.polynomial);
      } else {
        region_.Assume(differs.polynomial, 0);
      }
    }
  }

  void Finish(const VariableSet& live_after) {
    for (const Polynomial& differs : float_starts_) region_.Assume(differs, 0);
    for (const Variable* variable : live_after) {
      if (variable->storage != Storage::kRegister) continue;
      const std::optional<Value>& value = point_.values[variable];
      if (value && region_.IsInvariant(value->polynomial)) {
        region_.results[variable] =
            Cast(variable->type, region_.ToExpr(value->polynomial));
        region_.result_obligations.insert(value->obligations.begin(),
                                          value->obligations.end());
      } else {
        region_.computed_results.insert(variable);
      }
    }
  }

  const Evaluator& evaluator() const { return evaluator_; }

 private:
  void Emit(Stmt stmt) { point_.out->push_back(std::move(stmt)); }

  bool IsMerged(const Variable* variable) const {
    return trials_ == 0 && !point_.loops.empty() &&
           subscripts_.contains(variable);
  }

  void Set(const Variable* variable, const std::optional<Value>& value) {
    if (IsMerged(variable)) history_[variable].push_back(value);
    point_.values[variable] = value;
  }

  // An assertion on anything else may be what keeps the code in bounds.
  bool IsFromFloats(const ExprPtr& value) const {
    return Reads(value, from_floats_) ||
           Any(value, [](const Expr& part) { return IsFloat(part.type); });
  }

  void Step(const Stmt& stmt) {
    if (stmt.kind == Kind::kIf) return Branch(stmt);
    if (stmt.kind == Kind::kLoop) {
      const std::optional<Stmts> plain = WithPlainTest(stmt, program_);
      if (!plain) return Repeat(stmt);
      const Stmt* const root = root_;
      if (&stmt == root) root_ = Find(*plain, IsLoop);
      Append(*point_.out, Run(*plain));
      root_ = root;
      return;
    }
    if (stmt.kind == Kind::kExit && !point_.path.empty()) {
      if (trials_ == 0) evaluator_.Require(Integer(Type::kI32, 0), true);
      return;
    }
    // Only the exits that Branch defers keep their role.
    if (stmt.kind == Kind::kExit)
      return Emit(MakeStmt(Kind::kExit, stmt.location));
    if (stmt.kind == Kind::kAssign) {
      if (IsFromFloats(stmt.value)) from_floats_.insert(stmt.variable);
      std::optional<Value> value;
      if (!IsFloat(stmt.variable->type))
        value = evaluator_.Evaluate(stmt.value);
      Emit(
          Assign(stmt.variable, evaluator_.Rewrite(stmt.value), stmt.location));
      return Set(stmt.variable, value);
    }
    Stmt out = stmt;
    if (stmt.address) {
      Write(stmt, out);
    } else {
      EditOperands(out,
                   [&](const ExprPtr& e) { return evaluator_.Rewrite(e); });
    }
    if (stmt.kind == Kind::kDeclare && stmt.size) {
      Polynomial size = evaluator_.Exact(stmt.size).polynomial;
      evaluator_.DeclarePrivate(stmt.variable);
      region_.symbols.back().a = std::move(size);
    } else if (stmt.kind == Kind::kDeclare) {
      Set(stmt.variable, std::nullopt);
    }
    for (const Variable* result : stmt.results) Set(result, std::nullopt);
    Emit(std::move(out));
  }

  void Write(const Stmt& stmt, Stmt& out) {
    const bool is_store = stmt.kind == Kind::kStore;
    const Type type = is_store ? stmt.value->type : Type::kU8;
    const Value size = is_store ? Value{Polynomial::Constant(SizeOf(type))}
                                : evaluator_.Exact(stmt.size);
    if (!is_store) out.size = region_.ToExpr(size.polynomial);
    if (stmt.kind == Kind::kCopy) {
      std::tie(out.source_access, out.value) =
          evaluator_.AddAccess(stmt.value, size, type, false, stmt.location);
    } else {
      out.value = evaluator_.Rewrite(stmt.value);
    }
    std::tie(out.access, out.address) =
        evaluator_.AddAccess(stmt.address, size, type, true, stmt.location);
  }

  // Replaces a branch to an exit by checks, if it can.
  bool Check(const Stmt& stmt) {
    const bool truth = Exits(stmt.other);
    if (truth == Exits(stmt.body) ||
        (trials_ == 0 && !evaluator_.Require(stmt.value, truth))) {
      return false;
    }
    Append(*point_.out, Run(truth ? stmt.body : stmt.other));
    return true;
  }

  // Gives the conditions that are the same as the test, if there are any.
  std::vector<Polynomial> Enter(const Stmt& branch, const ExprPtr& rewritten,
                                bool truth) {
    if (evaluator_.IsInvariant(rewritten)) {
      point_.path.push_back(truth ? rewritten
                                  : Unary(Operator::kNot, rewritten));
    }
    const auto known = std::ssize(point_.conditions);
    if (!evaluator_.Assume(branch.value, truth)) return {};
    return {point_.conditions.begin() + known, point_.conditions.end()};
  }

  void Branch(const Stmt& stmt) {
    if (Check(stmt)) return;
    Stmt out = If(evaluator_.Rewrite(stmt.value), {});
    if (out.value->kind == Expr::Kind::kInteger) {
      return Append(*point_.out,
                    Run(out.value->integer != 0 ? stmt.body : stmt.other));
    }
    const bool is_deferred =
        defers_ && IsAssertion(stmt) && IsFromFloats(stmt.value);
    const auto run = [&](const Stmts& arm) {
      return is_deferred && Exits(arm) ? arm : Run(arm);
    };
    point_.is_certain &= !is_deferred;
    Point before = point_;
    Test test = {Enter(stmt, out.value, true)};
    out.body = run(stmt.body);
    auto then = std::move(point_.values);
    point_ = before;
    test.when_false = Enter(stmt, out.value, false);
    if (!test.when_true.empty() || !test.when_false.empty()) {
      out.loop = static_cast<int>(region_.tests.size());
      region_.tests.push_back(std::move(test));
    }
    out.other = run(stmt.other);
    Candidates merges;
    for (auto& [variable, value] : then) {
      const std::optional<Value>& other = point_.values[variable];
      if (value == other) continue;
      if (value && other && IsMerged(variable))
        merges[variable] = {value, other};
      value.reset();
    }
    for (const auto& [variable, value] : point_.values)
      then.try_emplace(variable);
    point_ = std::move(before);
    point_.values = std::move(then);
    const ExprPtr condition = out.value;
    Emit(std::move(out));
    for (const auto& [variable, values] : merges) {
      if (auto chosen = evaluator_.Choose(condition, *values[0], *values[1])) {
        point_.values[variable] = std::move(chosen);
      } else {
        evaluator_.Merge(variable, values);
      }
    }
  }

  void Forget(const VariableSet& variables) {
    for (const Variable* variable : variables) point_.values[variable].reset();
  }

  int AddLoop(const Stmt& stmt) {
    const int index = static_cast<int>(region_.loops.size());
    const int counter =
        evaluator_.AddSymbol({.kind = Symbol::Kind::kCounter,
                              .expr = Read(program_.AddTemporary(Type::kI64)),
                              .loops = {index},
                              .is_pure = true});
    region_.loops.push_back({.counter = counter,
                             .outer = point_.loops,
                             .breaks = Jumps(stmt.body, Kind::kBreak),
                             .is_real = trials_ == 0,
                             .location = stmt.location});
    return index;
  }

  // Runs one iteration on unknown values, and sees which come out shifted.
  std::vector<Induction> FindInductions(const Stmt& stmt, int loop,
                                        const VariableSet& assigned) {
    VariableSet candidates = Exposed(Only(stmt));
    std::erase_if(candidates, [&](const Variable* variable) {
      return IsFloat(variable->type) || !assigned.contains(variable);
    });
    const VariableSet in_body = Assigned(stmt.body);
    const bool body_matters = std::ranges::any_of(
        candidates, [&](const Variable* v) { return in_body.contains(v); });

    const Point before = point_;
    const int first_trial_symbol = static_cast<int>(region_.symbols.size());
    Forget(assigned);
    point_.loops.push_back(loop);
    point_.is_certain = false;
    std::map<const Variable*, Polynomial> starts;
    for (const Variable* variable : candidates) {
      starts[variable] = Polynomial::Of(
          evaluator_.AddSymbol({.expr = Read(variable), .loops = {loop}}));
      point_.values[variable] = Value{starts[variable]};
    }
    ++trials_;
    if (body_matters) Run(stmt.body);
    Run(stmt.other);
    --trials_;
    const auto ends = std::move(point_.values);
    point_ = before;

    std::vector<Induction> inductions;
    for (const Variable* variable : candidates) {
      const std::optional<Value>& end = ends.at(variable);
      if (!end || !end->obligations.empty()) continue;
      const Polynomial step = end->polynomial - starts[variable];
      const bool is_fixed =
          std::ranges::all_of(step.Symbols(), [&](int symbol) {
            return symbol < first_trial_symbol || region_.IsParameter(symbol);
          });
      if (!is_fixed) continue;
      Value first = evaluator_.Evaluate(Read(variable));
      first.is_exact &= end->is_exact;
      inductions.push_back({variable, std::move(first), step});
    }
    return inductions;
  }

  // Finds the loop's limits, and emits what they need ahead of the loop.
  bool Count(const Stmt& stmt, int loop, const VariableSet& assigned,
             const std::vector<Induction>& inductions) {
    const Point before = point_;
    const int counter = region_.loops[loop].counter;
    Stmts ahead;
    point_.out = &ahead;
    Forget(assigned);
    for (const Induction& induction : inductions) {
      point_.values[induction.variable] = induction.At(Polynomial::Of(counter));
    }
    std::vector<ExprPtr> tests;
    Conjuncts(stmt.value, tests);
    bool is_counted = true;
    for (const ExprPtr& test : tests) {
      const size_t emitted = ahead.size();
      is_counted = is_counted && AddLimit(*test, loop, evaluator_, region_) &&
                   (test == tests.front() || ahead.size() == emitted);
      point_.is_certain = false;
    }
    point_ = before;
    for (const Variable* variable : Mentioned(ahead)) {
      is_counted &=
          !assigned.contains(variable) && region_.SymbolOf(variable) != counter;
    }
    for (const int access : AccessesIn(ahead)) {
      is_counted &= !evaluator_.IsPinned(region_.accesses[access]);
    }
    if (is_counted) {
      Append(*point_.out, std::move(ahead));
    } else {
      region_.loops[loop].limits.clear();
      region_.loops[loop].obligations.clear();
    }
    return is_counted;
  }

  bool ShouldUnroll(const Stmt& stmt, int loop) const {
    const auto count = region_.ConstantCount(loop);
    const Loop& info = region_.loops[loop];
    if (!count || *count > kMaxUnrolledCount || info.outer.empty() ||
        info.breaks || !info.obligations.empty() || Any(stmt.body, IsLoop) ||
        Find(stmt.body, [](const Stmt& s) { return s.size != nullptr; })) {
      return false;
    }
    // Under a ragged loop no lanes go across iterations, so this one has them.
    if (!std::ranges::all_of(
            region_.loops[info.outer.back()].limits,
            [&](auto& limit) { return region_.IsPure(limit); }))
      return false;
    return std::ranges::any_of(
        region_.symbols,
        [&, used = Mentioned(stmt.body)](const Symbol& symbol) {
          return symbol.kind == Symbol::Kind::kPrivate && symbol.bytes > 0 &&
                 symbol.bytes <= 8 * kMaxUnrolledCount &&
                 used.contains(symbol.object);
        });
  }

  void Repeat(const Stmt& stmt) {
    const VariableSet assigned = Assigned(Only(stmt));
    const int loop = AddLoop(stmt);
    std::vector<Induction> inductions;
    if (stmt.tests_first && stmt.head.empty()) {
      inductions = FindInductions(stmt, loop, assigned);
    }
    std::map<const Variable*, size_t, ById> starts;
    for (const Variable* variable : assigned) {
      if (!IsMerged(variable)) continue;
      starts[variable] = history_[variable].size();
      history_[variable].push_back(point_.values[variable]);
    }
    Repeat(stmt, loop, assigned, inductions);
    for (const auto& [variable, start] : starts) {
      if (point_.values[variable]) continue;
      const auto& all = history_[variable];
      std::vector values(all.begin() + start, all.end());
      if (const auto end = SearchEnd(stmt, variable, assigned, inductions))
        values = {values.front(), end};
      evaluator_.Merge(variable, values);
    }
  }

  // The last value that the counter of a search may take, in a loop such as
  // `while (k < n && p[k] < u) k++`, or `while (k > 0 && p[k - 1] > u) k--`.
  // With `is_inside`, the last that passes the first test.
  std::optional<Value> SearchEnd(const Stmt& stmt, const Variable* variable,
                                 const VariableSet& assigned,
                                 const std::vector<Induction>& inductions,
                                 bool is_inside = false) {
    const auto found =
        std::ranges::find(inductions, variable, &Induction::variable);
    std::vector<ExprPtr> tests;
    Conjuncts(stmt.value, tests);
    const Expr& test = *tests.front();
    // Nothing wraps on the way down to -1.
    const bool passes_zero = test.op == Operator::kGreaterEqual &&
                             IsSigned(variable->type) &&
                             IsInteger(test.args[1], 0);
    const int64_t step = test.op == Operator::kLess ? 1 : -1;
    if (found == inductions.end() ||
        found->step != Polynomial::Constant(step) ||
        (Jumps(stmt.body, Kind::kBreak) &&
         Assigned(stmt.body).contains(variable)) ||
        (step < 0 && test.op != Operator::kGreater && !passes_zero) ||
        test.args[0]->variable != variable || Reads(test.args[1], assigned)) {
      return std::nullopt;
    }
    Value end = evaluator_.Exact(test.args[1]);
    end.polynomial =
        end.polynomial + ((passes_zero ? -1 : 0) - (is_inside ? step : 0));
    return region_.IsInvariant(end.polynomial) ? std::optional(end)
                                               : std::nullopt;
  }

  void Repeat(const Stmt& stmt, int loop, const VariableSet& assigned,
              const std::vector<Induction>& inductions) {
    if (inductions.empty() || !Count(stmt, loop, assigned, inductions)) {
      return RepeatAsWritten(stmt, loop, assigned, inductions);
    }
    if (ShouldUnroll(stmt, loop)) {
      for (int64_t i = 0; i < region_.ConstantCount(loop); ++i) {
        Append(*point_.out, Run(stmt.body));
        Append(*point_.out, Run(stmt.other));
      }
      return;
    }
    RepeatCounted(stmt, loop, assigned, inductions);
  }

  void RepeatAsWritten(const Stmt& stmt, int loop, const VariableSet& assigned,
                       const std::vector<Induction>& inductions) {
    Candidates searches;
    for (const Variable* variable : assigned) {
      if (!IsMerged(variable)) continue;
      if (const auto end =
              SearchEnd(stmt, variable, assigned, inductions, true))
        searches[variable] = {point_.values[variable], end};
    }
    Forget(assigned);
    const Point before = point_;
    point_.loops.push_back(loop);
    point_.is_certain = false;
    Stmt out = MakeStmt(Kind::kLoop, stmt.location);
    out.loop = loop;
    out.tests_first = stmt.tests_first;
    point_.out = &out.head;
    for (const auto& [variable, values] : searches)
      evaluator_.Merge(variable, values);
    const Point inside = point_;
    Append(out.head, Run(stmt.head));
    out.value = evaluator_.Rewrite(stmt.value);
    point_ = inside;
    out.body = Run(stmt.body);
    Append(out.body, Run(stmt.other));
    point_ = before;
    Emit(std::move(out));
  }

  void RepeatCounted(const Stmt& stmt, int loop, const VariableSet& assigned,
                     const std::vector<Induction>& inductions) {
    const int counter = region_.loops[loop].counter;
    Stmt out = MakeStmt(Kind::kFor, stmt.location);
    out.loop = loop;
    out.variable = region_.symbols[counter].expr->variable;
    out.value = CountExpr(region_.loops[loop], region_);
    SplitMinima(region_.loops[loop], region_);
    const bool breaks = region_.loops[loop].breaks;

    Forget(assigned);
    const Point before = point_;
    point_.loops.push_back(loop);
    point_.is_certain &= !breaks && !Jumps(stmt.body, Kind::kReturn);
    std::ranges::copy(region_.loops[loop].limits,
                      std::back_inserter(point_.needs));
    for (const Induction& induction : inductions) {
      const Value value = induction.At(Polynomial::Of(counter));
      point_.values[induction.variable] = value;
      out.body.push_back(Assign(
          induction.variable,
          Cast(induction.variable->type, region_.ToExpr(value.polynomial))));
      Obligations& obligations = region_.loops[loop].obligations;
      obligations.insert(value.obligations.begin(), value.obligations.end());
      point_.values[induction.variable]->obligations.clear();
      if (Reads(stmt.value, {induction.variable})) {
        region_.loops[loop].name = induction.variable->name;
        region_.symbols[counter].name = induction.variable->name;
      }
    }
    Append(out.body, Run(stmt.body));
    Append(out.body, Run(stmt.other));
    const auto last = std::move(point_.values);
    point_ = before;
    const ExprPtr count = out.value;
    Emit(std::move(out));
    if (breaks) return;

    if (&stmt == root_) {
      for (const auto& [variable, value] : last) {
        if (value && region_.IsInvariant(value->polynomial)) {
          point_.values[variable] = value;
        }
      }
    }
    const ExprPtr zero = Integer(Type::kI64, 0);
    const Polynomial trips =
        count->kind == Expr::Kind::kInteger
            ? Polynomial::Constant(std::max<int64_t>(count->integer, 0))
            : evaluator_
                  .Atom(Select(Binary(Operator::kGreater, count, zero), count,
                               zero))
                  .polynomial;
    for (const Induction& induction : inductions) {
      Value value = induction.At(trips);
      if (value.polynomial.IsTractable())
        point_.values[induction.variable] = value;
    }
  }

  const Stmt* root_;
  const VariableSet subscripts_;
  const bool defers_;
  Program& program_;
  Region& region_;
  Evaluator evaluator_;
  Point& point_;
  VariableSet from_floats_;
  std::vector<Polynomial> float_starts_;
  // Each value that a subscript's variable has been given.
  Candidates history_;
  int trials_ = 0;
};

}  // namespace

absl::StatusOr<Region> Normalize(StmtSpan stmts, const VariableSet& live_after,
                                 const GuardedEntry* guard, Program& program) {
  const bool defers = guard != nullptr && guard->defers;
  // Which loads are invariant depends on which bases are written, and that
  // depends on which loads are invariant.
  Writes written;
  std::set<std::string> sizes;
  for (int round = 0; round < kMaxRounds; ++round) {
    Region region;
    Normalizer normalizer(program, region, written, stmts, defers);
    if (guard != nullptr) normalizer.Assume(guard->starts, sizes);
    region.body = normalizer.Run(stmts);
    if (normalizer.evaluator().IsOverBudget()) break;
    if (guard != nullptr && sizes.empty()) {
      sizes = normalizer.evaluator().ExpectedSizes();
      // Keys are made of other parameters' keys, so `written` starts anew.
      if (!sizes.empty()) {
        written.clear();
        round = -1;
        continue;
      }
    }
    Writes found = written;
    for (const int index : AccessesIn(region.body)) {
      const Access& access = region.accesses[index];
      if (!access.writes) continue;
      region.written_bases.insert(access.base);
      found[normalizer.evaluator().KeyOfBase(access.base)].emplace(access);
    }
    if (found == written) {
      for (Access& access : region.accesses) {
        access.is_memory_invariant =
            !access.writes &&
            (!normalizer.evaluator().IsPinned(access) ||
             (access.base >= 0 && !region.IsWritten(access.base)));
      }
      if (defers && Any(region.body, IsAssertion) &&
          !DeferAssertions(region, program)) {
        const GuardedEntry checked = {guard->starts, /*defers=*/false};
        return Normalize(stmts, live_after, &checked, program);
      }
      if (const Stmt* exit = Find(region.body, [](const Stmt& stmt) {
            return stmt.kind == Kind::kExit;
          })) {
        return absl::AbortedError(
            absl::StrCat("line ", exit->location.line,
                         " may end the program, on a condition that cannot be "
                         "tested beforehand"));
      }
      normalizer.Finish(live_after);
      return region;
    }
    written = std::move(found);
  }
  return absl::ResourceExhaustedError("it is too large to analyse");
}

}  // namespace sluice::analyzer
