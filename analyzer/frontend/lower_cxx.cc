// The expressions that C++ adds. An assignment, a choice or a call may be an
// lvalue there: lowering one for its value, not its place, keeps variables in
// registers.
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "clang/AST/RecordLayout.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

bool ChangesClass(const clang::CastExpr& cast) {
  return cast.getCastKind() == clang::CK_DerivedToBase ||
         cast.getCastKind() == clang::CK_UncheckedDerivedToBase ||
         cast.getCastKind() == clang::CK_BaseToDerived;
}

const clang::CXXRecordDecl* ClassOf(clang::QualType type) {
  return (type->isPointerType() ? type->getPointeeType() : type)
      ->getAsCXXRecordDecl();
}

}  // namespace

std::optional<Lowering::Values> Lowering::DispatchCxx(const clang::Expr& expr) {
  if (const auto operation = AsIteratorOperation(expr)) {
    if (operation->op != clang::OO_Star &&
        operation->op != clang::OO_Subscript) {
      return Values{LowerIterator(expr, *operation)};
    }
  }
  if (expr.isGLValue()) return ReadLvalue(expr);
  if (llvm::isa<clang::CXXThisExpr>(expr) && this_) return Values{this_};
  if (const auto* order = dyn_cast<clang::CXXRewrittenBinaryOperator>(&expr)) {
    return LowerValues(*order->getSemanticForm());
  }
  if (const auto* call = dyn_cast<clang::CallExpr>(&expr)) {
    return LowerCxxCall(*call, nullptr);
  }
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expr)) {
    return LowerCxxCast(*cast);
  }
  if (llvm::isa<clang::CXXThrowExpr>(expr)) {
    OpaqueValues(expr, "a throw");
    out_->back().role = Stmt::Role::kNeverReturns;
    return Values();
  }
  if (llvm::isa<clang::CXXNewExpr, clang::CXXDeleteExpr>(expr)) {
    if (auto values = LowerNewOrDelete(expr)) return values;
    return OpaqueValues(expr, "a new or delete");
  }
  const auto* list = dyn_cast<clang::InitListExpr>(&expr);
  if (llvm::isa<clang::CXXScalarValueInitExpr, clang::GNUNullExpr>(expr) ||
      (list != nullptr && list->getNumInits() == 0)) {
    const auto type = ScalarType(expr.getType());
    return type ? Values{Zero(*type)} : Values();
  }
  if (llvm::isa<clang::CXXBoolLiteralExpr, clang::SizeOfPackExpr,
                clang::TypeTraitExpr, clang::CXXNoexceptExpr, clang::MemberExpr,
                clang::ConstantExpr>(expr)) {
    if (ExprPtr constant = ConstantValue(expr)) return Values{constant};
  }
  const auto* binary = dyn_cast<clang::BinaryOperator>(&expr);
  if (binary != nullptr && binary->isPtrMemOp()) {
    return OpaqueValues(expr, "a pointer to a member");
  }
  return std::nullopt;
}

std::optional<Lowering::Values> Lowering::ReadLvalue(const clang::Expr& expr) {
  const auto* binary = dyn_cast<clang::BinaryOperator>(&expr);
  const auto* unary = dyn_cast<clang::UnaryOperator>(&expr);
  const auto* cast = dyn_cast<clang::CastExpr>(&expr);
  if (expr.getType().isVolatileQualified()) {
    return OpaqueValues(expr, "a volatile or atomic access");
  }
  if ((binary != nullptr && !binary->isPtrMemOp()) ||
      (unary != nullptr && unary->isIncrementDecrementOp()) ||
      (cast != nullptr && cast->getCastKind() == clang::CK_NoOp) ||
      llvm::isa<clang::ConditionalOperator>(expr)) {
    return std::nullopt;
  }
  if (const auto* bound = dyn_cast<clang::MaterializeTemporaryExpr>(&expr)) {
    return LowerValues(*bound->getSubExpr());
  }
  if (const clang::Expr* same = Forwarded(expr)) return LowerValues(*same);
  if (const auto* call = AsExtremum(expr)) return Values{LowerExtremum(*call)};
  const auto operation = AsIteratorOperation(expr);
  const clang::Expr* pointer =
      unary != nullptr && unary->getOpcode() == clang::UO_Deref
          ? unary->getSubExpr()
      : operation && operation->op == clang::OO_Star ? operation->left
                                                     : nullptr;
  if (pointer != nullptr) {
    if (const auto* call = AsSearch(*pointer->IgnoreImplicit())) {
      return Values{LowerSearch(*call, /*wants_value=*/true)};
    }
  }
  if (llvm::isa<clang::DeclRefExpr, clang::MemberExpr>(expr)) {
    if (ExprPtr constant = ConstantValue(expr)) return Values{constant};
  }
  return ReadFrom(expr);
}

std::optional<Lowering::Values> Lowering::LowerCxxCast(
    const clang::CastExpr& cast) {
  const clang::Expr& operand = *cast.getSubExpr();
  if (ChangesClass(cast)) {
    const ExprPtr pointer = LowerScalar(operand);
    const ExprPtr moved = ChangeClass(cast, pointer);
    const bool may_be_null =
        moved != pointer &&
        cast.getCastKind() != clang::CK_UncheckedDerivedToBase &&
        !llvm::isa<clang::CXXThisExpr>(Unwrapped(operand));
    return Values{may_be_null ? Select(pointer, moved, pointer) : moved};
  }
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
    case clang::CK_UserDefinedConversion:
    case clang::CK_ConstructorConversion:
      return LowerValues(operand);
    case clang::CK_LValueToRValueBitCast:
      return ReadPlace({{}, LowerAddress(operand)}, cast);
    case clang::CK_ArrayToPointerDecay:
    case clang::CK_FunctionToPointerDecay:
      return Values{LowerAddress(operand)};
    case clang::CK_NullToPointer:
      if (operand.HasSideEffects(context_)) break;
      return Values{Zero(Type::kPointer)};
    default:
      break;
  }
  return std::nullopt;
}

ExprPtr Lowering::ChangeClass(const clang::CastExpr& cast, ExprPtr address) {
  const bool goes_down = cast.getCastKind() == clang::CK_BaseToDerived;
  const clang::CXXRecordDecl* derived =
      ClassOf(goes_down ? cast.getType() : cast.getSubExpr()->getType());
  int64_t offset = 0;
  for (const clang::CXXBaseSpecifier* step : cast.path()) {
    if (step->isVirtual()) return OpaquePlace(cast, "a virtual base").address;
    offset += BaseOffset(*derived, step->getType());
    derived = ClassOf(step->getType());
  }
  return Offset(std::move(address), goes_down ? -offset : offset);
}

int64_t Lowering::BaseOffset(const clang::CXXRecordDecl& derived,
                             clang::QualType base) const {
  host_.layouts.Use(derived, *ClassOf(base));
  return context_.getASTRecordLayout(&derived)
      .getBaseClassOffset(ClassOf(base))
      .getQuantity();
}

ExprPtr Lowering::LowerAddress(const clang::Expr& expr) {
  const ExprPtr address = LowerPlace(expr).address;
  return address ? address : OpaquePlace(expr, "an unnamed object").address;
}

std::optional<Lowering::Place> Lowering::CxxPlace(const clang::Expr& expr) {
  if (const auto operation = AsIteratorOperation(expr)) {
    if (operation->op == clang::OO_Star ||
        operation->op == clang::OO_Subscript) {
      return Place{{}, LowerIterator(expr, *operation)};
    }
  }
  if (const auto* bound = dyn_cast<clang::MaterializeTemporaryExpr>(&expr)) {
    return Place{{}, Materialise(*bound->getSubExpr())};
  }
  if (expr.isPRValue()) return std::nullopt;
  if (const auto* call = dyn_cast<clang::CallExpr>(&expr)) {
    return Place{{}, LowerCxxCall(*call, nullptr).front()};
  }
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expr)) {
    const clang::Expr& operand = *cast->getSubExpr();
    if (ChangesClass(*cast)) {
      return Place{{}, ChangeClass(*cast, LowerAddress(operand))};
    }
    if (cast->getCastKind() == clang::CK_NoOp ||
        cast->getCastKind() == clang::CK_LValueBitCast ||
        cast->getCastKind() == clang::CK_UserDefinedConversion) {
      return Place{{}, LowerAddress(operand)};
    }
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&expr)) {
    const Variable* address = program_.AddTemporary(Type::kPointer);
    const auto arm = [&](const clang::Expr* part) {
      return Collect([&] { Emit(Assign(address, LowerAddress(*part))); });
    };
    const ExprPtr condition = LowerScalar(*choice->getCond());
    Stmts then = arm(choice->getTrueExpr());
    Emit(If(condition, std::move(then), arm(choice->getFalseExpr())));
    return Place{{}, Read(address)};
  }
  const auto* list = dyn_cast<clang::InitListExpr>(&expr);
  if (list != nullptr && list->isTransparent()) {
    return Place{{}, LowerAddress(*list->getInit(0))};
  }
  return std::nullopt;
}

Lowering::Place Lowering::CxxGlobalPlace(const clang::Expr& expr,
                                         const clang::ValueDecl& declaration) {
  const Variable* global = cxx_->Global(declaration);
  if (global != nullptr) return {{}, AddressOf(global)};
  return OpaquePlace(expr, "'" + declaration.getNameAsString() +
                               "', which generated code cannot name");
}

ExprPtr Lowering::LowerIterator(const clang::Expr& expr,
                                const IteratorOperation& operation) {
  const auto [op, left, right] = operation;
  if (left == nullptr) return Zero(Type::kPointer);
  const auto type_of = [](const clang::Expr* operand) {
    const clang::QualType pointer = IteratedPointer(operand->getType());
    return pointer.isNull() ? operand->getType() : pointer;
  };
  if (!operation.Assigns()) {
    ExprPtr a = LowerScalar(*left);
    if (right == nullptr) return a;
    return Arithmetic(
        op == clang::OO_Subscript
            ? Operator::kAdd
            : OperatorOf(clang::BinaryOperator::getOverloadedOpcode(op)),
        a, type_of(left), LowerScalar(*right), type_of(right));
  }
  const bool steps = op == clang::OO_PlusPlus || op == clang::OO_MinusMinus;
  const Mark start = Here();
  const Place place = LowerPlace(*left);
  ExprPtr after = steps ? Integer(Type::kI64, 1) : LowerScalar(*right);
  ExprPtr before;
  if (op != clang::OO_Equal) {
    const bool adds = op == clang::OO_PlusPlus || op == clang::OO_PlusEqual;
    before = KeepFor(expr, ReadPlace(place, *left).front());
    after = Arithmetic(adds ? Operator::kAdd : Operator::kSubtract, before,
                       type_of(left), after, context_.LongTy);
  }
  after = KeepFor(expr, after);
  WritePlace(place, left->getType(), {after}, Locate(expr));
  NoteWrite(start, expr, place);
  return steps && right != nullptr ? before : after;
}

ExprPtr Lowering::LowerExtremum(const clang::CallExpr& call) {
  Values args;
  for (const clang::Expr* argument : call.arguments()) {
    args.push_back(Keep(LowerScalar(*argument)));
  }
  const llvm::StringRef name = NameOf(call.getDirectCallee());
  ExprPtr result = args.front();
  if (name != "min") {
    result =
        Keep(Select(Binary(Operator::kLess, result, args[1]), args[1], result));
  }
  if (name == "max") return result;
  return Select(Binary(Operator::kLess, args.back(), result), args.back(),
                result);
}

// The library's loop finds a pointer, and no guard could bound a read through
// that. This one keeps the best value beside it.
ExprPtr Lowering::LowerSearch(const clang::CallExpr& call, bool wants_value) {
  clang::QualType pointer = IteratedPointer(call.getType());
  if (pointer.isNull()) pointer = call.getType();
  const std::optional<Type> type = ScalarType(pointer->getPointeeType());
  if (!type) return OpaquePlace(call, "a search of other numbers").address;
  const Location location = Locate(call);

  const ExprPtr at = Keep(LowerScalar(*call.getArg(0)));
  const ExprPtr end = Keep(LowerScalar(*call.getArg(1)));
  ++effects_;
  ExprPtr found = Keep(at);
  ExprPtr best = Read(program_.AddTemporary(*type));
  const ExprPtr next = Read(program_.AddTemporary(*type));
  const ExprPtr is_better = NameOf(call.getDirectCallee()) == "max_element"
                                ? Binary(Operator::kLess, best, next)
                                : Binary(Operator::kLess, next, best);
  Stmt loop = MakeStmt(Stmt::Kind::kLoop, location);
  loop.value = Binary(Operator::kLess, at, end);
  loop.body = {Assign(next->variable, Load(*type, at, location))};
  if (!wants_value) {
    loop.body.push_back(Assign(found->variable, Select(is_better, at, found)));
  }
  loop.body.push_back(Assign(best->variable, Select(is_better, next, best)));
  loop.other = {Assign(at->variable, Offset(at, SizeOf(*type)))};
  Stmts search = {Assign(best->variable, Load(*type, at, location)),
                  loop.other.front(), loop};
  if (wants_value) {
    Append(*out_, std::move(search));
    return best;
  }
  Emit(If(loop.value, std::move(search)));
  return found;
}

}  // namespace sluice::analyzer
