#include "analyzer/ir/expr.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

Expr Node(Expr::Kind kind, Type type, std::vector<ExprPtr> args = {}) {
  Expr expr;
  expr.kind = kind;
  expr.type = type;
  if (!args.empty()) expr.lanes = args.back()->lanes;
  expr.args = std::move(args);
  return expr;
}

std::optional<uint64_t> Fold(Operator op, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (op == Operator::kAdd) return x + y;
  if (op == Operator::kSubtract) return x - y;
  if (op == Operator::kMultiply) return x * y;
  // Signed and unsigned types agree on the rest only for these operands.
  if (a < 0 || b < 0) return std::nullopt;
  if (op == Operator::kDivide && b != 0) return x / y;
  if (op == Operator::kRemainder && b != 0) return x % y;
  if (op == Operator::kShiftLeft && b < 32) return x << y;
  return std::nullopt;
}

void AppendKey(const Expr& expr, std::string& key) {
  absl::StrAppend(&key, "(", static_cast<int>(expr.kind), " ",
                  static_cast<int>(expr.type), " ", static_cast<int>(expr.op),
                  " ", expr.integer, " ", std::bit_cast<uint64_t>(expr.real));
  if (expr.variable != nullptr) absl::StrAppend(&key, "v", expr.variable->id);
  if (expr.function != nullptr) key += expr.function->name;
  if (expr.bytes != 0) absl::StrAppend(&key, "b", expr.bytes);
  if (expr.kind > Expr::Kind::kMath) key += expr.name;
  if (expr.lanes > 1) absl::StrAppend(&key, "x", expr.lanes);
  for (const ExprPtr& arg : expr.args) AppendKey(*arg, key);
  key += ')';
}

}  // namespace

int SizeOf(Type type) {
  // In the order of Type.
  constexpr std::array kSizes = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8};
  return kSizes.at(static_cast<size_t>(type));
}

bool IsFloat(Type type) { return type == Type::kF32 || type == Type::kF64; }

bool IsSigned(Type type) {
  return type == Type::kI8 || type == Type::kI16 || type == Type::kI32 ||
         type == Type::kI64;
}

int64_t MinOf(Type type) { return IsSigned(type) ? -MaxOf(type) - 1 : 0; }

int64_t MaxOf(Type type) {
  if (SizeOf(type) == 8) return std::numeric_limits<int64_t>::max();
  return (int64_t{1} << (8 * SizeOf(type) - (IsSigned(type) ? 1 : 0))) - 1;
}

Type SignedOfSize(int bytes) {
  if (bytes <= 2) return bytes == 1 ? Type::kI8 : Type::kI16;
  return bytes == 4 ? Type::kI32 : Type::kI64;
}

bool IsComparison(Operator op) {
  return op >= Operator::kLess && op <= Operator::kNotEqual;
}

ExprPtr Integer(Type type, int64_t value) {
  Expr expr = Node(Expr::Kind::kInteger, type);
  const int spare = 64 - 8 * SizeOf(type);
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  expr.integer = IsSigned(type) ? static_cast<int64_t>(high) >> spare
                                : static_cast<int64_t>(high >> spare);
  return Share(std::move(expr));
}

ExprPtr Real(Type type, double value) {
  Expr expr = Node(Expr::Kind::kReal, type);
  expr.real = value;
  return Share(std::move(expr));
}

ExprPtr Zero(Type type) {
  return IsFloat(type) ? Real(type, 0) : Integer(type, 0);
}

ExprPtr Read(const Variable* variable) {
  Expr expr = Node(Expr::Kind::kVariable, variable->type);
  expr.variable = variable;
  expr.lanes = variable->lanes;
  return Share(std::move(expr));
}

ExprPtr AddressOf(const Variable* object) {
  Expr expr = Node(Expr::Kind::kAddress, Type::kPointer);
  expr.variable = object;
  return Share(std::move(expr));
}

ExprPtr Field(ExprPtr base, int64_t offset, std::string name, int64_t bytes,
              std::optional<int8_t> expected) {
  Expr expr = Node(Expr::Kind::kField, Type::kPointer, {std::move(base)});
  expr.integer = offset;
  expr.name = std::move(name);
  expr.bytes = bytes;
  expr.expected = expected;
  return Share(std::move(expr));
}

ExprPtr Load(Type type, ExprPtr address, Location location, int access) {
  Expr expr = Node(Expr::Kind::kLoad, type, {std::move(address)});
  expr.location = location;
  expr.access = access;
  return Share(std::move(expr));
}

ExprPtr Unary(Operator op, ExprPtr operand) {
  const Type type = op == Operator::kNot ? Type::kI32 : operand->type;
  if (op == Operator::kNegate && operand->kind == Expr::Kind::kInteger) {
    return Binary(Operator::kSubtract, Integer(type, 0), std::move(operand));
  }
  Expr expr = Node(Expr::Kind::kUnary, type, {std::move(operand)});
  expr.op = op;
  return Share(std::move(expr));
}

ExprPtr Binary(Operator op, ExprPtr left, ExprPtr right) {
  const bool truth =
      IsComparison(op) || op == Operator::kAnd || op == Operator::kOr;
  const Type mask = SignedOfSize(left->lanes > 1 ? SizeOf(left->type) : 4);
  const Type type = truth ? mask : left->type;
  if (left->kind == Expr::Kind::kInteger &&
      right->kind == Expr::Kind::kInteger) {
    if (const auto value = Fold(op, left->integer, right->integer)) {
      return Integer(type, static_cast<int64_t>(*value));
    }
  }
  Expr expr =
      Node(Expr::Kind::kBinary, type, {std::move(left), std::move(right)});
  expr.op = op;
  return Share(std::move(expr));
}

ExprPtr Cast(Type type, ExprPtr operand) {
  if (operand->type == type) return operand;
  if (operand->kind == Expr::Kind::kInteger && !IsFloat(type)) {
    return Integer(type, operand->integer);
  }
  return Share(Node(Expr::Kind::kCast, type, {std::move(operand)}));
}

ExprPtr Select(ExprPtr condition, ExprPtr then, ExprPtr otherwise) {
  if (condition->kind == Expr::Kind::kInteger) {
    return condition->integer != 0 ? then : otherwise;
  }
  const Type type = then->type;
  return Share(
      Node(Expr::Kind::kSelect, type,
           {std::move(condition), std::move(then), std::move(otherwise)}));
}

ExprPtr WithArgs(const Expr& expr, std::vector<ExprPtr> args) {
  if (expr.kind == Expr::Kind::kCast) return Cast(expr.type, args[0]);
  if (expr.kind == Expr::Kind::kBinary)
    return Binary(expr.op, args[0], args[1]);
  if (expr.kind == Expr::Kind::kSelect)
    return Select(args[0], args[1], args[2]);
  Expr copy = expr;
  copy.args = std::move(args);
  return Share(std::move(copy));
}

bool IsInteger(const ExprPtr& expr, int64_t value) {
  return expr->kind == Expr::Kind::kInteger && expr->integer == value;
}

bool IsConstant(const ExprPtr& expr) {
  return !Any(expr, [](const Expr& part) {
    return part.variable != nullptr || part.kind == Expr::Kind::kLoad ||
           part.kind == Expr::Kind::kInput;
  });
}

bool Reads(const ExprPtr& expr, const VariableSet& variables) {
  return Any(expr, [&](const Expr& part) {
    return part.variable != nullptr && variables.contains(part.variable);
  });
}

void Visit(const ExprPtr& expr, const std::function<void(const Expr&)>& visit) {
  visit(*expr);
  for (const ExprPtr& arg : expr->args) Visit(arg, visit);
}

bool Any(const ExprPtr& expr, const std::function<bool(const Expr&)>& test) {
  return test(*expr) || std::ranges::any_of(expr->args, [&](const auto& arg) {
           return Any(arg, test);
         });
}

ExprPtr Replace(const ExprPtr& expr, const Replacer& replace) {
  if (ExprPtr replacement = replace(*expr)) return replacement;
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(Replace(arg, replace));
  return args == expr->args ? expr : WithArgs(*expr, std::move(args));
}

ExprPtr Rewrite(const ExprPtr& expr, const Replacer& rewrite) {
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(Rewrite(arg, rewrite));
  const ExprPtr own =
      args == expr->args ? expr : WithArgs(*expr, std::move(args));
  const ExprPtr rewritten = rewrite(*own);
  return rewritten ? rewritten : own;
}

std::string KeyOf(const ExprPtr& expr) {
  std::string key;
  AppendKey(*expr, key);
  return key;
}

}  // namespace sluice::analyzer
