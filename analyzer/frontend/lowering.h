// Lowers one function from Clang's tree to Sluice's IR. Only the constructs
// that are listed here are understood. Anything else becomes an opaque
// statement, which may touch any memory and keeps its loop from becoming an op.
#ifndef SLUICE_ANALYZER_FRONTEND_LOWERING_H_
#define SLUICE_ANALYZER_FRONTEND_LOWERING_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/host_facts.h"
#include "analyzer/frontend/source_map.h"
#include "analyzer/frontend/usage.h"
#include "analyzer/ir/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

namespace sluice::analyzer {

// Statements and expressions nested more deeply than this are opaque.
inline constexpr int kMaxNesting = 200;

// So is a list of more initialisers than this.
inline constexpr unsigned kMaxInitialisers = 256;

class CxxUnit;

Operator OperatorOf(clang::BinaryOperatorKind kind);
// Whether it is extern "C", and takes or returns a struct by value.
bool PassesStructsToC(const clang::FunctionDecl& function);
ExprPtr Offset(ExprPtr address, int64_t bytes);

// Whether accesses to such an object must happen as written.
inline bool IsOrdered(clang::QualType type) {
  return type.isVolatileQualified() || type->isAtomicType();
}

class Lowering {
 public:
  // `cxx` is null for C.
  Lowering(const clang::ASTContext& context, const SourceMap& sources,
           const Usage& usage, HostFacts& host, Program& program,
           CxxUnit* cxx = nullptr);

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
    // How many are loads at addresses that it helps to compute.
    int fed_loads = 0;
  };

  // How far the full expression had come when a part of it began.
  struct Mark {
    size_t calls = 0;
    int effects = 0;
    bool has_written = false;
  };

  // lower_place.cc
  std::optional<Type> ScalarType(clang::QualType type) const;
  // Empty unless the type is a scalar or a struct of nothing but scalars.
  Leaves LeavesOf(clang::QualType type) const;
  ExprPtr SizeExpr(clang::QualType type) const;
  void CaptureBounds(clang::QualType type);
  // Null unless the variable always has its initialiser's value.
  const clang::Expr* FixedValue(const clang::VarDecl& variable) const;
  ExprPtr ConstantValue(const clang::Expr& expr) const;
  ExprPtr FieldAddress(ExprPtr base, const clang::FieldDecl& field) const;
  ExprPtr LeafAddress(ExprPtr base, const Leaf& leaf) const;
  Place LowerPlace(const clang::Expr& expr);
  Place NamedPlace(const clang::DeclRefExpr& name);
  Place MemberPlace(const clang::MemberExpr& member);
  Place OpaquePlace(const clang::Expr& expr, const std::string& what);
  Values ReadFrom(const clang::Expr& lvalue);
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
  ExprPtr Arithmetic(Operator op, ExprPtr left, clang::QualType left_type,
                     ExprPtr right, clang::QualType right_type);
  ExprPtr Convert(ExprPtr value, clang::QualType to) const;
  // Holds the value in a temporary. KeepFor does so if that of `expr` is used.
  ExprPtr Keep(ExprPtr value);
  ExprPtr KeepFor(const clang::Expr& expr, ExprPtr value);
  Values Temporaries(clang::QualType type);
  Values OpaqueValues(const clang::Expr& expr, const std::string& what);
  Mark Here() const { return {calls_.size(), effects_, has_written_}; }
  // Notes that `expr`, which began at `start`, has written `place`.
  void NoteWrite(const Mark& start, const clang::Expr& expr,
                 const Place& place);
  // Runs `lower`, which lowers one full expression.
  void FullExpression(const std::function<void()>& lower);

  // Lowers an expression statement, each side of a comma on its own.
  void LowerDiscarded(const clang::Expr& expr);

  // lower_cxx.cc
  // These four are absent for what C lowers in the same way.
  std::optional<Values> DispatchCxx(const clang::Expr& expr);
  std::optional<Values> ReadLvalue(const clang::Expr& expr);
  std::optional<Values> LowerCxxCast(const clang::CastExpr& cast);
  std::optional<Place> CxxPlace(const clang::Expr& expr);
  Place CxxGlobalPlace(const clang::Expr& expr,
                       const clang::ValueDecl& declaration);
  ExprPtr LowerAddress(const clang::Expr& expr);
  ExprPtr ChangeClass(const clang::CastExpr& cast, ExprPtr address);
  int64_t BaseOffset(const clang::CXXRecordDecl& derived,
                     clang::QualType base) const;
  // For `*` and `[]`, the element's address.
  ExprPtr LowerIterator(const clang::Expr& expr,
                        const IteratorOperation& operation);
  ExprPtr LowerExtremum(const clang::CallExpr& call);
  ExprPtr LowerSearch(const clang::CallExpr& call, bool wants_value);

  // lower_call.cc
  Values LowerCall(const clang::CallExpr& call);
  // Adds the arguments and results to `stmt`.
  Values EmitCall(const clang::CallExpr& call, Stmt stmt, const Mark& start);
  void EmitSequenced(Stmt call, const Mark& start);
  // Builds a class result at `result`, and gives an address for an lvalue.
  Values LowerCxxCall(const clang::CallExpr& call, const ExprPtr& result);
  std::optional<Values> LowerBuiltIn(const clang::CallExpr& call,
                                     const clang::FunctionDecl& callee);
  ExprPtr LowerArgument(const clang::Expr& argument);
  void CallConstructor(const ExprPtr& address,
                       const clang::CXXConstructExpr& call);

  // lower_library.cc
  std::optional<Values> LowerLibraryCall(const clang::CallExpr& call,
                                         const clang::FunctionDecl& callee);
  // For a call to `function`, itself or through an overload.
  Values LowerMath(const clang::CallExpr& call, const MathFunction& function);
  // Each is absent, and emits nothing, unless it knows what the call touches.
  std::optional<Values> LowerHeapCall(const clang::CallExpr& call,
                                      llvm::StringRef name);
  std::optional<Values> LowerFileCall(const clang::CallExpr& call,
                                      llvm::StringRef name);
  std::optional<Values> LowerBlasCall(const clang::CallExpr& call,
                                      llvm::StringRef name);
  std::optional<Values> LowerNewOrDelete(const clang::Expr& expr);
  std::optional<Values> LowerInsertions(const clang::CallExpr& call);
  // A literal string, which no op writes, gives a null pointer.
  Values KeepArguments(llvm::ArrayRef<const clang::Expr*> arguments);
  // Gives the call's result, and last a value of which nothing is known.
  Values EmitLibraryCall(const clang::Expr& call, Facility facility,
                         Values args, ExprPtr object = nullptr);
  ExprPtr EmitNewObject(const ExprPtr& size, Location location);
  void EmitRead(const ExprPtr& address, const ExprPtr& size, Location location);
  void EmitWrite(const ExprPtr& address, const ExprPtr& unknown,
                 const ExprPtr& size, Location location);

  // lower_object.cc
  bool IsClass(clang::QualType type) const;
  // Adds a load of each scalar in an object, or of enough to show that it is
  // large. False if it holds anything else.
  bool AddMembers(const ExprPtr& address, clang::QualType type,
                  std::vector<ExprPtr>& loads) const;
  // Whether it sets a number that is as large as its union.
  bool FillsUnion(const clang::InitListExpr& list) const;
  ExprPtr DataSize(clang::QualType type) const;
  void EmitBytes(Stmt::Kind kind, const ExprPtr& address, ExprPtr value,
                 ExprPtr size, Location location);
  void CopyObject(const ExprPtr& address, const clang::Expr& source);
  void ClearObject(const ExprPtr& address, clang::QualType type,
                   Location location);
  // Builds the value in a temporary, and gives its address.
  ExprPtr Materialise(const clang::Expr& value);
  void Construct(const ExprPtr& address, const clang::Expr& value);
  void ConstructField(const ExprPtr& object, const clang::FieldDecl& field,
                      const clang::Expr& value);
  void ConstructByConstructor(const ExprPtr& address,
                              const clang::CXXConstructExpr& made);
  void ConstructByList(const ExprPtr& address, const clang::InitListExpr& list);

  // lower_vector.cc
  // How many elements, and the value of each or the address of all, if any.
  struct VectorStart {
    ExprPtr count;
    ExprPtr value;
    ExprPtr source;
  };
  bool IsKnownVector(const clang::CXXConstructExpr& made) const;
  VectorStart LowerVectorStart(llvm::ArrayRef<const clang::Expr*> arguments,
                               clang::QualType element);
  // A replacement may really keep the old block, so it waits for all of that.
  void EmitNewElements(const ExprPtr& vector, const VectorStart& start,
                       clang::QualType element, const clang::Expr& call,
                       bool is_replacement);
  // These three are false, and emit nothing, for anything else.
  bool ConstructVector(const ExprPtr& address,
                       const clang::CXXConstructExpr& made);
  bool LowerResize(const clang::CallExpr& call);
  bool DeclareVector(const clang::VarDecl& variable);

  // lower_function.cc
  void LowerSignature(const clang::FunctionDecl& declaration);
  // Adds the parameters that the source does not list.
  void LowerCxxSignature(const clang::FunctionDecl& declaration);
  void LowerInitialisers(const clang::CXXConstructorDecl& constructor);
  void BindCaptures(const clang::CXXRecordDecl& closure,
                    const ExprPtr& address);
  const Variable* AddThis();

  // lower_decl.cc
  void LowerDeclaration(const clang::Decl& declaration, Site& site);
  void DeclareStatic(const clang::VarDecl& variable);
  void Initialise(const ExprPtr& address, clang::QualType type,
                  const clang::Expr& value);
  Place DeclareLocal(const clang::VarDecl& declaration,
                     Variable::Role role = Variable::Role::kPlain);
  // Gives the register that points to what the name stands for.
  const Variable* DeclareReference(const clang::ValueDecl& declaration);
  void Bind(const clang::ValueDecl& declaration, ExprPtr address);
  // False, and emits nothing, for a variable that C has too.
  bool DeclareCxx(const clang::VarDecl& variable, Site& site);

  // lower_stmt.cc
  Stmt LowerStatement(const clang::Stmt& source);
  // Whether an OpenMP directive stands inside the statement, or before it and
  // after the last one that this was asked about.
  bool HoldsDirective(const clang::Stmt& source) const;
  bool FollowsDirective(const clang::Stmt& source);
  // For the body of a branch or a loop.
  Stmt LowerChild(const clang::Stmt& source);
  // For the declarations and statements in a branch's or a loop's header.
  void LowerClause(const clang::Stmt* source, Site& site);
  void LowerIf(const clang::IfStmt& source, Site& site);
  void LowerReturn(const clang::ReturnStmt& source);
  void LowerTry(const clang::CXXTryStmt& source);
  std::optional<TextRange> TextOf(const clang::Stmt& source) const;
  // Makes a call such as std::transform look like a loop, so that it can be an
  // op.
  Stmt AsLoop(Stmt block);
  void LowerInto(const clang::Stmt& source, Site& site);
  void LowerLoop(const clang::Stmt& source, const clang::Expr* condition,
                 const clang::Expr* step, const clang::Stmt& body, Site& site);
  void LowerSwitch(const clang::SwitchStmt& source, Site& site);
  Stmt OpaqueStmt(const clang::Stmt& source, const std::string& what);
  Stmts Collect(const std::function<void()>& lower);
  void Emit(Stmt stmt) { out_->push_back(std::move(stmt)); }
  Location Locate(const clang::Stmt& source) const;
  // Its first and last lines. A macro's statements stand where it is used.
  std::pair<int, int> LinesOf(const clang::Stmt& source) const;

  const clang::ASTContext& context_;
  const SourceMap& sources_;
  const Usage& usage_;
  HostFacts& host_;
  Program& program_;
  CxxUnit* const cxx_;
  const int unit_;
  Function function_;
  const clang::FunctionDecl* declaration_ = nullptr;
  // The local that is built in place of the result, if any.
  const clang::VarDecl* result_variable_ = nullptr;
  // Null where there is no `this`, or no class result.
  ExprPtr this_;
  ExprPtr result_;
  Stmts* out_ = nullptr;
  int depth_ = 0;
  // The expression being lowered whose value nothing uses.
  const clang::Expr* discarded_ = nullptr;
  // Whether a `break` here would leave a switch rather than a loop.
  bool in_switch_ = false;
  std::map<const clang::ValueDecl*, Place> locals_;
  std::map<std::string, std::set<const clang::Decl*>> declared_;
  // The values that variable-length arrays' bounds had when they were declared.
  std::map<const clang::Expr*, ExprPtr> bounds_;
  std::map<const clang::Stmt*, int> loop_indexes_;
  // The lines of the directives in the function that no statement has passed.
  std::set<int> directives_;
  // Memory accesses and calls in the current full expression.
  int effects_ = 0;
  bool has_written_ = false;
  // The calls there, by their Stmt::loop.
  std::vector<Call> calls_;
  // The declarations of its temporaries.
  Stmts temporaries_;
  // C++ orders some operands that C does not, and leaves others to the
  // compiler. So a write below the statement's own operator must stand alone:
  // these are such writes' registers and numbers of effects, and how often each
  // register is named.
  const clang::Expr* statement_ = nullptr;
  Location inner_location_;
  VariableSet inner_targets_;
  std::vector<int> inner_effects_;
  std::map<const Variable*, int> mentions_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_LOWERING_H_
