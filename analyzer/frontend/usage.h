// How a unit uses its variables, which decides how each is lowered.
#ifndef SLUICE_ANALYZER_FRONTEND_USAGE_H_
#define SLUICE_ANALYZER_FRONTEND_USAGE_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/frontend/source_map.h"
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

// For a C unit, and for one C++ function.
Usage FindUsage(const clang::ASTContext& context);
Usage FindUsage(const clang::FunctionDecl& definition);

// A function's body, and a constructor's initialisers.
std::vector<const clang::Stmt*> CodeOf(const clang::FunctionDecl& definition);

// How spliced text names a local. Empty if a macro may hide the name, or if it
// is that of a whole pack.
std::string LocalName(const clang::ValueDecl& local, const SourceMap& sources);

// The default argument or initialiser that it evaluates, which is no child of
// it. Null if there is none.
const clang::Expr* DefaultIn(const clang::Stmt& stmt);

// Calls `visit` on `root` and everything in it, parents first, without
// recursion. A lambda's body is a function of its own, and is left out.
void VisitTree(const clang::Stmt* root,
               const std::function<void(const clang::Stmt&)>& visit);
// The same, inside lambdas too.
void VisitAll(const clang::Stmt* body,
              const std::function<void(const clang::Stmt&)>& visit);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_USAGE_H_
