#include "analyzer/transform/inexact.h"

#include <algorithm>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

const MathFunction* Fused(Type type) {
  static const MathFunction for_floats = {"fmaf"};
  static const MathFunction for_doubles = {"fma"};
  return type == Type::kF32 ? &for_floats : &for_doubles;
}

// `changing` has the variables that each of the loops around it assigns, but
// for the counters of the loops inside, whose values come round again.
ExprPtr Loosened(const ExprPtr& expr,
                 const std::vector<VariableSet>& changing) {
  // Addresses stay as the analysis knows them.
  if (expr->args.empty() || expr->kind == Expr::Kind::kLoad) return expr;
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(Loosened(arg, changing));
  const Operator op = expr->op;
  if (!IsFloat(expr->type)) return WithArgs(*expr, std::move(args));
  if (op == Operator::kDivide &&
      std::ranges::any_of(changing, [&](const VariableSet& loop) {
        return Reads(args[0], loop) && !Reads(args[1], loop);
      })) {
    return Binary(Operator::kMultiply, args[0],
                  Binary(op, Real(expr->type, 1), args[1]));
  }
  if (IsExtreme(*expr)) {
    const bool is_most = Calls(*expr, "fmax");
    return Select(Binary(is_most ? Operator::kGreater : Operator::kLess,
                         args[1], args[0]),
                  args[1], args[0]);
  }
  if (op == Operator::kAdd || op == Operator::kSubtract) {
    for (const int side : {1, 0}) {
      if (args[side]->op != Operator::kMultiply) continue;
      Expr fused = {
          .kind = Expr::Kind::kMath,
          .type = expr->type,
          .function = Fused(expr->type),
          .args = {args[side]->args[0], args[side]->args[1], args[1 - side]}};
      ExprPtr& negated = fused.args[side == 1 ? 0 : 2];
      if (op == Operator::kSubtract)
        negated = Unary(Operator::kNegate, negated);
      return Share(std::move(fused));
    }
  }
  return WithArgs(*expr, std::move(args));
}

void Loosen(Stmts& stmts, std::vector<VariableSet>& changing) {
  for (Stmt& stmt : stmts) {
    if (stmt.kind == Stmt::Kind::kAssign || stmt.kind == Stmt::Kind::kStore)
      stmt.value = Loosened(stmt.value, changing);
    if (IsLoop(stmt)) {
      VariableSet& assigned = changing.emplace_back(Assigned(Only(stmt)));
      Visit(stmt.body, [&](const Stmt& inner) {
        if (inner.kind == Stmt::Kind::kFor) assigned.erase(inner.variable);
      });
    }
    Loosen(stmt.body, changing);
    Loosen(stmt.other, changing);
    if (IsLoop(stmt)) changing.pop_back();
  }
}

// Whether the value is the variable plus things that do not depend on it.
bool AddsTo(const ExprPtr& value, const Variable* sum) {
  if (value->variable == sum) return true;
  const auto& args = value->args;
  if (IsFused(*value))
    return !Reads(args[0], {sum}) && !Reads(args[1], {sum}) &&
           AddsTo(args[2], sum);
  if (value->op == Operator::kAdd && !Reads(args[0], {sum}))
    return AddsTo(args[1], sum);
  return (value->op == Operator::kAdd || value->op == Operator::kSubtract) &&
         !Reads(args[1], {sum}) && AddsTo(args[0], sum);
}

}  // namespace

void Loosen(Stmts& stmts) {
  std::vector<VariableSet> changing;
  Loosen(stmts, changing);
}

bool IsFused(const Expr& expr) { return expr.function == Fused(expr.type); }

VariableSet PartialSums(const Stmt& loop, Dependences& dependences) {
  const Region& region = dependences.region();
  if (loop.kind != Stmt::Kind::kFor || Any(loop.body, IsLoop) ||
      !Streams(region, loop.body, loop.loop)) {
    return {};
  }
  VariableSet sums = SharedVariables(loop, dependences);
  const bool only_adds = std::ranges::all_of(sums, [&](const Variable* sum) {
    return IsFloat(sum->type) && !Any(loop.body, [&](const Stmt& stmt) {
             return stmt.variable == sum
                        ? !stmt.value || !AddsTo(stmt.value, sum)
                        : Reads(stmt, {sum});
           });
  });
  if (!only_adds ||
      !IsFreeInMemory(loop, loop, region.loops[loop.loop].outer, dependences))
    sums.clear();
  return sums;
}

}  // namespace sluice::analyzer
