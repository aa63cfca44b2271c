#include "analyzer/frontend/cxx_library.h"

#include <algorithm>

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

const clang::TemplateArgumentList* ArgumentsOf(
    clang::QualType type, std::initializer_list<llvm::StringRef> names) {
  const auto* record =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(
          type->getAsCXXRecordDecl());
  return record != nullptr && llvm::is_contained(names, NameOf(record)) &&
                 IsStandard(*record)
             ? &record->getTemplateArgs()
             : nullptr;
}

bool IsNumber(clang::QualType type) {
  return type->isBuiltinType() && type->isArithmeticType() &&
         !type.isVolatileQualified();
}

bool IsIterator(const clang::Expr* expr) {
  return !IteratedPointer(expr->getType()).isNull();
}

}  // namespace

const clang::Expr& Unwrapped(const clang::Expr& expr) {
  const clang::Expr* bare = expr.IgnoreParens();
  if (const auto* whole = dyn_cast<clang::ExprWithCleanups>(bare)) {
    return Unwrapped(*whole->getSubExpr());
  }
  if (const auto* value = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(bare)) {
    return Unwrapped(*value->getReplacement());
  }
  if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(bare)) {
    return Unwrapped(*argument->getExpr());
  }
  if (const auto* member = dyn_cast<clang::CXXDefaultInitExpr>(bare)) {
    return Unwrapped(*member->getExpr());
  }
  return *bare;
}

llvm::StringRef NameOf(const clang::NamedDecl* declaration) {
  return declaration != nullptr && declaration->getIdentifier() != nullptr
             ? declaration->getName()
             : "";
}

bool IsStandard(const clang::Decl& declaration) {
  llvm::StringRef outermost;
  for (const clang::DeclContext* scope = declaration.getDeclContext();
       scope != nullptr; scope = scope->getParent()) {
    if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) {
      outermost = NameOf(space);
    }
  }
  return (outermost == "std" || outermost == "__gnu_cxx") &&
         declaration.getASTContext().getSourceManager().isInSystemHeader(
             declaration.getLocation());
}

const clang::CallExpr* AsStandardCall(
    const clang::Expr& expr, std::initializer_list<llvm::StringRef> names) {
  const auto* call = dyn_cast<clang::CallExpr>(&expr);
  const clang::FunctionDecl* callee =
      call == nullptr ? nullptr : call->getDirectCallee();
  return callee != nullptr && llvm::is_contained(names, NameOf(callee)) &&
                 callee->isInStdNamespace() && IsStandard(*callee)
             ? call
             : nullptr;
}

const clang::Expr* Forwarded(const clang::Expr& expr) {
  const clang::CallExpr* call =
      AsStandardCall(expr, {"move", "forward", "as_const", "move_if_noexcept"});
  return call != nullptr && call->getNumArgs() == 1 ? call->getArg(0) : nullptr;
}

const clang::CallExpr* AsExtremum(const clang::Expr& expr) {
  const clang::CallExpr* call = AsStandardCall(expr, {"min", "max", "clamp"});
  if (call == nullptr || !IsNumber(call->getType())) return nullptr;
  const bool clamps = NameOf(call->getDirectCallee()) == "clamp";
  return call->isGLValue() && call->getNumArgs() == (clamps ? 3 : 2) ? call
                                                                     : nullptr;
}

const clang::CallExpr* AsSearch(const clang::Expr& expr) {
  const clang::CallExpr* call =
      AsStandardCall(expr, {"min_element", "max_element"});
  if (call == nullptr || call->getNumArgs() != 2) return nullptr;
  const clang::QualType pointer =
      IsIterator(call) ? IteratedPointer(call->getType()) : call->getType();
  return pointer->isPointerType() && IsNumber(pointer->getPointeeType())
             ? call
             : nullptr;
}

bool HasDestructor(clang::QualType type) {
  if (type.isDestructedType() == clang::QualType::DK_none) return false;
  const clang::CXXRecordDecl* record =
      type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  const clang::CXXDestructorDecl* destructor =
      record == nullptr ? nullptr : record->getDestructor();
  const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(
      destructor == nullptr ? nullptr : destructor->getBody());
  return body == nullptr || !body->body_empty() || destructor->isWeak() ||
         llvm::any_of(
             record->bases(),
             [](const auto& base) { return HasDestructor(base.getType()); }) ||
         llvm::any_of(record->fields(), [](const auto* field) {
           return HasDestructor(field->getType());
         });
}

bool IsAlgorithm(const clang::Expr& expr) {
  const auto* update = dyn_cast<clang::CXXOperatorCallExpr>(&expr);
  if (update != nullptr && update->isAssignmentOp() &&
      update->getOperator() != clang::OO_Equal) {
    return ArgumentsOf(update->getArg(0)->getType(), {"valarray"}) != nullptr;
  }
  return AsStandardCall(expr, {"transform", "fill", "fill_n", "for_each",
                               "for_each_n", "generate", "generate_n", "iota",
                               "replace", "replace_if", "swap_ranges"}) !=
         nullptr;
}

clang::QualType IteratedPointer(clang::QualType type) {
  const auto* arguments =
      ArgumentsOf(type, {"__normal_iterator", "__wrap_iter"});
  if (arguments == nullptr) return {};
  const clang::QualType pointer = arguments->get(0).getAsType();
  return pointer->isPointerType() ? pointer : clang::QualType();
}

bool IteratorOperation::Assigns() const {
  return op == clang::OO_Equal || op == clang::OO_PlusEqual ||
         op == clang::OO_MinusEqual || op == clang::OO_PlusPlus ||
         op == clang::OO_MinusMinus;
}

std::optional<IteratorOperation> AsIteratorOperation(const clang::Expr& expr) {
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&expr)) {
    if (!IsIterator(made)) return std::nullopt;
    if (made->getNumArgs() == 0) return IteratorOperation{};
    if (made->getNumArgs() > 1) return std::nullopt;
    return IteratorOperation{.left = made->getArg(0)};
  }
  if (const auto* order = dyn_cast<clang::CXXRewrittenBinaryOperator>(&expr)) {
    const auto parts = order->getDecomposedForm();
    if (!IsIterator(parts.LHS) || !IsIterator(parts.RHS) ||
        parts.Opcode == clang::BO_Cmp) {
      return std::nullopt;
    }
    return IteratorOperation{
        clang::BinaryOperator::getOverloadedOperator(parts.Opcode), parts.LHS,
        parts.RHS};
  }
  const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(&expr);
  if (call == nullptr || call->getDirectCallee() == nullptr ||
      !IsStandard(*call->getDirectCallee()) ||
      call->getOperator() == clang::OO_Spaceship) {
    return std::nullopt;
  }
  const auto is_operand = [](const clang::Expr* operand) {
    return IsIterator(operand) || operand->getType()->isIntegerType();
  };
  if (!std::any_of(call->arg_begin(), call->arg_end(), IsIterator) ||
      !std::all_of(call->arg_begin(), call->arg_end(), is_operand)) {
    return std::nullopt;
  }
  return IteratorOperation{call->getOperator(), call->getArg(0),
                           call->getNumArgs() > 1 ? call->getArg(1) : nullptr};
}

clang::QualType VectorElement(clang::QualType type) {
  const auto* arguments = ArgumentsOf(type, {"vector"});
  if (arguments == nullptr || type.isVolatileQualified()) return {};
  const clang::QualType element = arguments->get(0).getAsType();
  const clang::ASTContext& context =
      type->getAsCXXRecordDecl()->getASTContext();
  return IsNumber(element) && !element->isBooleanType() &&
                 ArgumentsOf(arguments->get(1).getAsType(), {"allocator"}) !=
                     nullptr &&
                 context.getTypeSize(type) ==
                     3 * context.getTypeSize(context.VoidPtrTy)
             ? element
             : clang::QualType();
}

}  // namespace sluice::analyzer
