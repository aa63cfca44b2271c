#include "analyzer/frontend/usage.h"

#include <algorithm>
#include <vector>

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/ir/library.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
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

bool ReadsErrno(const clang::Stmt& stmt) {
  if (const auto* text = dyn_cast<clang::StringLiteral>(&stmt)) {
    return text->getBytes().contains("%m");
  }
  const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt);
  return name != nullptr && llvm::isa<clang::FunctionDecl>(name->getDecl()) &&
         EffectOf(NameOf(name->getDecl())) == Effect::kReadsErrno;
}

// In C++ any lvalue can be bound to a reference. So a variable stays in a
// register only if each mention of it, and each assignment to it, is used for
// nothing but its value.
class CxxScanner {
 public:
  explicit CxxScanner(Usage& usage) : usage_(usage) {}

  void Visit(const clang::Stmt& stmt) {
    usage_.reads_errno |= ReadsErrno(stmt);
    if (const auto* expr = dyn_cast<clang::Expr>(&stmt)) {
      return VisitExpr(*expr, expr->isPRValue() || valued_.contains(expr));
    }
    if (llvm::isa<clang::CompoundStmt, clang::IfStmt, clang::ForStmt,
                  clang::WhileStmt, clang::DoStmt, clang::CXXForRangeStmt,
                  clang::SwitchCase, clang::LabelStmt>(stmt)) {
      for (const clang::Stmt* child : stmt.children()) {
        Value(llvm::dyn_cast_or_null<clang::Expr>(child));
      }
    }
  }

 private:
  void Value(const clang::Expr* expr) {
    if (expr != nullptr) valued_.insert(&Unwrapped(*expr));
  }

  void Assign(const clang::Expr* target) {
    if (const auto* name = dyn_cast<clang::DeclRefExpr>(&Unwrapped(*target))) {
      Value(name);
      usage_.assigned.insert(VariableOf(name));
    }
  }

  void VisitExpr(const clang::Expr& expr, bool is_valued) {
    const auto* binary = dyn_cast<clang::BinaryOperator>(&expr);
    if (binary != nullptr && binary->isCommaOp()) Value(binary->getLHS());
    const auto operation = AsIteratorOperation(expr);
    if (operation && !operation->Assigns()) {
      Value(operation->left);
      Value(operation->right);
    } else if (is_valued) {
      VisitValued(expr);
      if (operation) {
        Assign(operation->left);
        Value(operation->right);
      }
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&expr)) {
      usage_.escaped.insert(VariableOf(name));
    }
  }

  void VisitValued(const clang::Expr& expr) {
    if (const auto* cast = dyn_cast<clang::CastExpr>(&expr)) {
      const clang::CastKind kind = cast->getCastKind();
      if (kind == clang::CK_LValueToRValue || kind == clang::CK_ToVoid ||
          kind == clang::CK_NoOp) {
        Value(cast->getSubExpr());
      }
    } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr)) {
      if (binary->isAssignmentOp()) Assign(binary->getLHS());
      if (binary->isCommaOp()) Value(binary->getRHS());
    } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expr)) {
      if (unary->isIncrementDecrementOp()) Assign(unary->getSubExpr());
    } else if (const auto* choice =
                   dyn_cast<clang::ConditionalOperator>(&expr)) {
      Value(choice->getTrueExpr());
      Value(choice->getFalseExpr());
    } else if (const auto* size =
                   dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&expr)) {
      if (!size->isArgumentType()) Value(size->getArgumentExpr());
    } else if (const auto* call = AsExtremum(expr)) {
      for (const clang::Expr* argument : call->arguments()) Value(argument);
    } else {
      Value(Forwarded(expr));
    }
  }

  Usage& usage_;
  std::set<const clang::Expr*> valued_;
};

void Scan(const clang::Stmt* root, Usage& usage) {
  std::set<const clang::DeclRefExpr*> direct;
  const auto assign = [&](const clang::Expr* target) {
    direct.insert(RootOf(target));
    if (const auto* variable = VariableOf(RootOf(target))) {
      usage.assigned.insert(variable);
    }
  };
  VisitTree(root, [&](const clang::Stmt& stmt) {
    usage.reads_errno |= ReadsErrno(stmt);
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
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt)) {
      if (!direct.contains(name)) {
        usage.escaped.insert(VariableOf(name));
        if (const auto* function =
                dyn_cast<clang::FunctionDecl>(name->getDecl())) {
          usage.pointed_to.insert(function->getFirstDecl());
        }
      }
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

Usage FindUsage(const clang::FunctionDecl& definition) {
  Usage usage;
  CxxScanner scanner(usage);
  for (const clang::Stmt* code : CodeOf(definition)) {
    VisitTree(code, [&](const clang::Stmt& stmt) { scanner.Visit(stmt); });
  }
  return usage;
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

std::string LocalName(const clang::ValueDecl& local, const SourceMap& sources) {
  const llvm::StringRef name = NameOf(&local);
  if (name.empty() || sources.WasEverMacro(name)) return "";
  // Reports name a loop after its counter.
  if (local.isImplicit() && name.starts_with("__begin")) return "element";
  const auto* function = dyn_cast<clang::FunctionDecl>(local.getDeclContext());
  const clang::FunctionDecl* pattern =
      function == nullptr ? nullptr
                          : function->getTemplateInstantiationPattern();
  const bool is_pack =
      pattern != nullptr &&
      llvm::any_of(pattern->parameters(), [&](const auto* parameter) {
        return parameter->isParameterPack() && NameOf(parameter) == name;
      });
  return is_pack ? "" : name.str();
}

const clang::Expr* DefaultIn(const clang::Stmt& stmt) {
  if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&stmt))
    return argument->getExpr();
  if (const auto* member = dyn_cast<clang::CXXDefaultInitExpr>(&stmt))
    return member->getExpr();
  const auto* list = dyn_cast<clang::InitListExpr>(&stmt);
  return list == nullptr ? nullptr : list->getArrayFiller();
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
    if (llvm::isa<clang::LambdaExpr>(stmt)) stack.pop_back();
    std::reverse(stack.begin() + first, stack.end());
  }
}

void VisitAll(const clang::Stmt* body,
              const std::function<void(const clang::Stmt&)>& visit) {
  VisitTree(body, [&](const clang::Stmt& stmt) {
    visit(stmt);
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&stmt)) {
      VisitAll(lambda->getBody(), visit);
    }
  });
}

}  // namespace sluice::analyzer
