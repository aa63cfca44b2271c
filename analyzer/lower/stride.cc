#include "analyzer/lower/stride.h"

#include <set>
#include <string>

#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

// Gives the sum's constant, and adds its other terms' keys.
uint64_t SplitSum(const ExprPtr& sum, std::multiset<std::string>& terms) {
  if (sum->kind == Expr::Kind::kInteger) return sum->integer;
  if (sum->kind == Expr::Kind::kField)
    return SplitSum(sum->args[0], terms) + sum->integer;
  if (sum->op == Operator::kAdd)
    return SplitSum(sum->args[0], terms) + SplitSum(sum->args[1], terms);
  terms.insert(KeyOf(sum));
  return 0;
}

}  // namespace

std::optional<int64_t> DistanceBetween(const ExprPtr& from, const ExprPtr& to) {
  std::multiset<std::string> added;
  std::multiset<std::string> taken;
  const uint64_t distance = SplitSum(to, added) - SplitSum(from, taken);
  if (added != taken) return std::nullopt;
  return static_cast<int64_t>(distance);
}

ExprPtr SlopeOf(const ExprPtr& expr, const Variable* counter) {
  if (!Reads(expr, {counter})) return Index(0);
  if (expr->variable == counter) return Index(1);
  if (expr->kind != Expr::Kind::kBinary || SizeOf(expr->type) != 8 ||
      IsFloat(expr->type))
    return nullptr;
  const auto& sides = expr->args;
  const ExprPtr left = SlopeOf(sides[0], counter);
  const ExprPtr right = SlopeOf(sides[1], counter);
  if (!left || !right) return nullptr;
  if (expr->op == Operator::kAdd) return left + right;
  if (expr->op == Operator::kSubtract) return left - right;
  if (expr->op != Operator::kMultiply) return nullptr;
  if (IsInteger(right, 0)) return left * Cast(Type::kI64, sides[1]);
  return IsInteger(left, 0) ? right * Cast(Type::kI64, sides[0]) : nullptr;
}

std::optional<int64_t> StrideOf(const ExprPtr& expr, const Variable* counter,
                                const VariableSet& varying) {
  if (!Reads(expr, varying)) return 0;
  if (expr->variable == counter) return 1;
  if (expr->args.empty() || SizeOf(expr->type) != 8 || IsFloat(expr->type))
    return std::nullopt;
  const auto first = StrideOf(expr->args[0], counter, varying);
  if (!first) return std::nullopt;
  if (expr->kind == Expr::Kind::kField || expr->kind == Expr::Kind::kCast)
    return first;
  // Addresses wrap.
  const auto fold = [](Operator op, int64_t a, int64_t b) {
    return Binary(op, Integer(Type::kI64, a), Integer(Type::kI64, b))->integer;
  };
  if (expr->kind == Expr::Kind::kElement)
    return fold(Operator::kMultiply, *first, SizeOf(expr->variable->type));
  if (expr->kind != Expr::Kind::kBinary) return std::nullopt;
  const auto second = StrideOf(expr->args[1], counter, varying);
  if (!second) return std::nullopt;
  if (expr->op == Operator::kAdd || expr->op == Operator::kSubtract)
    return fold(expr->op, *first, *second);
  for (const int side : {0, 1}) {
    const Expr& factor = *expr->args[side];
    if (expr->op == Operator::kMultiply && factor.kind == Expr::Kind::kInteger)
      return fold(expr->op, factor.integer, side == 0 ? *second : *first);
  }
  return std::nullopt;
}

}  // namespace sluice::analyzer
