#include "analyzer/ir/build.h"

#include <utility>

namespace sluice::analyzer {

ExprPtr Index(int64_t value) { return Integer(Type::kI64, value); }

ExprPtr operator+(const ExprPtr& a, const ExprPtr& b) {
  if (IsInteger(b, 0)) return a;
  return IsInteger(a, 0) ? b : Binary(Operator::kAdd, a, b);
}

ExprPtr operator-(const ExprPtr& a, const ExprPtr& b) {
  return IsInteger(b, 0) ? a : Binary(Operator::kSubtract, a, b);
}

ExprPtr operator*(const ExprPtr& a, const ExprPtr& b) {
  if (IsInteger(b, 1) || IsInteger(a, 0)) return a;
  return IsInteger(a, 1) ? b : Binary(Operator::kMultiply, a, b);
}

ExprPtr operator/(const ExprPtr& a, const ExprPtr& b) {
  return IsInteger(b, 1) ? a : Binary(Operator::kDivide, a, b);
}

ExprPtr operator%(const ExprPtr& a, const ExprPtr& b) {
  return IsInteger(b, 1) ? Index(0) : Binary(Operator::kRemainder, a, b);
}

ExprPtr Min(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kMinimum, a, b);
}

ExprPtr Max(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kMaximum, a, b);
}

ExprPtr Less(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kLess, a, b);
}

ExprPtr AtMost(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kLessEqual, a, b);
}

ExprPtr Equal(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kEqual, a, b);
}

ExprPtr AllOf(const std::vector<ExprPtr>& tests) {
  ExprPtr all;
  for (const ExprPtr& test : tests)
    all = all ? Binary(Operator::kAnd, all, test) : test;
  return all;
}

ExprPtr Input(std::string name, Type type) {
  return Share(
      {.kind = Expr::Kind::kInput, .type = type, .name = std::move(name)});
}

ExprPtr Call(std::string name, Type type, std::vector<ExprPtr> args,
             int lanes) {
  return Share({.kind = Expr::Kind::kCall,
                .type = type,
                .lanes = lanes,
                .args = std::move(args),
                .name = std::move(name)});
}

ExprPtr Allocation() {
  return Share({.kind = Expr::Kind::kAllocate, .type = Type::kPointer});
}

ExprPtr ElementAddress(const Variable* array, ExprPtr index) {
  return Share({.kind = Expr::Kind::kElement,
                .type = Type::kPointer,
                .variable = array,
                .args = {std::move(index)}});
}

ExprPtr Element(const Variable* array, ExprPtr index) {
  return VectorLoad(array->type, ElementAddress(array, std::move(index)),
                    array->lanes);
}

ExprPtr VectorLoad(Type type, ExprPtr address, int lanes) {
  return Share({.kind = Expr::Kind::kLoad,
                .type = type,
                .lanes = lanes,
                .args = {std::move(address)}});
}

ExprPtr Ramp(ExprPtr first, int lanes) {
  return Share({.kind = Expr::Kind::kRamp,
                .type = first->type,
                .lanes = lanes,
                .args = {std::move(first)}});
}

ExprPtr Broadcast(ExprPtr value, int lanes) {
  return Share({.kind = Expr::Kind::kBroadcast,
                .type = value->type,
                .lanes = lanes,
                .args = {std::move(value)}});
}

ExprPtr BuildVector(std::vector<ExprPtr> values) {
  return Share({.kind = Expr::Kind::kBuild,
                .type = values.front()->type,
                .lanes = static_cast<int>(values.size()),
                .args = std::move(values)});
}

ExprPtr Shuffle(ExprPtr a, ExprPtr b, const std::vector<int>& lanes) {
  Expr expr = {.kind = Expr::Kind::kShuffle,
               .type = a->type,
               .lanes = static_cast<int>(lanes.size()),
               .args = {std::move(a), std::move(b)}};
  for (const int lane : lanes) expr.args.push_back(Integer(Type::kI32, lane));
  return Share(std::move(expr));
}

ExprPtr LanesOf(const ExprPtr& vector, int first, int count) {
  if (first == 0 && count == vector->lanes) return vector;
  std::vector<int> lanes(count);
  for (int i = 0; i < count; ++i) lanes[i] = (first + i) % vector->lanes;
  return Shuffle(vector, vector, lanes);
}

Stmt For(const Variable* counter, ExprPtr begin, ExprPtr end, Stmts body,
         LoopKind kind) {
  Stmt loop = Block(kind, std::move(body));
  loop.kind = Stmt::Kind::kFor;
  loop.variable = counter;
  loop.args = {std::move(begin), std::move(end)};
  return loop;
}

Stmt Block(LoopKind kind, Stmts body) {
  Stmt block = MakeStmt(Stmt::Kind::kBlock);
  block.loop_kind = kind;
  block.body = std::move(body);
  return block;
}

Stmt SetElement(const Variable* array, ExprPtr index, ExprPtr value) {
  return Store(ElementAddress(array, std::move(index)), std::move(value), {});
}

Stmt DeclareZeroed(const Variable* array) {
  Stmt stmt = Declare(array);
  stmt.value = Zero(array->type);
  return stmt;
}

Stmt CallStmt(std::string name, std::vector<ExprPtr> args) {
  Stmt call = MakeStmt(Stmt::Kind::kCall);
  call.name = std::move(name);
  call.args = std::move(args);
  return call;
}

ExprPtr Substitute(const ExprPtr& expr, const Variable* variable,
                   const ExprPtr& value) {
  return Replace(expr, [&](const Expr& part) {
    return part.variable == variable ? value : nullptr;
  });
}

void Substitute(Stmts& stmts, const Variable* variable, const ExprPtr& value) {
  ReplaceExprs(stmts, [&](const Expr& part) {
    return part.variable == variable ? value : nullptr;
  });
}

}  // namespace sluice::analyzer
