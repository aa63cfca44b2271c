// Lowers one function from Clang's tree to the IR. A listed set of constructs
// is understood, and anything else becomes an opaque statement.
#ifndef SLUICE_ANALYZER_FRONTEND_LOWERING_H_
#define SLUICE_ANALYZER_FRONTEND_LOWERING_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/source_map.h"
#include "analyzer/frontend/usage.h"
#include "analyzer/ir/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"

namespace sluice::analyzer {

// Statements and expressions nested more deeply than this are opaque.
inline constexpr int kMaxNesting = 200;

class Lowering {
 public:
  // `fuses` says that the host compiler obeys pragmas that allow contraction.
  Lowering(const clang::ASTContext& context, const SourceMap& sources,
           const Usage& usage, bool fuses, Program& program);

  // Call once.
  Function Lower(const clang::FunctionDecl& declaration);

 private:
  // A scalar in a value. `path` leads from the value to it.
  struct Leaf {
    std::vector<const clang::FieldDecl*> path;
    Type type;
  };
  using Leaves = std::vector<Leaf>;
  using Values = std::vector<ExprPtr>;

  // An lvalue: one register for each leaf, or else an address.
  struct Place {
    std::vector<const Variable*> registers;
    ExprPtr address;
  };

  struct Call {
    // How many of its full expression's effects are its own.
    int effects = 0;
    bool beside_write = false;
  };

  // lower_place.cc
  std::optional<Type> ScalarType(clang::QualType type) const;
  // Empty unless the type is a scalar or a struct of nothing but scalars.
  Leaves LeavesOf(clang::QualType type) const;
  ExprPtr SizeExpr(clang::QualType type) const;
  void CaptureBounds(clang::QualType type);
  Place DeclareLocal(const clang::VarDecl& declaration);
  ExprPtr ConstantValue(const clang::Expr& expr) const;
  ExprPtr FieldAddress(ExprPtr base, const clang::FieldDecl& field) const;
  ExprPtr LeafAddress(ExprPtr base, const Leaf& leaf) const;
  Place LowerPlace(const clang::Expr& expr);
  Place NamedPlace(const clang::DeclRefExpr& name);
  Place MemberPlace(const clang::MemberExpr& member);
  Place OpaquePlace(const clang::Expr& expr, const std::string& what);
  Values ReadPlace(const Place& place, const clang::Expr& expr);
  void WritePlace(const Place& place, clang::QualType type, Values values,
                  Location location);

  // lower_expr.cc
  // One expression for each leaf of the value, after emitting side effects.
  Values LowerValues(const clang::Expr& expr);
  ExprPtr LowerScalar(const clang::Expr& expr);
  void LowerEffects(const clang::Expr& expr);
  Values Dispatch(const clang::Expr& expr);
  Values LowerCast(const clang::CastExpr& cast);
  Values LowerUnary(const clang::UnaryOperator& unary);
  Values LowerBinary(const clang::BinaryOperator& binary);
  Values LowerAssignment(const clang::BinaryOperator& binary);
  Values LowerChoice(const clang::Expr& whole, const ExprPtr& condition,
                     const std::function<Values()>& then,
                     const std::function<Values()>& otherwise);
  Values LowerList(const clang::InitListExpr& list);
  Values LowerCall(const clang::CallExpr& call);
  // Adds the arguments and results to `stmt`.
  Values EmitCall(const clang::CallExpr& call, Stmt stmt, int effects_before);
  std::optional<Values> LowerLibraryCall(const clang::CallExpr& call,
                                         const clang::FunctionDecl& callee);
  ExprPtr Arithmetic(Operator op, ExprPtr left, clang::QualType left_type,
                     ExprPtr right, clang::QualType right_type);
  ExprPtr Convert(ExprPtr value, clang::QualType to) const;
  // Holds the value in a temporary. KeepFor does so if that of `expr` is used.
  ExprPtr Keep(ExprPtr value);
  ExprPtr KeepFor(const clang::Expr& expr, ExprPtr value);
  Values Temporaries(clang::QualType type);
  Values OpaqueValues(const clang::Expr& expr, const std::string& what);
  // Notes a write to memory by an expression that does not hold the first
  // `earlier_calls` calls.
  void NoteWrite(size_t earlier_calls);
  // Runs `lower`, which lowers one full expression.
  void FullExpression(const std::function<void()>& lower);

  // lower_stmt.cc
  Stmt LowerStatement(const clang::Stmt& source);
  void LowerInto(const clang::Stmt& source, Site& site);
  void LowerLoop(const clang::Stmt& source, const clang::Expr* condition,
                 const clang::Expr* step, const clang::Stmt& body, Site& site);
  void LowerSwitch(const clang::SwitchStmt& source);
  void LowerDeclaration(const clang::Decl& declaration);
  void DeclareStatic(const clang::VarDecl& variable);
  void Initialise(const ExprPtr& address, clang::QualType type,
                  const clang::Expr& value);
  void LowerSignature(const clang::FunctionDecl& declaration);
  Stmt OpaqueStmt(const clang::Stmt& source, const std::string& what);
  Stmts Collect(const std::function<void()>& lower);
  void Emit(Stmt stmt) { out_->push_back(std::move(stmt)); }
  Location Locate(const clang::Stmt& source) const;

  const clang::ASTContext& context_;
  const SourceMap& sources_;
  const Usage& usage_;
  const bool fuses_;
  Program& program_;
  const int unit_;
  Function function_;
  Stmts* out_ = nullptr;
  int depth_ = 0;
  // The expression being lowered whose value nothing uses.
  const clang::Expr* discarded_ = nullptr;
  // Whether a `break` here would leave a switch rather than a loop.
  bool in_switch_ = false;
  std::map<const clang::VarDecl*, Place> locals_;
  std::map<std::string, std::set<const clang::Decl*>> declared_;
  // The values that variable-length arrays' bounds had when they were declared.
  std::map<const clang::Expr*, ExprPtr> bounds_;
  std::map<const clang::Stmt*, int> loop_indexes_;
  // Memory accesses and calls in the current full expression.
  int effects_ = 0;
  bool has_written_ = false;
  // The calls there, by their Stmt::loop.
  std::vector<Call> calls_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_LOWERING_H_
