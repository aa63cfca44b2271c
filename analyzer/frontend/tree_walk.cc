#include "analyzer/frontend/tree_walk.h"

#include <algorithm>

#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// Adds the bounds of the variable-length arrays that `type` spells out.
void AddBounds(clang::QualType type, std::vector<const clang::Stmt*>& out) {
  while (!type.isNull() && type->isVariablyModifiedType()) {
    const clang::Type* bare = type.IgnoreParens().getTypePtr();
    if (const auto* array = dyn_cast<clang::VariableArrayType>(bare)) {
      out.push_back(array->getSizeExpr());
    }
    const auto* array = dyn_cast<clang::ArrayType>(bare);
    type = array != nullptr ? array->getElementType() : bare->getPointeeType();
  }
}

// Clang does not count the bounds behind a pointer as a statement's children.
void AddHiddenChildren(const clang::Stmt& stmt,
                       std::vector<const clang::Stmt*>& out) {
  if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(&stmt)) {
    AddBounds(cast->getTypeAsWritten(), out);
  } else if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
    for (const clang::Decl* decl : group->decls()) {
      clang::QualType type;
      if (const auto* variable = dyn_cast<clang::VarDecl>(decl)) {
        type = variable->getType();
      } else if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(decl)) {
        type = alias->getUnderlyingType();
      }
      if (!type.isNull() && type->isPointerType()) AddBounds(type, out);
    }
  }
}

}  // namespace

void VisitTree(const clang::Stmt* root,
               llvm::function_ref<void(const clang::Stmt&)> visit,
               Lambdas lambdas) {
  std::vector<const clang::Stmt*> stack = {root};
  while (!stack.empty()) {
    const clang::Stmt* stmt = stack.back();
    stack.pop_back();
    if (stmt == nullptr) continue;
    visit(*stmt);
    const auto first = static_cast<std::ptrdiff_t>(stack.size());
    AddHiddenChildren(*stmt, stack);
    for (const clang::Stmt* child : stmt->children()) stack.push_back(child);
    // A lambda's last child is its body.
    if (lambdas == Lambdas::kSkip && llvm::isa<clang::LambdaExpr>(stmt))
      stack.pop_back();
    std::reverse(stack.begin() + first, stack.end());
  }
}

bool AnyIn(const clang::Stmt* root,
           llvm::function_ref<bool(const clang::Stmt&)> test) {
  bool found = false;
  VisitTree(root, [&](const auto& stmt) { found = found || test(stmt); });
  return found;
}

const clang::FunctionDecl* CalleeOf(const clang::Stmt& stmt) {
  const auto* call = dyn_cast<clang::CallExpr>(&stmt);
  return call == nullptr ? nullptr : call->getDirectCallee();
}

const clang::VarDecl* VariableNamedBy(const clang::Stmt& stmt) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt);
  return name == nullptr ? nullptr : dyn_cast<clang::VarDecl>(name->getDecl());
}

const clang::Expr* AssignedBy(const clang::Stmt& stmt) {
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&stmt))
    return binary->isAssignmentOp() ? binary->getLHS() : nullptr;
  const auto* unary = dyn_cast<clang::UnaryOperator>(&stmt);
  return unary != nullptr && unary->isIncrementDecrementOp()
             ? unary->getSubExpr()
             : nullptr;
}

std::vector<const clang::Stmt*> CodeOf(const clang::FunctionDecl& definition) {
  std::vector<const clang::Stmt*> code;
  if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(&definition)) {
    for (const clang::CXXCtorInitializer* part : made->inits()) {
      code.push_back(part->getInit());
    }
  }
  code.push_back(definition.getBody());
  return code;
}

const clang::Expr* DefaultIn(const clang::Stmt& stmt) {
  if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&stmt))
    return argument->getExpr();
  if (const auto* member = dyn_cast<clang::CXXDefaultInitExpr>(&stmt))
    return member->getExpr();
  const auto* list = dyn_cast<clang::InitListExpr>(&stmt);
  return list == nullptr ? nullptr : list->getArrayFiller();
}

bool IsSourceLoop(const clang::Stmt& stmt) {
  return llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt,
                   clang::CXXForRangeStmt>(stmt);
}

}  // namespace sluice::analyzer
