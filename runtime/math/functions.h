// The functions that have routines, as this process's libm gives them.
#ifndef SLUICE_RUNTIME_MATH_FUNCTIONS_H_
#define SLUICE_RUNTIME_MATH_FUNCTIONS_H_

#include <span>
#include <string>

#include "runtime/include/abi.h"

namespace sluice::runtime::math {

// Where the results are neither constant nor special.
struct Domain {
  // Most arguments of real programs lie in this range.
  double low;
  double high;
  double largest;
  // The methods' reductions cancel, or change their course, at its multiples.
  double step;
};

struct Function {
  // These three are as in sluice_math.
  std::string name;
  sluice_function address;
  sluice_function lane;
  bool is_float;
  bool is_power;
  Domain domain;
};

std::span<const Function> Functions();

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_FUNCTIONS_H_
