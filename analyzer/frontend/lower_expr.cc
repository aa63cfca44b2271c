// Expressions. Side effects become statements, ahead of the value that is left.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/lowering.h"
#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

ExprPtr Truth(ExprPtr value) {
  const ExprPtr zero = Zero(value->type);
  return Binary(Operator::kNotEqual, std::move(value), zero);
}

// The `if` in ({ if (condition) ; else call(); }), as glibc spells `assert`.
const clang::IfStmt* AssertionIn(const clang::Expr& expr) {
  const auto* braces = dyn_cast<clang::StmtExpr>(&expr);
  if (braces == nullptr || braces->getSubStmt()->size() != 1) return nullptr;
  const auto* test =
      dyn_cast<clang::IfStmt>(braces->getSubStmt()->body_front());
  return test != nullptr && llvm::isa<clang::NullStmt>(test->getThen()) &&
                 llvm::isa_and_nonnull<clang::CallExpr>(test->getElse())
             ? test
             : nullptr;
}

}  // namespace

Operator OperatorOf(clang::BinaryOperatorKind kind) {
  static const std::map<clang::BinaryOperatorKind, Operator> table = {
      {clang::BO_Add, Operator::kAdd},
      {clang::BO_Sub, Operator::kSubtract},
      {clang::BO_Mul, Operator::kMultiply},
      {clang::BO_Div, Operator::kDivide},
      {clang::BO_Rem, Operator::kRemainder},
      {clang::BO_Shl, Operator::kShiftLeft},
      {clang::BO_Shr, Operator::kShiftRight},
      {clang::BO_And, Operator::kBitAnd},
      {clang::BO_Or, Operator::kBitOr},
      {clang::BO_Xor, Operator::kBitXor},
      {clang::BO_LT, Operator::kLess},
      {clang::BO_LE, Operator::kLessEqual},
      {clang::BO_GT, Operator::kGreater},
      {clang::BO_GE, Operator::kGreaterEqual},
      {clang::BO_EQ, Operator::kEqual},
      {clang::BO_NE, Operator::kNotEqual},
      {clang::BO_LAnd, Operator::kAnd},
      {clang::BO_LOr, Operator::kOr}};
  return table.at(kind);
}

ExprPtr Offset(ExprPtr address, int64_t bytes) {
  return bytes == 0 ? address
                    : Binary(Operator::kAdd, std::move(address), Index(bytes));
}

void Lowering::FullExpression(const std::function<void()>& lower) {
  effects_ = 0;
  has_written_ = false;
  calls_.clear();
  inner_targets_.clear();
  inner_effects_.clear();
  mentions_.clear();
  Stmts stmts = Collect(lower);
  Append(*out_, std::exchange(temporaries_, {}));
  if (std::ranges::any_of(inner_targets_,
                          [&](auto* v) { return mentions_[v] > 1; }) ||
      std::ranges::any_of(inner_effects_,
                          [&](int own) { return own != effects_; })) {
    Emit(Opaque("a write whose order among other operands matters",
                inner_location_));
  }
  if (const auto type = host_.layouts.TakeUntested()) {
    Emit(Opaque("a type that the compiler may lay out otherwise than Clang" +
                    (type->empty() ? "" : ", '" + *type + "'"),
                stmts.empty() ? function_.location : stmts.back().location));
  }
  Edit(stmts, [&](Stmt& stmt) {
    if (stmt.kind != Stmt::Kind::kCall) return;
    const Call& call = calls_[std::exchange(stmt.loop, -1)];
    stmt.unsequenced = call.effects != effects_ || call.beside_write;
    stmt.only_feeds_loads =
        call.effects + call.fed_loads == effects_ && !call.beside_write;
    stmt.beside_write = call.beside_write;
  });
  Append(*out_, std::move(stmts));
}

void Lowering::LowerDiscarded(const clang::Expr& expr) {
  const clang::Expr* bare = &Unwrapped(expr);
  const auto* cast = dyn_cast<clang::CastExpr>(bare);
  const auto* binary = dyn_cast<clang::BinaryOperator>(bare);
  if (cast != nullptr && cast->getCastKind() == clang::CK_ToVoid) {
    return LowerDiscarded(*cast->getSubExpr());
  }
  // glibc's `assert` starts with an unused `sizeof` of its condition.
  const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(bare);
  if (size != nullptr && !size->getTypeOfArgument()->isVariablyModifiedType())
    return;
  if (binary != nullptr && binary->isCommaOp() && depth_ < kMaxNesting) {
    ++depth_;
    LowerDiscarded(*binary->getLHS());
    LowerDiscarded(*binary->getRHS());
    --depth_;
    return;
  }
  statement_ = bare;
  FullExpression([&] { LowerEffects(*bare); });
  statement_ = nullptr;
}

void Lowering::NoteWrite(const Mark& start, const clang::Expr& expr,
                         const Place& place) {
  if (place.address) {
    has_written_ = true;
    for (size_t i = 0; i < start.calls; ++i) calls_[i].beside_write = true;
  }
  if (cxx_ == nullptr || &expr == statement_) return;
  inner_location_ = Locate(expr);
  inner_targets_.insert(place.registers.begin(), place.registers.end());
  if (place.address) inner_effects_.push_back(++effects_ - start.effects);
}

Lowering::Values Lowering::LowerValues(const clang::Expr& expr) {
  const clang::Expr& bare = Unwrapped(expr);
  if (depth_ >= kMaxNesting) {
    return OpaqueValues(bare, "an expression that is nested too deeply");
  }
  if (!bare.getType()->isVoidType() && LeavesOf(bare.getType()).empty()) {
    return OpaqueValues(
        bare, "a value of type '" + bare.getType().getAsString() + "'");
  }
  if (host_.fuses && bare.getType()->isFloatingType() &&
      bare.getFPFeaturesInEffect(context_.getLangOpts()).getFPContractMode() !=
          clang::LangOptions::FPM_Off) {
    return OpaqueValues(bare, "a pragma that allows contraction");
  }
  ++depth_;
  std::optional<Values> values;
  if (cxx_ != nullptr) values = DispatchCxx(bare);
  if (!values) values = Dispatch(bare);
  --depth_;
  // A comparison is a bool in C++.
  if (const auto type = ScalarType(bare.getType()); type && cxx_ != nullptr) {
    for (ExprPtr& value : *values) value = Cast(*type, value);
  }
  return *values;
}

ExprPtr Lowering::LowerScalar(const clang::Expr& expr) {
  const Values values = LowerValues(expr);
  // A value of another type has left an opaque statement behind.
  return values.size() == 1 ? values.front()
                            : Read(program_.AddTemporary(Type::kI32));
}

void Lowering::LowerEffects(const clang::Expr& expr) {
  const clang::Expr* const outer = std::exchange(discarded_, &Unwrapped(expr));
  if (IsClass(expr.getType())) {
    LowerArgument(expr);
  } else {
    LowerValues(expr);
  }
  discarded_ = outer;
}

ExprPtr Lowering::KeepFor(const clang::Expr& expr, ExprPtr value) {
  return &expr == discarded_ ? std::move(value) : Keep(std::move(value));
}

Lowering::Values Lowering::Dispatch(const clang::Expr& expr) {
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expr))
    return LowerCast(*cast);
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expr)) {
    return LowerUnary(*unary);
  }
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr)) {
    return LowerBinary(*binary);
  }
  if (const auto* call = dyn_cast<clang::CallExpr>(&expr))
    return LowerCall(*call);
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&expr)) {
    return LowerChoice(
        expr, LowerScalar(*choice->getCond()),
        [&] { return LowerValues(*choice->getTrueExpr()); },
        [&] { return LowerValues(*choice->getFalseExpr()); });
  }
  if (const auto* list = dyn_cast<clang::InitListExpr>(&expr)) {
    return LowerList(*list);
  }
  if (const auto* constant = dyn_cast<clang::ConstantExpr>(&expr)) {
    return LowerValues(*constant->getSubExpr());
  }
  if (llvm::isa<clang::ImplicitValueInitExpr>(expr)) {
    Values zeros;
    for (const Leaf& leaf : LeavesOf(expr.getType())) {
      zeros.push_back(Zero(leaf.type));
    }
    return zeros;
  }
  if (llvm::isa<clang::IntegerLiteral, clang::FloatingLiteral,
                clang::CharacterLiteral, clang::DeclRefExpr,
                clang::OffsetOfExpr, clang::UnaryExprOrTypeTraitExpr>(expr)) {
    if (ExprPtr constant = ConstantValue(expr)) return {constant};
  }
  if (const clang::IfStmt* test = AssertionIn(expr)) {
    return LowerChoice(
        expr, LowerScalar(*test->getCond()), [] { return Values(); },
        [&] { return LowerValues(*llvm::cast<clang::Expr>(test->getElse())); });
  }
  return OpaqueValues(expr, llvm::isa<clang::StmtExpr>(expr)
                                ? "a statement expression"
                                : "an expression that is not understood");
}

Lowering::Values Lowering::LowerCast(const clang::CastExpr& cast) {
  const clang::Expr& operand = *cast.getSubExpr();
  const clang::Expr* bare = operand.IgnoreParens();
  CaptureBounds(cast.getType());
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
      if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(bare)) {
        return LowerValues(*literal->getInitializer());
      }
      if (llvm::isa<clang::DeclRefExpr>(bare)) {
        if (ExprPtr constant = ConstantValue(*bare)) return {constant};
      }
      return ReadFrom(operand);
    case clang::CK_ArrayToPointerDecay:
    case clang::CK_FunctionToPointerDecay:
      return {LowerPlace(operand).address};
    case clang::CK_NoOp:
      return LowerValues(operand);
    case clang::CK_ToVoid:
      LowerEffects(operand);
      return {};
    case clang::CK_FloatingCast:
      // GCC spells the limits of double as long double literals.
      if (llvm::isa<clang::FloatingLiteral>(bare) &&
          !ScalarType(bare->getType())) {
        if (ExprPtr constant = ConstantValue(cast)) return {constant};
      }
      [[fallthrough]];
    case clang::CK_BitCast:
    case clang::CK_NullToPointer:
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToBoolean:
    case clang::CK_IntegralToFloating:
    case clang::CK_IntegralToPointer:
    case clang::CK_FloatingToIntegral:
    case clang::CK_FloatingToBoolean:
    case clang::CK_PointerToIntegral:
    case clang::CK_PointerToBoolean:
      return {Convert(LowerScalar(operand), cast.getType())};
    default:
      return OpaqueValues(cast, "a conversion that is not understood");
  }
}

ExprPtr Lowering::Convert(ExprPtr value, clang::QualType to) const {
  if (to->isBooleanType()) value = Truth(value);
  return Cast(ScalarType(to).value_or(value->type), value);
}

ExprPtr Lowering::Keep(ExprPtr value) {
  const Variable* temporary = program_.AddTemporary(value->type);
  Emit(Assign(temporary, std::move(value)));
  return Read(temporary);
}

ExprPtr Lowering::Arithmetic(Operator op, ExprPtr left,
                             clang::QualType left_type, ExprPtr right,
                             clang::QualType right_type) {
  if (IsComparison(op) ||
      (!left_type->isPointerType() && !right_type->isPointerType())) {
    return Binary(op, left, right);
  }
  if (!left_type->isPointerType()) {
    std::swap(left, right);
    std::swap(left_type, right_type);
  }
  ExprPtr size = SizeExpr(left_type->getPointeeType());
  if (!size) {
    Emit(Opaque("a pointer to a type of unknown size", {}));
    size = Index(1);
  }
  right = Cast(Type::kI64, right);
  if (right_type->isPointerType()) {
    return Binary(Operator::kDivide, Binary(op, Cast(Type::kI64, left), right),
                  size);
  }
  return Binary(op, left, Binary(Operator::kMultiply, right, size));
}

Lowering::Values Lowering::LowerUnary(const clang::UnaryOperator& unary) {
  const clang::Expr& operand = *unary.getSubExpr();
  if (unary.isIncrementDecrementOp()) {
    const clang::QualType type = operand.getType();
    const Mark start = Here();
    const Place place = LowerPlace(operand);
    const Values read = ReadPlace(place, operand);
    if (read.size() != 1) return OpaqueValues(unary, "an atomic access");
    const ExprPtr before = KeepFor(unary, read.front());
    const Type wide = SizeOf(before->type) < 4 ? Type::kI32 : before->type;
    const ExprPtr one = IsFloat(wide)            ? Real(wide, 1)
                        : wide == Type::kPointer ? Index(1)
                                                 : Integer(wide, 1);
    const ExprPtr after = KeepFor(
        unary,
        Convert(Arithmetic(unary.isIncrementOp() ? Operator::kAdd
                                                 : Operator::kSubtract,
                           Cast(wide, before), type, one, context_.IntTy),
                type));
    WritePlace(place, type, {after}, Locate(unary));
    NoteWrite(start, unary, place);
    return {unary.isPrefix() ? after : before};
  }
  switch (unary.getOpcode()) {
    case clang::UO_AddrOf:
      if (ExprPtr address = LowerPlace(operand).address) return {address};
      break;
    case clang::UO_Plus:
      return LowerValues(operand);
    case clang::UO_Minus:
      return {Unary(Operator::kNegate, LowerScalar(operand))};
    case clang::UO_Not:
      return {Unary(Operator::kComplement, LowerScalar(operand))};
    case clang::UO_LNot:
      return {Unary(Operator::kNot, LowerScalar(operand))};
    default:
      break;
  }
  return OpaqueValues(unary, "an operator that is not understood");
}

Lowering::Values Lowering::LowerBinary(const clang::BinaryOperator& binary) {
  if (binary.isAssignmentOp()) return LowerAssignment(binary);
  if (binary.isCommaOp()) {
    LowerEffects(*binary.getLHS());
    return LowerValues(*binary.getRHS());
  }
  const Operator op = OperatorOf(binary.getOpcode());
  const ExprPtr left = LowerScalar(*binary.getLHS());
  if (!binary.isLogicalOp()) {
    return {Arithmetic(op, left, binary.getLHS()->getType(),
                       LowerScalar(*binary.getRHS()),
                       binary.getRHS()->getType())};
  }
  if (left->kind == Expr::Kind::kInteger &&
      (left->integer != 0) == (op == Operator::kOr)) {
    return {Integer(Type::kI32, op == Operator::kOr ? 1 : 0)};
  }
  // An assertion's message.
  if (op == Operator::kAnd &&
      llvm::isa<clang::StringLiteral>(binary.getRHS()->IgnoreParenImpCasts())) {
    return {Truth(left)};
  }
  ExprPtr right;
  Stmts effects = Collect([&] { right = LowerScalar(*binary.getRHS()); });
  if (effects.empty()) return {Binary(op, left, right)};
  const ExprPtr result = Keep(Truth(left));
  effects.push_back(Assign(result->variable, Truth(right)));
  Emit(If(op == Operator::kAnd ? result : Unary(Operator::kNot, result),
          std::move(effects)));
  return {result};
}

Lowering::Values Lowering::LowerAssignment(
    const clang::BinaryOperator& binary) {
  const clang::Expr& target = *binary.getLHS();
  const clang::Expr& source = *binary.getRHS();
  const Mark start = Here();
  const Place place = LowerPlace(target);
  Values values = LowerValues(source);
  if (const auto* update = dyn_cast<clang::CompoundAssignOperator>(&binary)) {
    const clang::QualType wide = update->getComputationLHSType();
    const Values before = ReadPlace(place, target);
    if (before.size() != 1 || values.size() != 1 || !ScalarType(wide)) {
      return OpaqueValues(binary, "an update that is not understood");
    }
    const Operator op = OperatorOf(
        clang::BinaryOperator::getOpForCompoundAssignment(binary.getOpcode()));
    const ExprPtr left = Convert(before.front(), wide);
    const bool converts = !wide->isPointerType() && !binary.isShiftAssignOp();
    values = {
        Convert(Arithmetic(op, left, wide,
                           converts ? Cast(left->type, values[0]) : values[0],
                           source.getType()),
                target.getType())};
  } else if (place.address && &binary != discarded_) {
    ++effects_;
  }
  for (ExprPtr& value : values) value = KeepFor(binary, value);
  WritePlace(place, target.getType(), values, Locate(binary));
  NoteWrite(start, binary, place);
  return values;
}

Lowering::Values Lowering::LowerChoice(
    const clang::Expr& whole, const ExprPtr& condition,
    const std::function<Values()>& then,
    const std::function<Values()>& otherwise) {
  Values first;
  Values second;
  Stmts first_effects = Collect([&] { first = then(); });
  Stmts second_effects = Collect([&] { second = otherwise(); });
  if (first_effects.empty() && second_effects.empty() && first.size() == 1 &&
      second.size() == 1) {
    return {Select(condition, first[0], second[0])};
  }
  Values results = Temporaries(whole.getType());
  for (size_t i = 0; i < results.size(); ++i) {
    // An arm that throws has no value.
    if (!first.empty())
      first_effects.push_back(Assign(results[i]->variable, first.at(i)));
    if (!second.empty())
      second_effects.push_back(Assign(results[i]->variable, second.at(i)));
  }
  Emit(If(condition, std::move(first_effects), std::move(second_effects)));
  return results;
}

Lowering::Values Lowering::LowerList(const clang::InitListExpr& list) {
  Values values;
  for (const clang::Expr* element : list.inits()) {
    // Compilers evaluate the elements in order.
    if (element->HasSideEffects(context_)) {
      for (ExprPtr& value : values) value = Keep(value);
    }
    for (ExprPtr& value : LowerValues(*element)) values.push_back(value);
  }
  if (values.size() != LeavesOf(list.getType()).size()) {
    return OpaqueValues(list, "an initialiser that is not understood");
  }
  return values;
}

Lowering::Values Lowering::Temporaries(clang::QualType type) {
  Values values;
  for (const Leaf& leaf : LeavesOf(type)) {
    values.push_back(Read(program_.AddTemporary(leaf.type)));
  }
  return values;
}

Lowering::Values Lowering::OpaqueValues(const clang::Expr& expr,
                                        const std::string& what) {
  Stmt opaque = OpaqueStmt(expr, what);
  Values values = Temporaries(expr.getType());
  for (const ExprPtr& value : values) opaque.results.push_back(value->variable);
  Emit(std::move(opaque));
  return values;
}

}  // namespace sluice::analyzer
