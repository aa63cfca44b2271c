// Analyses and passes need one small language in place of C and C++. These are
// its types, variables and expressions.
//
// Expressions are immutable, have no side effects and spell out every
// conversion. Pointer arithmetic counts bytes. Vectors, arrays and calls to
// support code appear only in kernels: see build.h.
#ifndef SLUICE_ANALYZER_IR_EXPR_H_
#define SLUICE_ANALYZER_IR_EXPR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sluice::analyzer {

enum class Type : uint8_t {
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kF32,
  kF64,
  kPointer,
};

int SizeOf(Type type);
bool IsFloat(Type type);
bool IsSigned(Type type);
// An integer type's range. That of a 64-bit one stops at INT64_MAX.
int64_t MinOf(Type type);
int64_t MaxOf(Type type);
// The signed integer type of this size.
Type SignedOfSize(int bytes);

enum class Storage : uint8_t {
  // A local scalar, or a field of a local struct, whose address is never taken.
  kRegister,
  kLocalObject,
  kGlobalObject,
};

struct Variable {
  enum class Role : uint8_t {
    kPlain,
    // A register that only passes a value on, such as a helper's parameter.
    kTransient,
    // A local std::vector whose elements are modelled as a local object, which
    // is right only while it keeps them; and the number of those elements.
    kVector,
    kLength,
    // Stands for memory that a library call allocates, or keeps for itself.
    kBlock,
    // An iteration's place in its strip. It may be replaced by its value.
    kPosition,
    // An array whose indexes are constants once its loops are unrolled. Each
    // vector lane has its own.
    kRegisters,
    // An array that the threads of a device's group share.
    kShared,
  };

  int id = 0;
  // As the source spells it, such as `view.rows`. Empty for a temporary.
  std::string name;
  Type type = Type::kPointer;
  Storage storage = Storage::kRegister;
  // An object's size, or 0 where that is not a known constant.
  int64_t bytes = 0;
  bool is_restrict = false;
  // The unit that can name a global object.
  int unit = 0;
  Role role = Role::kPlain;
  // Whether C++ names it. If so, `lvalue` is the text for the object itself, or
  // for the one that a reference's register points to.
  bool is_cxx = false;
  std::string lvalue;
  // More than 1 for a vector, or an array of vectors.
  int lanes = 1;
  // An array's elements, which are of `type`. Zero for anything else.
  int length = 0;
  // The small integer that it is likely always to hold.
  std::optional<int8_t> expected;
};

struct ById {
  bool operator()(const Variable* a, const Variable* b) const {
    return a->id < b->id;
  }
};
using VariableSet = std::set<const Variable*, ById>;

struct Location {
  // An index into Program::files, or -1.
  int file = -1;
  int line = 0;
  int column = 0;
};

enum class Operator : uint8_t {
  kNone,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kEqual,
  kNotEqual,
  // These evaluate their second operand only if they need it.
  kAnd,
  kOr,
  kNegate,
  kComplement,
  kNot,
  // Of 64-bit indexes.
  kMinimum,
  kMaximum,
};

bool IsComparison(Operator op);

// As the size of a member: the host compiler may put it at another offset.
inline constexpr int64_t kUnknownLayout = -1;

struct MathFunction;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  enum class Kind : uint8_t {
    kInteger,
    kReal,
    kVariable,
    kAddress,  // Of the object `variable`.
    kField,    // args[0] + integer bytes: the address of a struct's member.
    kLoad,
    kUnary,
    kBinary,
    kCast,
    kSelect,  // Evaluates only the arm that it chooses.
    kMath,
    kElement,  // The address of element args[0] of the array `variable`.
    kInput,    // A value that the kernel is given under `name`.
    kCall,     // To the function `name` of the support code.
    // args[0] bytes of the worker's scratch memory, or null if there is none.
    kAllocate,
    kRamp,       // args[0], args[0] + 1 and so on.
    kBroadcast,  // args[0] in every lane.
    kBuild,      // A lane for each of `args`.
    // Lanes of args[0] and args[1], which the other `args` number.
    kShuffle,
  };

  // How the scheduler wants a load's data to reach the vector registers.
  struct Staging {
    // Through a buffer that is filled once for each strip.
    bool is_packed : 1 = false;
    // Each lane reads along a row of its own, so blocks of rows are transposed.
    bool is_transposed : 1 = false;
    // The rows lie evenly apart, so later ones are prefetched.
    bool is_prefetched : 1 = false;
  };

  Kind kind = Kind::kInteger;
  Type type = Type::kI32;
  Operator op = Operator::kNone;
  Staging staging;
  // More than 1 for a vector. A load of one reads neighbouring elements. A
  // comparison of vectors gives a *mask*: signed integers as wide as the
  // operands', with all bits set where it holds. A select of vectors takes a
  // mask as wide as its arms, and evaluates both.
  int lanes = 1;
  int64_t integer = 0;
  double real = 0;
  const Variable* variable = nullptr;
  const MathFunction* function = nullptr;
  std::vector<ExprPtr> args;
  // A member's name and, for an array with a fixed bound, its size.
  std::string name;
  int64_t bytes = 0;
  // Of a member, as in Variable.
  std::optional<int8_t> expected;
  // Where a load stands, and its index in Region::accesses once it has one.
  Location location;
  int access = -1;
};

inline ExprPtr Share(Expr expr) {
  return std::make_shared<Expr>(std::move(expr));
}

// These fold integer constants, and never floating-point ones.
ExprPtr Integer(Type type, int64_t value);
ExprPtr Real(Type type, double value);
ExprPtr Zero(Type type);
ExprPtr Read(const Variable* variable);
ExprPtr AddressOf(const Variable* object);
ExprPtr Field(ExprPtr base, int64_t offset, std::string name, int64_t bytes,
              std::optional<int8_t> expected = {});
ExprPtr Load(Type type, ExprPtr address, Location location, int access = -1);
ExprPtr Unary(Operator op, ExprPtr operand);
// The result is an int for a comparison, and otherwise of `left`'s type.
ExprPtr Binary(Operator op, ExprPtr left, ExprPtr right);
ExprPtr Cast(Type type, ExprPtr operand);
ExprPtr Select(ExprPtr condition, ExprPtr then, ExprPtr otherwise);
ExprPtr WithArgs(const Expr& expr, std::vector<ExprPtr> args);

// Whether only the expression's first operand is sure to be evaluated.
inline bool IsLazy(const Expr& expr) {
  return expr.kind == Expr::Kind::kSelect || expr.op == Operator::kAnd ||
         expr.op == Operator::kOr;
}
inline bool ReadsMemory(const Expr& expr) {
  return expr.kind == Expr::Kind::kLoad;
}
// Whether it is that integer constant.
bool IsInteger(const ExprPtr& expr, int64_t value);
// Whether it reads no variable and no memory.
bool IsConstant(const ExprPtr& expr);
bool Reads(const ExprPtr& expr, const VariableSet& variables);

// Calls `visit` on the expression and everything in it, parents first.
void Visit(const ExprPtr& expr, const std::function<void(const Expr&)>& visit);
bool Any(const ExprPtr& expr, const std::function<bool(const Expr&)>& test);

// Replaces each outermost part for which `replace` gives something.
using Replacer = std::function<ExprPtr(const Expr&)>;
ExprPtr Replace(const ExprPtr& expr, const Replacer& replace);
// The same for every part, children first.
ExprPtr Rewrite(const ExprPtr& expr, const Replacer& rewrite);

// Two expressions compute the same thing if they have the same key.
std::string KeyOf(const ExprPtr& expr);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_EXPR_H_
