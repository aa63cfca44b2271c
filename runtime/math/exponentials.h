// exp and exp2 by the method of Arm's Optimized Routines, which glibc has used
// since 2.28: x = (k + r) / N, with a table for 2^(k/N) and a polynomial for
// the rest. The operations and constants are the method's, so the bits are too.
#ifndef SLUICE_RUNTIME_MATH_EXPONENTIALS_H_
#define SLUICE_RUNTIME_MATH_EXPONENTIALS_H_

#include <numbers>

#include "runtime/math/in_doubles.h"
#include "runtime/math/lookup.h"

namespace sluice::runtime::math {

// 2^(k/32 + r * unit), where k is in the low bits of `rounded`.
static inline Doubles FloatPowerOfTwo(Doubles rounded, Doubles r, double unit) {
  const Longs k = BitsOf(rounded);
  const auto scale =
      FromBits<Doubles>(BitsOf(Lookup(kTables.exp2f, k)) + (k << 47));
  const Doubles upper = Fma(r, 0x1.c6af84b912394p-5 * unit * unit * unit,
                            0x1.ebfce50fac4f3p-3 * unit * unit);
  return Fma(upper, r * r, Fma(r, 0x1.62e42ff0c52d6p-1 * unit, 1.0)) * scale;
}

static inline Doubles FloatExp2InRange(Doubles x) {
  constexpr double kToStep = kRounder<Doubles> / 32;
  const Doubles rounded = x + kToStep;
  return FloatPowerOfTwo(rounded, x - (rounded - kToStep), 1);
}

static inline Floats FloatExpInRange(Floats floats) {
  const auto exp = [](Doubles x) {
    constexpr double kSteps = 32 * std::numbers::log2e;
    const auto rounded = Fma(x, kSteps, kRounder<Doubles>);
    const Doubles r = Fma(x, kSteps, -(rounded - kRounder<Doubles>));
    return FloatPowerOfTwo(rounded, r, 1.0 / 32);
  };
  return InDoubles(exp, floats);
}

// NaNs are outside too.
static inline Ints IsOutside(Floats x, float negative_limit, float limit) {
  return (BitsOf(x) >= BitsOf(Splat<Floats>(limit))) |
         (Unsigned(x) > Unsigned(Splat<Floats>(negative_limit)));
}

static inline Result<Floats> FloatExp(Floats x) {
  const Ints redo = IsOutside(x, -103, 88);
  return {FloatExpInRange(redo ? Floats{} : x), redo, IsBelow(x, -104)};
}

static inline Result<Floats> FloatExp2(Floats x) {
  const Ints redo = IsOutside(x, -149, 127);
  return {InDoubles(FloatExp2InRange, redo ? Floats{} : x), redo,
          IsBelow(x, -150)};
}

// 2^(k/128), where k is in the low bits of `rounded`, and its relative error.
static inline std::array<Doubles, 2> PowerOfTwo(Doubles rounded) {
  const Longs k = BitsOf(rounded);
  auto [power, error] = Rows(kTables.exp.data(), k & 127)[0];
  return {FromBits<Doubles>(BitsOf(power) + (k << 45)), error};
}

// e^(x + rest), for |x| < 512.
static inline Doubles ExpInRange(Doubles x, auto... rest) {
  const Doubles rounded = RoundProduct(x, 128 * std::numbers::log2e);
  const Doubles k = rounded - kRounder<Doubles>;
  const Doubles r =
      (Fma(k, -0x1.cf79abc9e3b3ap-47, Fma(k, -0x1.62e42fefap-8, x)) + ... +
       rest);
  auto [scale, error] = PowerOfTwo(rounded);
  const Doubles square = r * r;
  const Doubles cubic = Fma(Fma(r, 0x1.555555555543cp-3, 0x1.ffffffffffdbdp-2),
                            square, error + r);
  const Doubles growth = Fma(Fma(r, 0x1.1111167a4d017p-7, 0x1.55555cf172b91p-5),
                             square * square, cubic);
  return Fma(scale, growth, scale);
}

// A smaller argument gives 1, and its powers could underflow.
static inline Longs MattersToExp(Doubles x) {
  return IsWithin(Abs(x), 0x1p-54, 512);
}

static inline Result<Doubles> Exp(Doubles x) {
  return {ExpInRange(MattersToExp(x) ? x : Doubles{}), IsAtLeast(x, 512),
          IsBelow(x, -746)};
}

template <Products kProducts>
static inline Result<Doubles> Exp2(Doubles argument) {
  constexpr double kToStep = kRounder<Doubles> / 128;
  const Doubles x = MattersToExp(argument) ? argument : Doubles{};
  const Doubles rounded = x + kToStep;
  const Doubles r = x - (rounded - kToStep);
  auto [scale, error] = PowerOfTwo(rounded);
  const Doubles square = r * r;
  Doubles growth = MulAdd<kProducts>(r, std::numbers::ln2, error);
  growth = MulAdd<kProducts>(
      MulAdd<kProducts>(r, 0x1.c6b08d70cf4b5p-5, 0x1.ebfbdff82c424p-3), square,
      growth);
  growth = MulAdd<kProducts>(
      MulAdd<kProducts>(r, 0x1.5d7e09b4e3a84p-10, 0x1.3b2abd24650ccp-7),
      square * square, growth);
  return {MulAdd<kProducts>(scale, growth, scale), IsAtLeast(argument, 512),
          IsBelow(argument, -1076)};
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_EXPONENTIALS_H_
