#include "analyzer/analysis/loop_bounds.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/ir/build.h"

namespace sluice::analyzer {

namespace {

// Adding a step to this cannot overflow.
constexpr int64_t kLongestRun = int64_t{1} << 60;

// For a step that is known only at run time. Such a loop counts its steps, and
// this gives their number, which is right only if its obligations hold.
Polynomial CountSteps(const Polynomial& limit, const Polynomial& step,
                      Loop& loop, Evaluator& evaluator, const Region& region) {
  Oblige(region, step, 1, MaxOf(Type::kI32), loop.obligations);
  Oblige(region, limit, -kLongestRun, kLongestRun, loop.obligations);
  return evaluator.Atom(region.ToExpr(limit + step + -1) / region.ToExpr(step))
      .polynomial;
}

// Has each break of a loop's body clear `goes_on` first.
void NoteBreaks(Stmts& stmts, const Variable* goes_on) {
  for (auto at = stmts.begin(); at != stmts.end(); ++at) {
    if (at->kind == Kind::kBreak) {
      stmts.insert(at, Assign(goes_on, Integer(Type::kI32, 0)));
      return;
    }
    if (at->kind != Kind::kIf) continue;
    NoteBreaks(at->body, goes_on);
    NoteBreaks(at->other, goes_on);
  }
}

}  // namespace

std::optional<Stmts> WithPlainTest(const Stmt& loop, Program& program) {
  if (!loop.tests_first || loop.head.empty()) return std::nullopt;
  std::map<const Variable*, ExprPtr> values;
  const Replacer on_entry = [&](const Expr& part) {
    return values.contains(part.variable) ? values.at(part.variable) : nullptr;
  };
  for (const Stmt& stmt : loop.head) {
    if (stmt.kind != Kind::kAssign || Any(stmt.value, [](const Expr& part) {
          return part.kind == Expr::Kind::kLoad || IsFloat(part.type);
        })) {
      return std::nullopt;
    }
    ExprPtr value = Replace(stmt.value, on_entry);
    values[stmt.variable] = std::move(value);
  }
  Stmt plain = loop;
  plain.value = Replace(loop.value, on_entry);
  if (!IsComparison(plain.value->op) && plain.value->op != Operator::kAnd) {
    plain.value =
        Binary(Operator::kNotEqual, plain.value, Zero(plain.value->type));
  }
  plain.body = std::exchange(plain.head, {});
  Append(plain.body, loop.body);
  if (!Jumps(loop.body, Kind::kBreak)) {
    Stmts out = {std::move(plain)};
    Append(out, loop.head);
    return out;
  }
  const Variable* goes_on = program.AddTemporary(Type::kI32);
  NoteBreaks(plain.body, goes_on);
  return Stmts{Assign(goes_on, Integer(Type::kI32, 1)), std::move(plain),
               If(Read(goes_on), loop.head)};
}

void Conjuncts(const ExprPtr& condition, std::vector<ExprPtr>& out) {
  if (condition->op != Operator::kAnd) return out.push_back(condition);
  for (const ExprPtr& part : condition->args) Conjuncts(part, out);
}

bool AddLimit(const Expr& test, int index, Evaluator& evaluator,
              Region& region) {
  if (test.kind != Expr::Kind::kBinary || !IsComparison(test.op) ||
      test.op == Operator::kEqual || IsFloat(test.args[0]->type)) {
    return false;
  }
  const Value left = evaluator.Exact(test.args[0]);
  const Value right = evaluator.Exact(test.args[1]);
  Loop& loop = region.loops[index];
  Polynomial room = right.polynomial - left.polynomial;
  int64_t slope = room.CoefficientOf({loop.counter});
  if (test.op == Operator::kGreater || test.op == Operator::kGreaterEqual ||
      (test.op == Operator::kNotEqual && slope > 0)) {
    room = room * -1;
    slope = -slope;
  }
  if (test.op == Operator::kLessEqual || test.op == Operator::kGreaterEqual) {
    room = room + 1;
  }
  Polynomial limit = room - Polynomial::Of(loop.counter) * slope;
  const Polynomial step = room.Slope(loop.counter).value_or(Polynomial()) * -1;
  const Polynomial start = room.Substitute(loop.counter, {});
  if (!step.AsConstant() && test.op != Operator::kNotEqual &&
      region.IsInvariant(step) && region.IsInvariant(start) &&
      room.IsTractable() && (start + step).IsTractable()) {
    limit = CountSteps(start, step, loop, evaluator, region);
    slope = -1;
  }
  if (slope >= 0 || region.Varies(limit, index) || !limit.IsTractable() ||
      (!loop.limits.empty() && loop.step != -slope)) {
    return false;
  }
  if (test.op == Operator::kNotEqual) {
    // The loop ends only if it lands on its bound.
    if (std::ranges::any_of(limit.terms(), [&](const auto& term) {
          return term.second % slope != 0;
        })) {
      if (!region.IsMemoryInvariant(limit)) return false;
      const Value rest =
          evaluator.Remainder({limit}, {Polynomial::Constant(-slope)});
      Oblige(region, rest.polynomial, 0, 0, loop.obligations);
    }
    Oblige(region, limit, 0, MaxOf(Type::kI64), loop.obligations);
  }
  loop.step = -slope;
  loop.limits.push_back(limit);
  // The test runs before the first iteration and after each one.
  for (const Value* side : {&left, &right}) {
    for (const Obligation& o : side->obligations) {
      for (const Polynomial& at :
           {Polynomial(), Polynomial::Of(loop.counter) + 1}) {
        Oblige(region, o.value.Substitute(loop.counter, at), o.least, o.most,
               loop.obligations);
      }
    }
  }
  return true;
}

ExprPtr CountExpr(const Loop& loop, const Region& region) {
  ExprPtr least;
  for (const Polynomial& limit : loop.limits) {
    const ExprPtr next = region.ToExpr(limit + (loop.step - 1));
    least = least ? Select(Less(next, least), next, least) : next;
  }
  return least / Index(loop.step);
}

void SplitMinima(Loop& loop, const Region& region) {
  for (size_t i = 0; i < loop.limits.size(); ++i) {
    const Polynomial limit = loop.limits[i];
    for (const int index : limit.Symbols()) {
      const Symbol& symbol = region.symbols[index];
      if (symbol.kind == Symbol::Kind::kMinimum && loop.limits.size() < 8 &&
          limit.Slope(index) == Polynomial::Constant(1)) {
        loop.limits.push_back(limit.Substitute(index, symbol.a));
        loop.limits.push_back(limit.Substitute(index, symbol.b));
      }
    }
  }
}

}  // namespace sluice::analyzer
