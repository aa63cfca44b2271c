// Passes copy, cut and reorder code freely, so the IR's statements form a
// structured tree that is held by value.
#ifndef SLUICE_ANALYZER_IR_STMT_H_
#define SLUICE_ANALYZER_IR_STMT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

// Byte offsets into a file of Program::files.
struct TextRange {
  int file = -1;
  unsigned begin = 0;
  unsigned end = 0;
};

// A statement whose calls pass their results to each other as temporaries, as
// in `w -= g * rate + m * decay`, and in which nothing else does more than
// read.
struct Chain {
  struct Link {
    // As in Stmt::name, and as in Function::Operator.
    std::string name;
    std::string marker;
    bool is_defined_here = false;
  };

  // The last one takes the others' results.
  std::vector<Link> calls;
};

// The source statement that a block was lowered from.
struct Site {
  enum class Form : uint8_t {
    kPlain,
    kDeclaration,
    kCompound,  // The block's statements are its children.
    kIf,        // The block ends with a kIf, whose arms are children.
    kLoop,      // The block ends with a kLoop, whose body ends with the child.
  };

  Form form = Form::kPlain;
  // Each is absent where a macro leaves no place to put text around it.
  std::optional<TextRange> text;
  std::optional<TextRange> condition;
  std::optional<TextRange> step;
  // It declares something whose end runs a destructor, or has no name.
  bool has_hidden_end = false;
  // The same for a vector of numbers, whose end only frees its elements.
  bool has_vector = false;
  // It declares what its function's last statement returns, by a move at most.
  bool has_result = false;
  std::optional<Chain> chain;

  bool HasEnd() const { return has_hidden_end || has_vector; }
};

// What a failed `assert` calls in glibc.
inline constexpr char kAssertionHandler[] = "__assert_fail";

// The name of the exit that keeps a vector off a worker's stack.
inline constexpr char kLongVector[] = "a long vector";

// What a call to a known library function uses, beside the bytes that its
// arguments name. Ops may be pending only if the runtime finds it harmless.
enum class Facility : uint8_t {
  kNone,        // It is no such call.
  kArithmetic,  // Nothing else.
  kHeap,        // malloc and free.
  kNew,         // Those, and the operators new and delete.
  kStdout,
  kFile,    // The FILE at `value`.
  kStream,  // The std::ostream at `value`.
};

// How the iterations of a kernel's loop run. Each kind but kLanes gives the
// right result when it is run as a plain loop.
enum class LoopKind : uint8_t {
  kSerial,
  kRolled,    // In order, and never unrolled.
  kUnrolled,  // In order. The count is a small constant.
  // In any order. Each variable that it assigns is private to an iteration, or
  // is a reduction that Stmt::results lists.
  kVector,
  // In step, a statement at a time, as the lanes of one vector.
  kLanes,
  // Along Stmt::axis of a device's grid: spread over all threads, over the
  // groups, or over one group's threads.
  kGrid,
  kGroups,
  kThreads,
  // A copy to shared memory, which a group's threads make together.
  kCooperative,
};

struct Strip;
struct Stmt;
using Stmts = std::vector<Stmt>;
using StmtSpan = std::span<const Stmt>;

struct Stmt {
  enum class Kind : uint8_t {
    kAssign,   // variable = value
    kStore,    // *address = value
    kCopy,     // memmove(address, value, size)
    kFill,     // memset(address, value, size)
    kDeclare,  // Starts variable's life. An object has `size` bytes.
    kIf,       // if (value) body else other
    // for (;;) { head; if (!value) break; body; other }, where `continue` goes
    // to `other`. A do-while loop skips the first head and test.
    kLoop,
    // for (variable = 0; variable < value; ++variable) body. In a Region,
    // `loop` is an index into Region::loops. With `args` it runs only from
    // args[0] to before args[1]. In a kernel it always has those, `value` may
    // be absent, and `head` starts each iteration. Two more `args` are the
    // range that a panel holds of a loop whose bounds change.
    kFor,
    kBlock,
    kBreak,
    kContinue,
    kReturn,  // Of `args`. A struct travels as its scalar fields.
    kCall,    // results = name(args), or (*value)(args) if there is no name.
    // The start of a path that ends the program or throws. Only in expanded
    // code, which is right only if a guard shows that none is reached.
    kExit,
    // Anything else, described by `name`. It may read and write all memory and
    // the variables in `results`, and run the statements of `body` in any
    // order.
    kOpaque,
  };

  // What is known of an opaque statement or a call.
  enum class Role : uint8_t {
    kNone,
    kNeverReturns,
    kFailsAssertion,  // It never returns either.
    kSwitch,          // On `value`.
    kCase,  // For the constant `value`, or the default if there is none.
    kSwitchBreak,
    // Of a copy or a fill: it only shows what a library call touches.
    kFootprint,
  };

  Kind kind = Kind::kBlock;
  Role role = Role::kNone;
  Location location;
  const Variable* variable = nullptr;
  ExprPtr address;
  ExprPtr value;
  ExprPtr size;
  Stmts head;
  Stmts body;
  Stmts other;
  std::string name;
  std::vector<ExprPtr> args;
  std::vector<const Variable*> results;
  std::shared_ptr<const Site> site;
  // Where a call names a function that was declared at file scope.
  std::optional<TextRange> callee_text;
  // A kLoop's index in Program::loops.
  int loop = -1;
  bool tests_first = true;
  // A call whose order among its expression's other memory accesses is for the
  // compiler to choose.
  bool unsequenced = false;
  // Whether those accesses are all loads at addresses that need its result, and
  // so come after it.
  bool only_feeds_loads = false;
  // Whether one of them is a write.
  bool beside_write = false;
  // False for an opaque statement that leaves the program's memory alone.
  bool touches_memory = true;
  // Such a statement is followed by others that stand for what it touches.
  Facility facility = Facility::kNone;
  // An opaque statement that stands only for calls to functions of other units
  // has their link names.
  std::vector<std::string> missing;
  // Indexes into Region::accesses: what is written, and what a copy reads.
  int access = -1;
  int source_access = -1;

  // In kernels. A block in a point loop has the kind of the loop that will run
  // it for the whole strip. Its `variable` may name the position to go
  // innermost.
  LoopKind loop_kind = LoopKind::kSerial;
  int axis = -1;
  // A kFor's increment, if that is not 1.
  ExprPtr step;
  std::shared_ptr<const Strip> strip;
};

Stmt MakeStmt(Stmt::Kind kind, Location location = {});
Stmt Assign(const Variable* variable, ExprPtr value, Location location = {});
Stmt Declare(const Variable* variable, ExprPtr size = nullptr,
             Location location = {});
Stmt Store(ExprPtr address, ExprPtr value, Location location);
Stmt If(ExprPtr condition, Stmts then, Stmts otherwise = {});
Stmt Opaque(std::string what, Location location);

bool IsLoop(const Stmt& stmt);
// A kFor's first iteration, and the one after its last.
ExprPtr BeginOf(const Stmt& loop);
ExprPtr EndOf(const Stmt& loop);
bool BoundsUse(const Stmt& loop, const VariableSet& variables);
// Whether a branch's arm is a path that ends the program.
bool Exits(const Stmts& arm);
inline StmtSpan Only(const Stmt& stmt) { return {&stmt, 1}; }
// As Stmts{stmt}, but without a copy.
inline Stmts ListOf(Stmt stmt) {
  Stmts stmts;
  stmts.push_back(std::move(stmt));
  return stmts;
}
void Append(Stmts& to, Stmts from);

// Calls `visit` on every statement, nested ones too, parents first.
void Visit(StmtSpan stmts, const std::function<void(const Stmt&)>& visit);
void Edit(Stmts& stmts, const std::function<void(Stmt&)>& edit);
// Puts what `replace` gives in the place of each statement, children first.
void ReplaceStmts(Stmts& stmts, const std::function<Stmts(Stmt)>& replace);
// The first statement, nested or not, that passes `test`, or null.
const Stmt* Find(StmtSpan stmts, const std::function<bool(const Stmt&)>& test);

inline bool Any(StmtSpan stmts, const std::function<bool(const Stmt&)>& test) {
  return Find(stmts, test) != nullptr;
}

// The statement's own expressions, without those of nested statements.
std::vector<ExprPtr> Operands(const Stmt& stmt);
// Whether some part of them passes `test`.
bool AnyOperand(const Stmt& stmt, const std::function<bool(const Expr&)>& test);
bool Reads(const Stmt& stmt, const VariableSet& variables);
void EditOperands(Stmt& stmt,
                  const std::function<ExprPtr(const ExprPtr&)>& edit);

// These reach every expression in the statements, nested ones too.
void VisitExprs(StmtSpan stmts, const std::function<void(const Expr&)>& visit);
bool AnyExpr(StmtSpan stmts, const std::function<bool(const Expr&)>& test);
void ReplaceExprs(Stmts& stmts, const Replacer& replace);
void RewriteExprs(Stmts& stmts, const Replacer& rewrite);

// Replaces each variable, wherever it stands, by what `rename` gives for it.
void Rename(Stmts& stmts,
            const std::function<const Variable*(const Variable*)>& rename);

// Whether a break or continue in `stmts` leaves them, or a return does.
bool Jumps(StmtSpan stmts, Stmt::Kind kind);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_STMT_H_
