// How a unit uses its variables, which decides how each is lowered.
#ifndef SLUICE_ANALYZER_FRONTEND_USAGE_H_
#define SLUICE_ANALYZER_FRONTEND_USAGE_H_

#include <functional>
#include <set>

#include "clang/AST/ASTContext.h"

namespace sluice::analyzer {

// Variables are their canonical declarations.
struct Usage {
  // Those that something other than a direct read or assignment can reach.
  std::set<const clang::VarDecl*> escaped;
  // Those that are assigned after their initialisation.
  std::set<const clang::VarDecl*> assigned;
  // The functions that are named other than to be called.
  std::set<const clang::FunctionDecl*> pointed_to;
  bool reads_errno = false;
};

Usage FindUsage(const clang::ASTContext& context);

// Calls `visit` on `root` and everything in it, parents first, without
// recursion.
void VisitTree(const clang::Stmt* root,
               const std::function<void(const clang::Stmt&)>& visit);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_USAGE_H_
