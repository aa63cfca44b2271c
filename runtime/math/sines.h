// sin and cos, operation by operation: floats by the method of Arm's Optimized
// Routines, and doubles by that of IBM's Accurate Mathematical Library. Both
// take a multiple of pi/2 from the argument, which leaves a sine or a cosine.
#ifndef SLUICE_RUNTIME_MATH_SINES_H_
#define SLUICE_RUNTIME_MATH_SINES_H_

#include <numbers>
#include <utility>

#include "runtime/math/in_doubles.h"
#include "runtime/math/lookup.h"

namespace sluice::runtime::math {

// For doubles, the sine of sincos differs from that of sin.
enum class Wave { kSin, kPairedSin, kCos };

inline constexpr double kHalfPi = std::numbers::pi / 2;
inline constexpr double kHalfPiRest = 0x1.1a62633145c07p-54;

// The nearest count of quarter turns, which is in the low bits of the result.
static inline Doubles QuarterTurns(Doubles x) {
  return Fma(x, 2 * std::numbers::inv_pi, kRounder<Doubles>);
}

// From 120 up, libm reduces exactly, with integers. Two parts of pi/2 come near
// enough to that to give the same floats.
template <Wave kWave>
static inline Result<Floats> FloatWave(Floats floats) {
  const auto wave = [](Doubles x) {
    const Doubles rounded = QuarterTurns(x);
    const Doubles n = rounded - kRounder<Doubles>;
    const Doubles rough = Fma(n, -kHalfPi, x);
    const Doubles r = x < 120 ? rough : Fma(n, -kHalfPiRest, rough);
    const Doubles r2 = r * r;
    const Doubles r3 = r * r2;
    const Doubles r4 = r2 * r2;
    const Doubles sine =
        Fma(r3 * r2, Fma(r2, -0x1.994eb3774cf24p-13, 0x1.1107605230bc4p-7),
            Fma(r3, -0x1.555545995a603p-3, r));
    const Doubles cosine =
        Fma(r4 * r2, Fma(r2, 0x1.99343027bf8c3p-16, -0x1.6c087e89a359dp-10),
            Fma(r4, 0x1.55553e1068f19p-5, Fma(r2, -0x1.ffffffd0c621cp-2, 1.0)));
    const Longs turns = BitsOf(rounded) + (kWave == Wave::kCos ? 1 : 0);
    return Flip((turns & 1) != 0 ? cosine : sine, (turns & 2) << 62);
  };
  const Ints redo = IsAtLeast(floats, 0x1p24) | IsNearUnderflow(floats);
  const Floats value = InDoubles(wave, redo ? Floats{} : Abs(floats));
  return {kWave == Wave::kCos ? value : Flip(value, SignOf(floats)), redo};
}

// A quarter turn times `turns`, plus an angle in two parts.
template <typename V>
struct Angle {
  Bits<V> turns;
  V first;
  V second;
};

// For x from 0 to 10^8. The method has three ranges.
template <Wave kWave>
static inline Angle<Doubles> ReduceAngle(Doubles x) {
  const Doubles rounded = QuarterTurns(x);
  const Doubles n = rounded - kRounder<Doubles>;
  Doubles first = Fma(n, 0x1.dde973cp-27, Fma(n, -0x1.921fb58p0, x));
  const auto take = [&](double part) {
    const Doubles before = std::exchange(first, Fma(n, part, first));
    return Fma(n, part, before - first);
  };
  Doubles second = take(0x1.cb3b398p-55);
  second += take(0x1.d747f23e32ed7p-83);

  Doubles near = kHalfPi - x;
  auto near_rest = Splat<Doubles>(kHalfPiRest);
  if constexpr (kWave != Wave::kSin) {
    const Doubles before = std::exchange(near, near + kHalfPiRest);
    near_rest += before - near;
  }
  const Longs is_small = x < 0x1.b6p-1;
  const Longs is_near = x < 0x1.368fdp1;
  return {is_small ? Longs{} : (is_near ? Longs{} + 1 : BitsOf(rounded)),
          is_small ? x : (is_near ? -near : first),
          is_small ? Doubles{} : (is_near ? -near_rest : second)};
}

// The sine of x + rest, or its cosine, for x from 0 to 0.86.
static inline Doubles SineOrCosine(Doubles x, Doubles rest, Longs is_cosine) {
  constexpr double kToStep = kRounder<Doubles> / 128;
  const Doubles rounded = x + kToStep;
  const Longs point = BitsOf(rounded) & 127;
  Rows rows(kTables.sin.data(), point + point + point - is_cosine);
  auto [value, value_rest] = rows[0];
  auto [slope, slope_rest] = rows[1];

  // The sine and 1 - cos of the way from the table's point. A cosine adds the
  // rest before, and a sine after.
  const Doubles r = x - (rounded - kToStep) + (is_cosine ? rest : Doubles{});
  const Doubles r2 = r * r;
  const Doubles odd =
      Fma(r * r2, Fma(r2, 8.33333214285722277e-03, -1.66666666666664881e-01),
          is_cosine ? r : rest);
  const Doubles sine = is_cosine ? odd : r + odd;
  const Doubles versine = Fma(
      r, is_cosine ? Doubles{} : rest,
      r2 * Horner(r2, 0.5, -4.16666666666664435e-02, 1.38888874007937613e-03));
  const Doubles by_table =
      value +
      Fma(sine, slope, Fma(-versine, value, Fma(sine, slope_rest, value_rest)));

  const Doubles x2 = x * x;
  const Doubles series = Horner(x2, -0x1.5555555555555p-3, 0x1.1111111110ecep-7,
                                -0x1.a01a019db08b8p-13, 0x1.71de27b9a7ed9p-19,
                                -0x1.addffc2fcdf59p-26);
  const Doubles by_series = x + Fma(Fma(series, x, -0.5 * rest), x2, rest);
  return ((x < 0.126) & ~is_cosine) ? by_series : by_table;
}

template <Wave kWave>
static inline Result<Doubles> DoubleWave(Doubles x) {
  constexpr double kLimit = 1e8;
  const Longs matters = IsWithin(Abs(x), 0x1p-27, kLimit);
  auto angle = ReduceAngle<kWave>(matters ? Abs(x) : Doubles{});
  const Longs turns = angle.turns + (kWave == Wave::kCos ? 1 : 0);
  const Longs is_cosine = (turns & 1) != 0;
  const Longs sign = SignOf(angle.first);
  const Doubles value =
      Flip(SineOrCosine(Abs(angle.first), Flip(angle.second, sign), is_cosine),
           (sign & ~is_cosine) ^ ((turns & 2) << 62));
  const Longs redo = IsAtLeast(x, kLimit) | IsNearUnderflow(x);
  if constexpr (kWave == Wave::kCos) return {value, redo};
  return {matters ? Flip(value, SignOf(x)) : x, redo};
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_SINES_H_
