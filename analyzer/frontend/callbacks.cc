#include "analyzer/frontend/callbacks.h"

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/usage.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

bool DrawsNumber(const clang::FunctionDecl& function) {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return method != nullptr
             ? method->getOverloadedOperator() == clang::OO_Call &&
                   NameOf(method->getParent()).ends_with("_engine")
             : NameOf(&function) == "rand" || NameOf(&function) == "rand_r";
}

}  // namespace

Callbacks::Callbacks(
    const std::vector<const clang::FunctionDecl*>& definitions) {
  for (const clang::FunctionDecl* function : definitions)
    calls_back_[function->getCanonicalDecl()] = true;
  for (const clang::FunctionDecl* function : definitions)
    StudyCallees(*function);
}

bool Callbacks::MayCallBack(const clang::FunctionDecl& function) const {
  const auto found = calls_back_.find(function.getCanonicalDecl());
  return found == calls_back_.end() || found->second;
}

bool Callbacks::Study(const clang::FunctionDecl& function) {
  const auto [entry, is_new] = calls_back_.try_emplace(
      function.getCanonicalDecl(), DrawsNumber(function));
  const clang::FunctionDecl* definition = nullptr;
  if (!is_new || entry->second) return entry->second;
  // One that has no body here may be in another of the user's files.
  if (!function.hasBody(definition) || definition->getBody() == nullptr) {
    return entry->second =
               !function.isImplicit() && !function.isDefaulted() &&
               !function.getASTContext().getSourceManager().isInSystemHeader(
                   function.getLocation());
  }
  if (!StudyCallees(*definition)) return false;
  callers_.push_back(definition);
  return entry->second = true;
}

bool Callbacks::StudyCallees(const clang::FunctionDecl& definition) {
  bool calls_back = false;
  for (auto parts = CodeOf(definition); !parts.empty();) {
    const clang::Stmt* const code = parts.back();
    parts.pop_back();
    VisitTree(code, [&](const clang::Stmt& stmt) {
      if (const clang::Expr* value = DefaultIn(stmt)) parts.push_back(value);
      if (const auto* made = llvm::dyn_cast<clang::CXXConstructExpr>(&stmt))
        calls_back |= Study(*made->getConstructor());
      const auto* call = llvm::dyn_cast<clang::CallExpr>(&stmt);
      if (call == nullptr ||
          llvm::isa<clang::CXXPseudoDestructorExpr>(call->getCallee()))
        return;
      const clang::FunctionDecl* const callee = call->getDirectCallee();
      calls_back |= callee == nullptr || Study(*callee);
    });
  }
  return calls_back;
}

}  // namespace sluice::analyzer
