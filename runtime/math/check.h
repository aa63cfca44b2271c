// Compares routines with this process's libm: their bits, errno and flags. Only
// the full check may lead to a verdict.
#ifndef SLUICE_RUNTIME_MATH_CHECK_H_
#define SLUICE_RUNTIME_MATH_CHECK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/math/functions.h"
#include "runtime/math/routines.h"

namespace sluice::runtime::math {

struct Effort {
  // For a function of one float, one block of floats in this many is tried.
  int stride;
  // For the others, how many results to compare, beside the hard cases.
  std::uint64_t samples;
};

inline constexpr Effort kFullCheck = {1, 10'000'000'000};
inline constexpr Effort kQuickCheck = {2039, 1'000'000};

// One method's routines, for each size of vector that this CPU has.
using Method = std::vector<const Routine*>;

std::vector<Method> MethodsOf(const Function& function);

struct Finding {
  // The arguments that were tried, and those of them that the routines did not
  // leave to libm.
  std::uint64_t tried = 0;
  std::uint64_t compared = 0;
  // Empty if they agree.
  std::string difference;
};

Finding Check(const Function& function, const Method& method, Effort effort,
              int threads);

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_CHECK_H_
