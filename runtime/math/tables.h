// The tables of the published methods, which the compiler computes from their
// definitions. A routine that follows a method needs every bit of them.
#ifndef SLUICE_RUNTIME_MATH_TABLES_H_
#define SLUICE_RUNTIME_MATH_TABLES_H_

#include <array>

namespace sluice::runtime::math {

struct alignas(16) Pair {
  double first;
  double second;
};

// By columns for permuting, and by rows for loading.
struct SmallTable {
  std::array<double, 16> firsts;
  std::array<double, 16> seconds;
  std::array<Pair, 16> pairs;
};

struct alignas(64) Tables {
  // 2^(i/32). Here and in `exp`, i has been taken from the top bits of the
  // fraction, so that adding all of k there gives 2^(k/32).
  std::array<double, 32> exp2f;
  // For a point c in each part of [0.7, 1.4]: 1/c, and its logarithm.
  SmallTable logf;
  SmallTable log2f;
  std::array<Pair, 128> log;
  std::array<Pair, 64> log2;
  // Rows of two: 1/c and nothing, then log(c) in two parts.
  std::array<Pair, 2 * 128> pow;
  // 2^(i/128), and the relative error of that.
  std::array<Pair, 128> exp;
  // Rows of three, at i/128: sin, cos and -sin, each in two parts.
  std::array<Pair, 3 * 110> sin;
  // At i/64: erf and its derivative.
  std::array<Pair, (4 * 64) + 1> erf;
};

[[gnu::visibility("hidden")]] extern const Tables kTables;

// Where the first of the parts starts.
inline constexpr double kFloatLogStart = 0x1.66p-1;
inline constexpr double kLogStart = 0x1.6p-1;
inline constexpr double kPowStart = 0x1.69555p-1;

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_TABLES_H_
