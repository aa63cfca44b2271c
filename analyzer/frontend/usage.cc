#include "analyzer/frontend/usage.h"

#include <algorithm>
#include <vector>

#include "analyzer/ir/library.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// The `v` in `v`, `v.a` or `v.a.b`.
const clang::DeclRefExpr* RootOf(const clang::Expr* expr) {
  expr = expr->IgnoreParens();
  while (const auto* member = dyn_cast<clang::MemberExpr>(expr)) {
    if (member->isArrow()) return nullptr;
    expr = member->getBase()->IgnoreParens();
  }
  return dyn_cast<clang::DeclRefExpr>(expr);
}

const clang::VarDecl* VariableOf(const clang::DeclRefExpr* reference) {
  if (reference == nullptr) return nullptr;
  const auto* variable = dyn_cast<clang::VarDecl>(reference->getDecl());
  return variable == nullptr ? nullptr : variable->getCanonicalDecl();
}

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

void Scan(const clang::Stmt* root, Usage& usage) {
  std::set<const clang::DeclRefExpr*> direct;
  const auto assign = [&](const clang::Expr* target) {
    direct.insert(RootOf(target));
    if (const auto* variable = VariableOf(RootOf(target))) {
      usage.assigned.insert(variable);
    }
  };
  VisitTree(root, [&](const clang::Stmt& stmt) {
    if (const auto* cast = dyn_cast<clang::CastExpr>(&stmt)) {
      if (cast->getCastKind() == clang::CK_LValueToRValue) {
        direct.insert(RootOf(cast->getSubExpr()));
      }
    } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&stmt)) {
      if (binary->isAssignmentOp()) assign(binary->getLHS());
    } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(&stmt)) {
      if (unary->isIncrementDecrementOp()) assign(unary->getSubExpr());
    } else if (const auto* size =
                   dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&stmt)) {
      if (!size->isArgumentType())
        direct.insert(RootOf(size->getArgumentExpr()));
    } else if (const auto* call = dyn_cast<clang::CallExpr>(&stmt)) {
      if (call->getDirectCallee() != nullptr) {
        direct.insert(RootOf(call->getCallee()->IgnoreParenImpCasts()));
      }
    } else if (const auto* text = dyn_cast<clang::StringLiteral>(&stmt)) {
      usage.reads_errno |= text->getBytes().contains("%m");
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt)) {
      if (!direct.contains(name)) {
        usage.escaped.insert(VariableOf(name));
        if (const auto* function =
                dyn_cast<clang::FunctionDecl>(name->getDecl())) {
          usage.pointed_to.insert(function->getFirstDecl());
        }
      }
      usage.reads_errno |=
          llvm::isa<clang::FunctionDecl>(name->getDecl()) &&
          EffectOf(name->getDecl()->getName()) == Effect::kReadsErrno;
    }
  });
}

}  // namespace

Usage FindUsage(const clang::ASTContext& context) {
  Usage usage;
  for (const clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
    if (const auto* function = dyn_cast<clang::FunctionDecl>(decl)) {
      if (function->doesThisDeclarationHaveABody() &&
          (function->isReferenced() ||
           !context.getSourceManager().isInSystemHeader(decl->getLocation()))) {
        Scan(function->getBody(), usage);
      }
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(decl)) {
      Scan(variable->getInit(), usage);
    }
  }
  return usage;
}

void VisitTree(const clang::Stmt* root,
               const std::function<void(const clang::Stmt&)>& visit) {
  std::vector<const clang::Stmt*> stack = {root};
  while (!stack.empty()) {
    const clang::Stmt* stmt = stack.back();
    stack.pop_back();
    if (stmt == nullptr) continue;
    visit(*stmt);
    const auto first = static_cast<std::ptrdiff_t>(stack.size());
    AddHiddenChildren(*stmt, stack);
    for (const clang::Stmt* child : stmt->children()) stack.push_back(child);
    std::reverse(stack.begin() + first, stack.end());
  }
}

}  // namespace sluice::analyzer
