#include "analyzer/frontend/tree_editor.h"

#include <vector>

#include "analyzer/speculation/markers.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"

namespace sluice::analyzer {
namespace {

// Whether its children are not run where it stands.
bool IsSealed(const clang::Stmt& stmt) {
  if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(&stmt)) {
    return llvm::any_of(group->decls(), [](const clang::Decl* decl) {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(decl);
      return variable != nullptr &&
             (!variable->hasLocalStorage() || variable->isConstexpr());
    });
  }
  const auto* size = llvm::dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&stmt);
  return llvm::isa<clang::ConstantExpr, clang::CXXNoexceptExpr,
                   clang::PredefinedExpr, clang::AsmStmt>(stmt) ||
         (size != nullptr &&
          !size->getTypeOfArgument()->isVariablyModifiedType());
}

}  // namespace

clang::Expr* TreeEditor::Call(const llvm::Twine& symbol, clang::QualType result,
                              llvm::ArrayRef<clang::Expr*> arguments) {
  clang::FunctionDecl*& function = functions_[symbol.str()];
  if (function == nullptr) {
    std::vector<clang::QualType> types;
    for (const clang::Expr* argument : arguments)
      types.push_back(argument->getType().getUnqualifiedType());
    const clang::QualType type =
        context_.getFunctionType(result.getUnqualifiedType(), types, {});
    function = clang::FunctionDecl::Create(
        context_, context_.getTranslationUnitDecl(), {}, {},
        &context_.Idents.get(symbol.str()), type,
        context_.getTrivialTypeSourceInfo(type), clang::SC_Extern);
    std::vector<clang::ParmVarDecl*> parameters;
    parameters.reserve(types.size());
    for (const clang::QualType each : types) {
      parameters.push_back(
          clang::ParmVarDecl::Create(context_, function, {}, {}, nullptr, each,
                                     nullptr, clang::SC_None, nullptr));
    }
    function->setParams(parameters);
    function->addAttr(
        clang::AsmLabelAttr::CreateImplicit(context_, symbol.str(), false));
    function->addAttr(clang::NoThrowAttr::CreateImplicit(context_));
    markers_.insert(function);
  }
  clang::Expr* const name = clang::DeclRefExpr::Create(
      context_, {}, {}, function, false, clang::SourceLocation(),
      function->getType(),
      context_.getLangOpts().CPlusPlus ? clang::VK_LValue : clang::VK_PRValue);
  return clang::CallExpr::Create(
      context_,
      Cast(context_.getPointerType(function->getType()),
           clang::CK_FunctionToPointerDecay, name),
      arguments, function->getReturnType(), clang::VK_PRValue, {}, {});
}

bool TreeEditor::IsMarker(const clang::CallExpr& call) const {
  return markers_.contains(call.getDirectCallee());
}

clang::Expr* TreeEditor::Cast(clang::QualType type, clang::CastKind kind,
                              clang::Expr* operand) const {
  return clang::ImplicitCastExpr::Create(context_, type, kind, operand, nullptr,
                                         clang::VK_PRValue, {});
}

clang::Expr* TreeEditor::Integer(int value) const {
  return clang::IntegerLiteral::Create(context_, llvm::APInt(32, value),
                                       context_.IntTy, {});
}

clang::Expr* TreeEditor::Real(clang::QualType type, double value) const {
  return ToReal(
      type, clang::FloatingLiteral::Create(context_, llvm::APFloat(value), true,
                                           context_.DoubleTy, {}));
}

clang::Expr* TreeEditor::Zero(clang::QualType type) const {
  return new (context_) clang::ImplicitValueInitExpr(type);
}

clang::Expr* TreeEditor::ToReal(clang::QualType type,
                                clang::Expr* number) const {
  if (context_.hasSameUnqualifiedType(type, number->getType())) return number;
  return Cast(type,
              number->getType()->isRealFloatingType()
                  ? clang::CK_FloatingCast
                  : clang::CK_IntegralToFloating,
              number);
}

clang::Expr* TreeEditor::ToPointer(clang::QualType type,
                                   clang::Expr* pointer) const {
  return Cast(type, clang::CK_BitCast, pointer);
}

clang::Expr* TreeEditor::AddressOf(clang::Expr* object) const {
  return ToPointer(context_.VoidPtrTy,
                   clang::UnaryOperator::Create(
                       context_, object, clang::UO_AddrOf,
                       context_.getPointerType(object->getType()),
                       clang::VK_PRValue, clang::OK_Ordinary, {}, false, {}));
}

clang::Expr* TreeEditor::ObjectAt(clang::Expr* address,
                                  const clang::Expr& like) const {
  return clang::UnaryOperator::Create(
      context_, ToPointer(context_.getPointerType(like.getType()), address),
      clang::UO_Deref, like.getType(), like.getValueKind(), clang::OK_Ordinary,
      like.getExprLoc(), false, {});
}

clang::Expr* TreeEditor::Sequence(clang::Expr* first, clang::Expr* then) const {
  return clang::BinaryOperator::Create(
      context_, first, then, clang::BO_Comma, then->getType(),
      then->getValueKind(), then->getObjectKind(), then->getExprLoc(), {});
}

clang::Expr* TreeEditor::Logical(clang::BinaryOperatorKind kind, clang::Expr* a,
                                 clang::Expr* b) const {
  return clang::BinaryOperator::Create(context_, a, b, kind, context_.IntTy,
                                       clang::VK_PRValue, clang::OK_Ordinary,
                                       {}, {});
}

clang::Expr* TreeEditor::Choice(clang::Expr* condition, clang::Expr* then,
                                clang::Expr* otherwise) const {
  return new (context_) clang::ConditionalOperator(
      condition, {}, then, {}, otherwise, then->getType(), clang::VK_PRValue,
      clang::OK_Ordinary);
}

clang::Expr* TreeEditor::Obstructed(const llvm::Twine& reason,
                                    clang::Expr* expr) {
  return Sequence(Call(kObstacle + reason, context_.VoidTy), expr);
}

void EditTree(clang::Stmt*& root,
              const std::function<void(clang::Stmt*&)>& edit) {
  std::set<const clang::Stmt*> opened;
  // Each place comes up twice: to be opened, and to be edited.
  std::vector<std::pair<clang::Stmt**, bool>> stack = {{&root, false}};
  while (!stack.empty()) {
    const auto [place, is_open] = stack.back();
    stack.pop_back();
    clang::Stmt* const stmt = *place;
    if (is_open) edit(*place);
    if (stmt == nullptr || is_open) continue;
    stack.emplace_back(place, true);
    if (IsSealed(*stmt) || !opened.insert(stmt).second) continue;
    for (clang::Stmt*& child : stmt->children())
      stack.emplace_back(&child, false);
    if (llvm::isa<clang::LambdaExpr>(stmt)) stack.pop_back();
  }
}

}  // namespace sluice::analyzer
