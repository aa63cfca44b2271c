// Most functions of floats are computed in doubles, and rounded once.
#ifndef SLUICE_RUNTIME_MATH_IN_DOUBLES_H_
#define SLUICE_RUNTIME_MATH_IN_DOUBLES_H_

#include <cstddef>
#include <utility>

#include "runtime/math/lanes.h"

namespace sluice::runtime::math {

static inline Floats InDoubles(auto function, auto... arguments) {
  return Narrow(function(Widen(arguments)[0]...),
                function(Widen(arguments)[1]...));
}

// Halfway between two floats. A function gives it to have its lane redone.
inline constexpr double kUndecided = 1 + 0x1p-24;

// For a function that is within 2^-38 of libm's unrounded result, relatively.
// Both then round alike, except in the lanes that are this near to a tie.
static inline Result<Floats> InDoublesWithMargin(auto function,
                                                 auto... arguments) {
  constexpr int kDroppedBits = 29;
  constexpr int kMargin = 1 << 15;
  const Doubles low = function(Widen(arguments)[0]...);
  const Doubles high = function(Widen(arguments)[1]...);
  const Ints ends = [&]<std::size_t... kLane>(std::index_sequence<kLane...>) {
    return __builtin_shufflevector(__builtin_bit_cast(Ints, low),
                                   __builtin_bit_cast(Ints, high),
                                   (2 * kLane)...);
  }(std::make_index_sequence<kLanes<Ints>>());
  const Ints past_tie = ends + (kMargin - (1 << (kDroppedBits - 1)));
  return {Narrow(low, high),
          (past_tie & ((1 << kDroppedBits) - (2 * kMargin))) == 0};
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_IN_DOUBLES_H_
