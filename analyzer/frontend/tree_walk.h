// Most questions about a function are searches of its syntax tree. Clang's own
// visitors recurse, which overflows the stack on generated code, and they miss
// some array bounds. These functions do neither.
#ifndef SLUICE_ANALYZER_FRONTEND_TREE_WALK_H_
#define SLUICE_ANALYZER_FRONTEND_TREE_WALK_H_

#include <vector>

#include "clang/AST/Decl.h"
#include "clang/AST/Expr.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace sluice::analyzer {

// A lambda's body is a function of its own, so a walk normally leaves it out.
enum class Lambdas : bool { kSkip, kEnter };

// Calls `visit` on `root`, which may be null, and all in it, parents first.
void VisitTree(const clang::Stmt* root,
               llvm::function_ref<void(const clang::Stmt&)> visit,
               Lambdas lambdas = Lambdas::kSkip);
bool AnyIn(const clang::Stmt* root,
           llvm::function_ref<bool(const clang::Stmt&)> test);

template <typename Node>
std::vector<const Node*> NodesIn(const clang::Stmt* root,
                                 Lambdas lambdas = Lambdas::kSkip) {
  std::vector<const Node*> nodes;
  const auto add = [&](const clang::Stmt& stmt) {
    if (const auto* node = llvm::dyn_cast<Node>(&stmt)) nodes.push_back(node);
  };
  VisitTree(root, add, lambdas);
  return nodes;
}

// What the declaration statements in `root` declare.
template <typename Declaration>
std::vector<const Declaration*> LocalsIn(const clang::Stmt* root,
                                         Lambdas lambdas = Lambdas::kSkip) {
  std::vector<const Declaration*> locals;
  for (const auto* group : NodesIn<clang::DeclStmt>(root, lambdas)) {
    for (const clang::Decl* each : group->decls()) {
      if (const auto* local = llvm::dyn_cast<Declaration>(each))
        locals.push_back(local);
    }
  }
  return locals;
}

// A constructor's initialisers, and the body.
std::vector<const clang::Stmt*> CodeOf(const clang::FunctionDecl& definition);

bool IsSourceLoop(const clang::Stmt& stmt);

// Each of these is null if the statement is not of that kind.
// The function that a direct call names.
const clang::FunctionDecl* CalleeOf(const clang::Stmt& stmt);
// The variable that a name stands for.
const clang::VarDecl* VariableNamedBy(const clang::Stmt& stmt);
// The operand that a built-in assignment, ++ or -- writes.
const clang::Expr* AssignedBy(const clang::Stmt& stmt);
// A default argument or initialiser, which runs here but is no child.
const clang::Expr* DefaultIn(const clang::Stmt& stmt);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_TREE_WALK_H_
