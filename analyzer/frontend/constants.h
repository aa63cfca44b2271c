// To know whether a compiler might fold a math call, Sluice must know which
// constants it might find for the arguments, by inlining, unrolling or
// following one path. This analysis ignores statement order and calling
// context, so it finds too many. Where it loses track, it says that there may
// be others.
#ifndef SLUICE_ANALYZER_FRONTEND_CONSTANTS_H_
#define SLUICE_ANALYZER_FRONTEND_CONSTANTS_H_

#include <map>
#include <set>
#include <vector>

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"

namespace sluice::analyzer {

struct Constants {
  // For each number, whether only some paths through a function give it, as a
  // clamp's bound or a counter's first value.
  std::map<double, bool> numbers;
  // There may be others, such as the counter of a loop that is unrolled.
  bool is_open = false;

  bool empty() const { return numbers.empty() && !is_open; }
  bool operator==(const Constants&) const = default;
};

class ConstantFinder {
 public:
  // With `sees_callers`, the compiler may know the arguments that other units
  // pass, as under link-time optimisation.
  ConstantFinder(const clang::ASTContext& context, bool sees_callers)
      : context_(context), sees_callers_(sees_callers) {}

  // Call for every function before Find.
  void Add(const clang::FunctionDecl& definition);
  Constants Find(const clang::Expr& expr);

 private:
  // A value that a variable, member or array may get, or a function return.
  struct Source {
    const clang::Expr* value;
    // It is given before the function starts, by a caller.
    bool is_argument = false;
  };

  void AddStatement(const clang::Stmt& stmt,
                    const clang::FunctionDecl& function);
  void AddLoop(const clang::Stmt& loop, const clang::Expr* test);
  // What is stored through a pointer or a reference comes back to `place`.
  void AddAlias(const clang::VarDecl& alias, const clang::Expr& place);
  void Escape(const clang::Expr& place);
  void AddSource(const clang::Decl* holder, const clang::Expr* value,
                 bool is_argument = false);
  void AddStore(const clang::Expr& place, const clang::Expr& value);
  void AddArguments(const clang::FunctionDecl* callee,
                    llvm::ArrayRef<const clang::Expr*> arguments);
  void AddMembers(const clang::InitListExpr& list);
  // The step of a loop that is too long to unroll, or null.
  const clang::Expr* LongStep(const clang::ForStmt& loop) const;

  Constants Held(const clang::Decl& holder);
  Constants Gather(const clang::Decl& holder);
  // Whether it counts a loop that is small and short enough to unroll.
  bool IsUnrolled(const clang::Decl& counter);
  bool HasUnseenSources(const clang::Decl& holder) const;
  Constants Evaluate(const clang::Expr& expr);
  Constants Dispatch(const clang::Expr& expr);
  Constants EvaluateUnary(const clang::UnaryOperator& unary);
  Constants EvaluateBinary(const clang::BinaryOperator& binary);
  Constants EvaluateCall(const clang::CallExpr& call);
  Constants Element(const clang::Expr& array, const clang::Expr& index);
  // The result of code that is not followed, unless an argument is data.
  Constants FromLibrary(const clang::CallExpr& call);
  Constants Either(llvm::ArrayRef<const clang::Expr*> choices, bool branches);

  const clang::ASTContext& context_;
  const bool sees_callers_;
  std::map<const clang::Decl*, std::vector<Source>> sources_;
  std::map<const clang::Decl*, std::vector<const clang::Decl*>> aliases_;
  // By counter, the bounds of the small loops.
  std::map<const clang::Decl*, std::vector<const clang::Expr*>> bounds_;
  // The variables, members and functions whose addresses are taken.
  std::set<const clang::Decl*> escaped_;
  std::set<const clang::Expr*> callees_;
  std::set<const clang::Expr*> long_steps_;
  // What is known so far of the holders that some question has reached.
  std::map<const clang::Decl*, Constants> held_;
  std::vector<const clang::Decl*> reached_;
  int depth_ = 0;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_CONSTANTS_H_
