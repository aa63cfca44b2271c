// Speculation inserts marker calls and tests into Clang's tree after semantic
// analysis has ended. Nothing checks such nodes, so each must be built exactly
// as Clang's Sema would have built it. This builds the few kinds needed.
#ifndef SLUICE_ANALYZER_FRONTEND_TREE_EDITOR_H_
#define SLUICE_ANALYZER_FRONTEND_TREE_EDITOR_H_

#include <functional>
#include <map>
#include <set>
#include <string>

#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"

namespace sluice::analyzer {

class TreeEditor {
 public:
  explicit TreeEditor(clang::ASTContext& context) : context_(context) {}

  // A call to the function that has this symbol, and the arguments' types.
  clang::Expr* Call(const llvm::Twine& symbol, clang::QualType result,
                    llvm::ArrayRef<clang::Expr*> arguments = {});
  // Whether Call has made its callee.
  bool IsMarker(const clang::CallExpr& call) const;

  clang::Expr* Integer(int value) const;
  clang::Expr* Real(clang::QualType type, double value) const;
  clang::Expr* Zero(clang::QualType type) const;
  // From any number to a float or a double.
  clang::Expr* ToReal(clang::QualType type, clang::Expr* number) const;
  // Of an lvalue or an xvalue, as a void pointer; and back, as `like` is.
  clang::Expr* AddressOf(clang::Expr* object) const;
  clang::Expr* ObjectAt(clang::Expr* address, const clang::Expr& like) const;
  clang::Expr* ToPointer(clang::QualType type, clang::Expr* pointer) const;
  clang::Expr* Sequence(clang::Expr* first, clang::Expr* then) const;
  // For ints, with && or ||.
  clang::Expr* Logical(clang::BinaryOperatorKind kind, clang::Expr* a,
                       clang::Expr* b) const;
  clang::Expr* Choice(clang::Expr* condition, clang::Expr* then,
                      clang::Expr* otherwise) const;
  // Ends a task before `expr` is evaluated.
  clang::Expr* Obstructed(const llvm::Twine& reason, clang::Expr* expr);

 private:
  clang::Expr* Cast(clang::QualType type, clang::CastKind kind,
                    clang::Expr* operand) const;

  clang::ASTContext& context_;
  std::map<std::string, clang::FunctionDecl*> functions_;
  std::set<const clang::FunctionDecl*> markers_;
};

// Calls `edit` on each place that holds a statement which runs as part of
// `root`, children first, and only once if two share it. A lambda's body is a
// function of its own, and is left out.
void EditTree(clang::Stmt*& root,
              const std::function<void(clang::Stmt*&)>& edit);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_TREE_EDITOR_H_
