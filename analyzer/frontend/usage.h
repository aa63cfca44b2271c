// Lowering keeps a variable in registers only if nothing can reach it through a
// pointer, and takes it for a constant only if nothing assigns to it. This
// finds the variables that escape, and those that are assigned.
#ifndef SLUICE_ANALYZER_FRONTEND_USAGE_H_
#define SLUICE_ANALYZER_FRONTEND_USAGE_H_

#include <set>
#include <string>

#include "analyzer/frontend/source_map.h"
#include "analyzer/frontend/tree_walk.h"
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

// How spliced text names a local. Empty if a macro may hide the name, or if it
// is that of a whole pack.
std::string LocalName(const clang::ValueDecl& local, const SourceMap& sources);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_USAGE_H_
