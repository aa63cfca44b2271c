#include "analyzer/lower/narrow.h"

#include <algorithm>
#include <cmath>

#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

// Doubles hold all that matters here exactly, and cannot overflow.
struct Interval {
  double least = 0;
  double most = 0;

  bool IsIn(const Interval& other) const {
    return least >= other.least && most <= other.most;
  }
};

Interval IntervalOf(Type type) {
  return {static_cast<double>(MinOf(type)),
          type == Type::kU64 ? 0x1p64 : static_cast<double>(MaxOf(type))};
}

bool IsShiftByConstant(const Expr& expr, Operator op, Type within) {
  return expr.op == op && expr.args[1]->kind == Expr::Kind::kInteger &&
         expr.args[1]->integer >= 0 &&
         expr.args[1]->integer < int64_t{8} * SizeOf(within);
}

// Whether it shifts right or divides, by a constant that `within` allows.
bool ScalesDown(const Expr& expr, Type within) {
  return IsShiftByConstant(expr, Operator::kShiftRight, within) ||
         (expr.op == Operator::kDivide &&
          expr.args[1]->kind == Expr::Kind::kInteger &&
          expr.args[1]->integer > 0 && expr.args[1]->integer <= MaxOf(within));
}

Interval IntervalOf(const ExprPtr& expr);

// As if nothing wrapped.
Interval ExactInterval(const Expr& expr) {
  const Interval any = IntervalOf(expr.type);
  if (expr.kind == Expr::Kind::kInteger) {
    const auto value = static_cast<double>(expr.integer);
    return {value, value};
  }
  if (expr.args.empty() || expr.kind == Expr::Kind::kLoad ||
      IsFloat(expr.args[0]->type))
    return any;
  const Interval a = IntervalOf(expr.args[0]);
  if (expr.kind == Expr::Kind::kCast) return a;
  if (Calls(expr, "abs")) return {0, std::max(-a.least, a.most)};
  if (IsShiftByConstant(expr, Operator::kShiftRight, expr.type)) {
    const int bits = -static_cast<int>(expr.args[1]->integer);
    return {std::floor(std::ldexp(a.least, bits)),
            std::floor(std::ldexp(a.most, bits))};
  }
  if (expr.kind != Expr::Kind::kBinary) return any;
  const Interval b = IntervalOf(expr.args[1]);
  if (expr.op == Operator::kAdd) return {a.least + b.least, a.most + b.most};
  if (expr.op == Operator::kSubtract)
    return {a.least - b.most, a.most - b.least};
  if (expr.op == Operator::kBitAnd && b.least >= 0) return {0, b.most};
  if (expr.op != Operator::kMultiply) return any;
  const auto [least, most] = std::minmax(
      {a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
  return {least, most};
}

Interval IntervalOf(const ExprPtr& expr) {
  const Interval any = IntervalOf(expr->type);
  if (SizeOf(expr->type) == 8) return any;
  const Interval exact = ExactInterval(*expr);
  return exact.IsIn(any) ? exact : any;
}

}  // namespace

bool Fits(const ExprPtr& expr, Type type) {
  return !IsFloat(expr->type) && IntervalOf(expr).IsIn(IntervalOf(type));
}

ExprPtr Narrow(const ExprPtr& expr, Type type,
               const std::function<bool(const ExprPtr&)>& is_wanted) {
  if (IsFloat(expr->type) || SizeOf(expr->type) <= SizeOf(type) ||
      !is_wanted(expr))
    return Cast(type, expr);
  const auto arg = [&](size_t i) {
    return Narrow(expr->args[i], type, is_wanted);
  };
  const Operator op = expr->op;
  if (expr->kind == Expr::Kind::kCast && !IsFloat(expr->args[0]->type))
    return arg(0);
  // The low bits of these depend only on their operands' low bits.
  if (op == Operator::kNegate || op == Operator::kComplement)
    return Unary(op, arg(0));
  if ((op >= Operator::kAdd && op <= Operator::kMultiply) ||
      (op >= Operator::kBitAnd && op <= Operator::kBitXor) ||
      IsShiftByConstant(*expr, Operator::kShiftLeft, type) ||
      (ScalesDown(*expr, type) && Fits(expr->args[0], type)))
    return Binary(op, arg(0), arg(1));
  if (SizeOf(type) == 1 && SizeOf(expr->type) > 2 &&
      ScalesDown(*expr, Type::kI16) && Fits(expr->args[0], Type::kI16))
    return Cast(type, Narrow(expr, Type::kI16, is_wanted));
  if (expr->kind == Expr::Kind::kSelect)
    return Select(expr->args[0], arg(1), arg(2));
  if (Calls(*expr, "abs") && IsSigned(type) && Fits(expr->args[0], type)) {
    return WithArgs(
        {.kind = expr->kind, .type = type, .function = expr->function},
        {arg(0)});
  }
  return Cast(type, expr);
}

}  // namespace sluice::analyzer
