// C++ calls and signatures. A reference, a class by value and `this` all travel
// as addresses, and a class result is built at an address that comes first.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/frontend/math_values.h"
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

bool PassesStructsToC(const clang::FunctionDecl& function) {
  return function.isExternC() &&
         PassesStructs(*function.getType()->castAs<clang::FunctionType>());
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

// Why the call cannot be lowered, or nothing.
std::string Obstacle(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) {
    const clang::QualType pointer = call.getCallee()->getType();
    const auto* type =
        pointer->isPointerType()
            ? pointer->getPointeeType()->getAs<clang::FunctionProtoType>()
            : nullptr;
    return type == nullptr || type->isVariadic() || PassesStructs(*type)
               ? "a call through a pointer"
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

}  // namespace

Stmt::Role RoleOfExit(const clang::FunctionDecl& callee) {
  return callee.getNameAsString() == kAssertionHandler
             ? Stmt::Role::kFailsAssertion
             : Stmt::Role::kNeverReturns;
}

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

void Lowering::LowerCxxSignature(const clang::FunctionDecl& declaration) {
  const clang::QualType result = declaration.getReturnType();
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&declaration);
  const bool is_lambda = method != nullptr && method->getParent()->isLambda();
  function_.is_transparent &= !PassesStructsToC(declaration) &&
                              !llvm::isa<clang::CXXDestructorDecl>(declaration);
  function_.may_run_ahead &= !is_lambda;
  if (IsClass(result)) {
    function_.constructs = true;
    result_ = Read(function_.parameters.emplace_back(
        program_.AddTemporary(Type::kPointer)));
  }
  if (method == nullptr || !method->isImplicitObjectMemberFunction()) return;
  const Variable* self = function_.parameters.emplace_back(
      is_lambda ? program_.AddTemporary(Type::kPointer) : AddThis());
  if (is_lambda) {
    BindCaptures(*method->getParent(), Read(self));
  } else {
    this_ = Read(self);
  }
}

const Variable* Lowering::AddThis() {
  return program_.AddVariable({.name = "this", .is_cxx = true});
}

void Lowering::BindCaptures(const clang::CXXRecordDecl& closure,
                            const ExprPtr& address) {
  auto field = closure.field_begin();
  for (const clang::LambdaCapture& capture : closure.captures()) {
    const clang::FieldDecl& holder = **field++;
    if (capture.capturesVLAType()) {
      function_.is_transparent = false;
      continue;
    }
    ExprPtr target = FieldAddress(address, holder);
    if (holder.getType()->isReferenceType() ||
        capture.getCaptureKind() == clang::LCK_This) {
      target = Load(Type::kPointer, target, function_.location);
    }
    if (capture.capturesThis()) {
      this_ = Read(AddThis());
      Emit(Declare(this_->variable));
      Emit(Assign(this_->variable, target));
    } else {
      Bind(*capture.getCapturedVar(), target);
    }
  }
}

const Variable* Lowering::DeclareReference(
    const clang::ValueDecl& declaration) {
  const std::string name = LocalName(declaration, sources_);
  const Variable* pointer =
      program_.AddVariable({.name = name, .is_cxx = true, .lvalue = name});
  locals_[&declaration] = {{}, Read(pointer)};
  return pointer;
}

void Lowering::Bind(const clang::ValueDecl& declaration, ExprPtr address) {
  const Location location = sources_.Locate(declaration.getLocation());
  const Variable* pointer = DeclareReference(declaration);
  Emit(Declare(pointer, nullptr, location));
  Emit(Assign(pointer, std::move(address), location));
}

void Lowering::LowerInitialisers(const clang::CXXConstructorDecl& constructor) {
  const clang::CXXRecordDecl& record = *constructor.getParent();
  function_.constructs = true;
  function_.may_be_announced = false;
  // It also stores pointers to tables, or depends on who derives from it.
  if (record.isDynamicClass()) {
    return Emit(Opaque("a class with virtual functions", function_.location));
  }
  for (const clang::CXXCtorInitializer* part : constructor.inits()) {
    const clang::Expr& value = *part->getInit();
    const clang::FieldDecl* field = part->getMember();
    FullExpression([&] {
      if (field != nullptr) {
        ConstructField(this_, *field, value);
      } else if (part->isBaseInitializer()) {
        const clang::QualType base(part->getBaseClass(), 0);
        Construct(Offset(this_, BaseOffset(record, base)), value);
      } else if (part->isDelegatingInitializer()) {
        Construct(this_, value);
      } else {
        OpaqueValues(value, "an initialiser that is not understood");
      }
    });
  }
}

}  // namespace sluice::analyzer
