// The compiler chooses the order of most operands, and a task is built by
// another compiler than the reference. So where one operand calls a function
// and another reads memory, the task must show that the order makes no
// difference: either the link finds the function pure, or the other operand has
// the same value before and after it. Otherwise the iteration runs as written.
#ifndef SLUICE_ANALYZER_FRONTEND_OPERAND_ORDER_H_
#define SLUICE_ANALYZER_FRONTEND_OPERAND_ORDER_H_

#include <map>
#include <set>
#include <vector>

#include "analyzer/frontend/tree_editor.h"
#include "analyzer/frontend/usage.h"

namespace sluice::analyzer {

// Library code needs such tests only where the operands call back into the
// user's code, or draw random numbers. This finds those few functions.
class Callbacks {
 public:
  // Follows the calls from the user's `definitions`.
  explicit Callbacks(
      const std::vector<const clang::FunctionDecl*>& definitions);

  bool MayCallBack(const clang::FunctionDecl& function) const;
  // The definitions, other than the user's, that may.
  const std::vector<const clang::FunctionDecl*>& callers() const {
    return callers_;
  }

 private:
  bool Study(const clang::FunctionDecl& function);
  bool StudyCallees(const clang::FunctionDecl& definition);

  // By canonical declaration.
  std::map<const clang::FunctionDecl*, bool> calls_back_;
  std::vector<const clang::FunctionDecl*> callers_;
};

// For one unit.
class OperandOrder {
 public:
  using Callees = std::set<const clang::FunctionDecl*>;

  OperandOrder(const clang::ASTContext& context, TreeEditor& editor)
      : context_(context), editor_(editor) {}

  // Adds the tests to one of a function's statements, and all within it. With
  // `callbacks`, it tests only between operands that both may call back.
  void AddTests(clang::Stmt*& code, const Usage& usage,
                const Callbacks* callbacks = nullptr);

  // By number, what each marker of purity asks about.
  const std::vector<Callees>& questions() const { return questions_; }

 private:
  // What evaluating an expression may do.
  struct Effects {
    int size = 0;
    bool reads = false;
    bool writes = false;
    // It calls something that the link cannot judge.
    bool is_impure = false;
    bool has_temporaries = false;
    Callees callees;
    // Locals whose addresses are never taken.
    std::set<const clang::VarDecl*> named;
    std::set<const clang::VarDecl*> assigned;

    void Add(const Effects& part);
    bool Calls() const { return is_impure || !callees.empty(); }
    bool Touches() const { return reads || writes || Calls(); }
  };
  struct Operand {
    clang::Stmt** place;
    clang::Expr* expr;
    const Effects* effects;
  };

  void Edit(clang::Stmt*& code, const Callbacks* callbacks);
  Effects EffectsOf(const clang::Stmt& stmt);
  const Effects& EffectsOfDefault(const clang::Expr& value);
  void AddAccess(const clang::Expr& object, bool writes,
                 Effects& effects) const;
  void AddCall(const clang::CallExpr& call, Effects& effects) const;
  std::vector<Operand> UnorderedOperands(clang::Stmt& stmt);
  void Test(const Operand& caller, const Operand& other);
  clang::Expr* IsPure(const Effects& effects);
  clang::Expr* AsScalar(clang::Expr* expr) const;

  const clang::ASTContext& context_;
  TreeEditor& editor_;
  const Usage* usage_ = nullptr;
  std::map<const clang::Stmt*, Effects> effects_;
  // Default arguments and initialisers, which many places share.
  std::map<const clang::Expr*, Effects> defaults_;
  std::vector<Callees> questions_;
  int comparisons_ = 0;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_OPERAND_ORDER_H_
