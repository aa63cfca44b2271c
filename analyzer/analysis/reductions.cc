#include "analyzer/analysis/reductions.h"

#include <cmath>
#include <set>

namespace sluice::analyzer {
namespace {

// Adds the operators that stand between the value and the variable in it.
// Integers wrap, so it may be widened on the way but never narrowed.
void AddOperators(const ExprPtr& value, const Variable* variable,
                  std::set<Operator>& found) {
  if (value->variable == variable) return;
  const Operator op =
      value->op == Operator::kSubtract ? Operator::kAdd : value->op;
  const bool is_wide = !IsFloat(value->type) && value->type != Type::kPointer &&
                       SizeOf(value->type) >= SizeOf(variable->type);
  if (is_wide && value->kind == Expr::Kind::kCast)
    return AddOperators(value->args[0], variable, found);
  const bool combines = op == Operator::kAdd || op == Operator::kMultiply ||
                        (op >= Operator::kBitAnd && op <= Operator::kBitXor);
  if (is_wide && combines) {
    const bool is_left = Reads(value->args[0], {variable});
    if (is_left != Reads(value->args[1], {variable}) &&
        (is_left || value->op != Operator::kSubtract)) {
      found.insert(op);
      return AddOperators(value->args[is_left ? 0 : 1], variable, found);
    }
  }
  found.insert(Operator::kNone);
}

// For `variable = term` where `test` is `truth`.
Operator Extreme(const Expr& test, bool truth, const ExprPtr& term,
                 const Variable* variable) {
  if (test.op < Operator::kLess || test.op > Operator::kGreaterEqual ||
      Reads(term, {variable})) {
    return Operator::kNone;
  }
  const bool is_left = test.args[1]->variable == variable;
  const bool is_strict =
      test.op == Operator::kLess || test.op == Operator::kGreater;
  if (test.args[is_left ? 1 : 0]->variable != variable ||
      KeyOf(test.args[is_left ? 0 : 1]) != KeyOf(term) ||
      (IsFloat(variable->type) && !(is_strict && truth))) {
    return Operator::kNone;
  }
  const bool is_above = (test.op >= Operator::kGreater) == is_left;
  return is_above == truth ? Operator::kGreater : Operator::kLess;
}

void AddOperators(StmtSpan stmts, const Variable* variable,
                  std::set<Operator>& found) {
  const auto sets = [&](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kAssign && stmt.variable == variable;
  };
  for (const Stmt& stmt : stmts) {
    const ExprPtr& value = stmt.value;
    if (sets(stmt) && value->kind == Expr::Kind::kSelect) {
      const bool truth = value->args[2]->variable == variable;
      found.insert(value->args[truth ? 2 : 1]->variable == variable
                       ? Extreme(*value->args[0], truth,
                                 value->args[truth ? 1 : 2], variable)
                       : Operator::kNone);
    } else if (sets(stmt)) {
      AddOperators(value, variable, found);
    } else if (stmt.kind == Stmt::Kind::kIf && Reads(value, {variable}) &&
               stmt.other.empty() && stmt.body.size() == 1 &&
               sets(stmt.body[0])) {
      found.insert(Extreme(*value, true, stmt.body[0].value, variable));
    } else {
      if (stmt.variable == variable || Reads(stmt, {variable}))
        found.insert(Operator::kNone);
      for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
        AddOperators(*part, variable, found);
    }
  }
}

}  // namespace

std::optional<Operator> FindReduction(StmtSpan stmts,
                                      const Variable* variable) {
  std::set<Operator> found;
  AddOperators(stmts, variable, found);
  if (found.size() != 1 || found.contains(Operator::kNone) ||
      variable->type == Type::kPointer) {
    return std::nullopt;
  }
  return *found.begin();
}

ExprPtr Identity(Operator op, Type type) {
  if (IsFloat(type) && IsComparison(op))
    return Real(type, op == Operator::kLess ? HUGE_VAL : -HUGE_VAL);
  if (op == Operator::kGreater) return Integer(type, MinOf(type));
  if (op == Operator::kLess && IsSigned(type))
    return Integer(type, MaxOf(type));
  if (op == Operator::kLess || op == Operator::kBitAnd)
    return Integer(type, -1);
  return op == Operator::kMultiply ? Integer(type, 1) : Zero(type);
}

}  // namespace sluice::analyzer
