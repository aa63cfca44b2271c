#include "analyzer/frontend/usage.h"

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
    } else if (const clang::Expr* target = AssignedBy(expr)) {
      Assign(target);
    } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr)) {
      if (binary->isCommaOp()) Value(binary->getRHS());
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
  VisitTree(root, [&](const clang::Stmt& stmt) {
    usage.reads_errno |= ReadsErrno(stmt);
    if (const auto* cast = dyn_cast<clang::CastExpr>(&stmt)) {
      if (cast->getCastKind() == clang::CK_LValueToRValue) {
        direct.insert(RootOf(cast->getSubExpr()));
      }
    } else if (const clang::Expr* target = AssignedBy(stmt)) {
      direct.insert(RootOf(target));
      if (const auto* variable = VariableOf(RootOf(target)))
        usage.assigned.insert(variable);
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
  std::set<llvm::StringRef> aliased;
  for (const clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
    if (const auto* function = dyn_cast<clang::FunctionDecl>(decl)) {
      if (function->doesThisDeclarationHaveABody() &&
          (function->isReferenced() ||
           !context.getSourceManager().isInSystemHeader(decl->getLocation()))) {
        Scan(function->getBody(), usage);
      }
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(decl)) {
      Scan(variable->getInit(), usage);
      if (const auto* alias = variable->getAttr<clang::AliasAttr>())
        aliased.insert(alias->getAliasee());
    }
  }
  for (const clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
    const auto* variable = dyn_cast<clang::VarDecl>(decl);
    if (variable != nullptr && aliased.contains(NameOf(variable))) {
      usage.escaped.insert(variable->getCanonicalDecl());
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

}  // namespace sluice::analyzer
