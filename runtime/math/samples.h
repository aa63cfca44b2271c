// Arguments for the checks of functions that have too many to try them all.
// They come in blocks of neighbours, for which libm's branches are predictable,
// and whose flags say something about each of them.
#ifndef SLUICE_RUNTIME_MATH_SAMPLES_H_
#define SLUICE_RUNTIME_MATH_SAMPLES_H_

#include <array>
#include <cstdint>

#include "runtime/math/functions.h"

namespace sluice::runtime::math {

inline constexpr int kBlockSize = 512;

template <typename T>
struct alignas(64) Block {
  std::array<T, kBlockSize> x;
  std::array<T, kBlockSize> y;
};

// Fills in the block that has this number. Gives true for hard cases, which may
// repeat: special values, short numbers, and those next to where a method
// changes its course or its reduction cancels.
template <typename T>
bool DrawBlock(const Function& function, std::uint64_t number, Block<T>& block);

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_SAMPLES_H_
