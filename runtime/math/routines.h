// A kernel that calls libm once for each lane is as slow as the serial program.
// A routine computes all lanes at once, by a method that gives the bits of some
// libms. It calls libm for the lanes that the method cannot settle, among them
// all that set errno or raise a flag other than inexact, bar underflows.
//
// A routine requires the default floating-point modes, and may raise inexact
// where libm would not. Which libms it agrees with is for verdicts.h to say.
#ifndef SLUICE_RUNTIME_MATH_ROUTINES_H_
#define SLUICE_RUNTIME_MATH_ROUTINES_H_

#include <cstddef>
#include <span>

#include "runtime/include/abi.h"

namespace sluice::runtime::math {

struct Routine {
  // As in sluice_math.
  const char* function;
  // Verdicts name it. Its number must go up with any change to its results, or
  // to the lanes that it leaves to libm.
  const char* method;
  int vector_bytes;
  // What sluice_find_routine gives.
  sluice_function code;
  // Calls `code` for arrays that hold whole vectors.
  void (*apply)(sluice_function code, sluice_function lane, const void* x,
                const void* y, void* results, std::size_t bytes);
};

// Each function's most accurate routine comes first.
template <int kVectorBytes>
std::span<const Routine> CompiledRoutines();

// Empty if this CPU cannot run them.
std::span<const Routine> RoutinesFor(int vector_bytes);

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_ROUTINES_H_
