// A loop that calls a library can be reordered only if the call's effects are
// known. This lists those of libc and libm. A function that is not listed here
// is opaque.
#ifndef SLUICE_ANALYZER_IR_LIBRARY_H_
#define SLUICE_ANALYZER_IR_LIBRARY_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "analyzer/ir/expr.h"

namespace sluice::analyzer {

// The values that a call may leave in errno, as bits.
inline constexpr unsigned kDomainError = 1;
inline constexpr unsigned kRangeError = 2;

// A function whose result depends only on its scalar arguments and the rounding
// mode, and which touches no memory but errno.
struct MathFunction {
  std::string name;
  // In scalar operations.
  int cost = 1;
  unsigned errors = 0;
  // Its last bit is for each libm to choose, so a compiler that computes it in
  // another way may get another.
  bool is_approximate = false;
};

// Null if `name` is not such a function.
const MathFunction* FindMathFunction(std::string_view name);

// For `sin` or `cos`, or their forms for floats: that half of a call to sincos.
const MathFunction* PairedForm(const MathFunction& function);

// The value's bits as a number of another type, of the same size.
ExprPtr Reinterpret(Type type, ExprPtr value);
// Whether it does so between a float and an integer.
bool IsReinterpretation(const Expr& expr);

// Whether it calls the function `stem`, or that function's form for floats.
bool Calls(const Expr& expr, std::string_view stem);
inline bool MaySetErrno(const Expr& expr) {
  return expr.function != nullptr && expr.function->errors != 0;
}
// Whether the runtime has a routine that makes the call for all lanes at once.
bool HasRoutine(const Expr& expr);
// Whether it calls fmin or fmax.
bool IsExtreme(const Expr& expr);

// The bytes of a block from malloc. Only a guard can compute it.
ExprPtr BlockSize(ExprPtr block);

enum class Effect : uint8_t {
  kUnknown,
  kCopy,  // (to, from, bytes), returning `to`.
  kFill,  // (to, byte, bytes), returning `to`.
  // Advances a generator inside libc, and touches none of the program's memory.
  kRandom,
  // Opaque, and looks at errno.
  kReadsErrno,
  // Opaque, and can resume its caller a second time.
  kReturnsTwice,
  // Opaque, and makes an object that dies with its caller.
  kStackAllocation,
};

Effect EffectOf(std::string_view name);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_LIBRARY_H_
