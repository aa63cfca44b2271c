// Calls. In C++ a reference, a class by value and `this` are all passed as
// addresses, and a class result is built at an address that comes first.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/frontend/math_values.h"
#include "analyzer/ir/library.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/Builtins.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// C passes these as their fields.
bool PassesStructs(const clang::FunctionType& type) {
  const auto* prototype = dyn_cast<clang::FunctionProtoType>(&type);
  return prototype == nullptr || type.getReturnType()->isRecordType() ||
         std::ranges::any_of(prototype->param_types(), [](clang::QualType t) {
           return t->isRecordType();
         });
}

// The object that a method is called on, where that is not an argument.
const clang::Expr* ReceiverOf(const clang::CallExpr& call) {
  const auto* member =
      dyn_cast<clang::MemberExpr>(call.getCallee()->IgnoreParenImpCasts());
  return member == nullptr ? nullptr : member->getBase();
}

bool IsVirtualCall(const clang::CallExpr& call,
                   const clang::CXXMethodDecl& method) {
  const auto* member =
      dyn_cast<clang::MemberExpr>(call.getCallee()->IgnoreParenImpCasts());
  if (!method.isVirtual() || (member != nullptr && member->hasQualifier())) {
    return false;
  }
  const clang::CXXMethodDecl* target = method.getDevirtualizedMethod(
      member != nullptr ? member->getBase() : call.getArg(0), false);
  return target == nullptr ||
         target->getCanonicalDecl() != method.getCanonicalDecl();
}

// For a call through a pointer. Null unless it has a fixed list of parameters.
const clang::FunctionProtoType* PointedPrototype(const clang::CallExpr& call) {
  const clang::QualType pointer = call.getCallee()->getType();
  if (!pointer->isPointerType()) return nullptr;
  const auto* type =
      pointer->getPointeeType()->getAs<clang::FunctionProtoType>();
  return type == nullptr || type->isVariadic() ? nullptr : type;
}

// Why a C++ call cannot be lowered, or nothing.
std::string Obstacle(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) {
    const clang::FunctionProtoType* type = PointedPrototype(call);
    return type == nullptr || PassesStructs(*type) ? "a call through a pointer"
                                                   : "";
  }
  const std::string name = "call to '" + callee->getNameAsString() + "'";
  const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
  if (method != nullptr && IsVirtualCall(call, *method)) {
    return "a virtual " + name;
  }
  const bool drops_object =
      method != nullptr && !method->isImplicitObjectMemberFunction() &&
      (llvm::isa<clang::CXXOperatorCallExpr>(call) ||
       method->isExplicitObjectMemberFunction() ||
       (ReceiverOf(call) != nullptr &&
        ReceiverOf(call)->HasSideEffects(callee->getASTContext())));
  return drops_object || callee->isNoReturn() || callee->isVariadic() ||
                 callee->hasAttr<clang::AsmLabelAttr>() ||
                 callee->getBuiltinID() != 0 || PassesStructsToC(*callee) ||
                 llvm::isa<clang::CXXDestructorDecl>(callee)
             ? "a " + name
             : "";
}

Stmt::Role RoleOfExit(const clang::FunctionDecl& callee) {
  return callee.getNameAsString() == kAssertionHandler
             ? Stmt::Role::kFailsAssertion
             : Stmt::Role::kNeverReturns;
}

}  // namespace

ExprPtr Lowering::LowerArgument(const clang::Expr& argument) {
  if (argument.isGLValue()) return LowerAddress(argument);
  return IsClass(argument.getType()) ? Materialise(argument)
                                     : LowerScalar(argument);
}

std::optional<Lowering::Values> Lowering::LowerBuiltIn(
    const clang::CallExpr& call, const clang::FunctionDecl& callee) {
  if (Forwarded(call) != nullptr ||
      AsStandardCall(call, {"addressof", "__addressof"}) != nullptr ||
      callee.getBuiltinID() == clang::Builtin::BI__builtin_addressof) {
    return Values{LowerAddress(*call.getArg(0))};
  }
  // The library computes the same either way, but the user's code may not.
  if (function_.location.file < 0 &&
      callee.getBuiltinID() ==
          clang::Builtin::BI__builtin_is_constant_evaluated) {
    return Values{Zero(Type::kU8)};
  }
  if (AsSearch(call) != nullptr) return Values{LowerSearch(call, false)};
  if (auto values = LowerInsertions(call)) return values;
  if (LowerResize(call)) return Values();
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&callee);
  if (method != nullptr && method->isTrivial() &&
      method->getOverloadedOperator() == clang::OO_Equal) {
    const clang::Expr* receiver = ReceiverOf(call);
    const Mark start = Here();
    const Place place = {
        {},
        Keep(LowerArgument(receiver != nullptr ? *receiver : *call.getArg(0)))};
    CopyObject(place.address, *call.getArg(call.getNumArgs() - 1));
    NoteWrite(start, call, place);
    return Values{place.address};
  }
  // What the compiler makes of an overload depends on its caller's arguments.
  const MathFunction* math = MathFunctionOf(call);
  if (math != nullptr && math->is_approximate && IsStandard(callee))
    return LowerMath(call, *math);
  if (call.isPRValue() && !NameOf(&callee).empty() &&
      (callee.isExternC() || callee.getBuiltinID() != 0)) {
    return LowerLibraryCall(call, callee);
  }
  return std::nullopt;
}

bool PassesStructsToC(const clang::FunctionDecl& function) {
  return function.isExternC() &&
         PassesStructs(*function.getType()->castAs<clang::FunctionType>());
}

Lowering::Values Lowering::LowerCxxCall(const clang::CallExpr& call,
                                        const ExprPtr& result) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee != nullptr && !result) {
    if (auto values = LowerBuiltIn(call, *callee)) return *values;
  }
  const Values results =
      Temporaries(call.isGLValue() ? context_.VoidPtrTy : call.getType());
  const std::string obstacle = Obstacle(call);
  const Mark start = Here();
  Stmt stmt = obstacle.empty() ? MakeStmt(Stmt::Kind::kCall, Locate(call))
                               : OpaqueStmt(call, obstacle);
  for (const ExprPtr& value : results) stmt.results.push_back(value->variable);
  if (!obstacle.empty()) {
    if (callee != nullptr && callee->isNoReturn()) {
      stmt.role = RoleOfExit(*callee);
    }
    Emit(std::move(stmt));
    return results;
  }

  if (result) stmt.args.push_back(result);
  if (callee == nullptr) {
    stmt.value = LowerScalar(*call.getCallee());
  } else {
    stmt.name = cxx_->LinkName(*callee);
    if (callee->isCXXInstanceMember() && ReceiverOf(call) != nullptr) {
      stmt.args.push_back(LowerArgument(*ReceiverOf(call)));
    }
  }
  for (const clang::Expr* argument : call.arguments()) {
    stmt.args.push_back(LowerArgument(*argument));
  }
  EmitSequenced(std::move(stmt), start);
  return results;
}

void Lowering::CallConstructor(const ExprPtr& address,
                               const clang::CXXConstructExpr& call) {
  const Mark start = Here();

  Stmt stmt = MakeStmt(Stmt::Kind::kCall, Locate(call));
  stmt.name = cxx_->LinkName(*call.getConstructor());
  stmt.args.push_back(address);
  for (const clang::Expr* argument : call.arguments()) {
    stmt.args.push_back(LowerArgument(*argument));
  }
  EmitSequenced(std::move(stmt), start);
}

Lowering::Values Lowering::LowerCall(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) {
    if (PointedPrototype(call) == nullptr) {
      return OpaqueValues(call, "a call through a pointer");
    }
    Stmt stmt = MakeStmt(Stmt::Kind::kCall, Locate(call));
    // A call is sequenced after the reads that find its target.
    const Mark start = Here();
    stmt.value = LowerScalar(*call.getCallee());
    return EmitCall(call, std::move(stmt), start);
  }
  if (auto values = LowerLibraryCall(call, *callee)) return *values;
  const std::string name = callee->getNameAsString();
  if (callee->isNoReturn()) {
    const Values values = OpaqueValues(call, "a call to '" + name + "'");
    out_->back().role = RoleOfExit(*callee);
    return values;
  }
  if (callee->isVariadic() || callee->hasAttr<clang::AsmLabelAttr>() ||
      callee->getBuiltinID() != 0) {
    return OpaqueValues(call, "a call to '" + name + "'");
  }
  Stmt stmt = MakeStmt(Stmt::Kind::kCall, Locate(call));
  stmt.name = Program::LinkName(name, unit_, !callee->isExternallyVisible());
  const clang::Expr& spelled = *call.getCallee()->IgnoreParenImpCasts();
  const clang::FunctionDecl& first = *callee->getFirstDecl();
  if (llvm::isa<clang::DeclRefExpr>(spelled) &&
      spelled.getBeginLoc().isFileID() && call.getBeginLoc().isFileID() &&
      !first.isImplicit() && first.getLexicalDeclContext()->isFileContext() &&
      !sources_.WasEverMacro(name)) {
    stmt.callee_text = sources_.Text(spelled.getSourceRange(), false);
  }
  return EmitCall(call, std::move(stmt), Here());
}

Lowering::Values Lowering::EmitCall(const clang::CallExpr& call, Stmt stmt,
                                    const Mark& start) {
  for (const clang::Expr* argument : call.arguments()) {
    for (ExprPtr& value : LowerValues(*argument)) stmt.args.push_back(value);
  }
  Values results = Temporaries(call.getType());
  for (const ExprPtr& result : results)
    stmt.results.push_back(result->variable);
  EmitSequenced(std::move(stmt), start);
  return results;
}

void Lowering::EmitSequenced(Stmt call, const Mark& start) {
  // It comes after the calls in its operands.
  for (size_t i = start.calls; i < calls_.size(); ++i) ++calls_[i].effects;
  call.loop = static_cast<int>(calls_.size());
  calls_.push_back({++effects_ - start.effects, start.has_written});
  Emit(std::move(call));
}

}  // namespace sluice::analyzer
