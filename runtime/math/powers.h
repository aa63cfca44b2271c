// pow by the method of Arm's Optimized Routines, operation by operation: an
// accurate logarithm, a product, and an exponential.
#ifndef SLUICE_RUNTIME_MATH_POWERS_H_
#define SLUICE_RUNTIME_MATH_POWERS_H_

#include "runtime/math/exponentials.h"
#include "runtime/math/logarithms.h"

namespace sluice::runtime::math {

// log(x) as a sum of two parts.
static inline std::array<Doubles, 2> AccurateLog(Doubles x) {
  auto [k, z, place] = Factorise(x, kPowStart);
  Rows rows(kTables.pow.data(), ShiftRight(place, 44) & (2 * 127));
  const Doubles r = Fma(z, rows[0][0], -1.0);
  auto [log_c, log_c_rest] = rows[1];
  const Doubles base = Fma(k, kShortLn2, log_c);
  const Doubles linear = base + r;
  const Doubles half = -0.5 * r;
  const Doubles quadratic = r * half;
  const Doubles sum = linear + quadratic;
  const Doubles errors = Fma(k, kShortLn2Rest, log_c_rest) +
                         (base - linear + r) + Fma(half, r, -quadratic) +
                         (linear - sum + quadratic);
  const Doubles curve =
      Horner(quadratic, Fma(r, 0x1.0000000000006p-1, -0x1.555555555556p-1),
             Fma(r, -0x1.555555529a47ap-1, 0x1.999999959554ep-1),
             Fma(r, 0x1.0002b8b263fc3p0, -0x1.2495b9b4845e9p0));
  return {sum, Fma(r * quadratic, curve, errors)};
}

// Extends a power of positive numbers to zero, and to whole powers of negative
// numbers.
template <typename V>
static inline Result<V> OfAnyBase(auto power, V x, V exponent) {
  const Bits<V> is_moderate =
      IsSmaller(exponent, kRounder<V> / 4) &
      ~IsWithin(Abs(exponent), std::numeric_limits<Lane<V>>::denorm_min(),
                0x1p-60);
  const V y = is_moderate ? exponent : V{};
  const V rounded = y + kRounder<V>;
  const Bits<V> is_usual = HasLogarithm(Abs(x));
  const Bits<V> gives_zero = (BitsOf(Abs(x)) == 0) & (y > 0);
  const Bits<V> is_real = (BitsOf(x) >= 0) | (rounded - kRounder<V> == y);
  Result<V> size = power(is_usual ? Abs(x) : Splat<V>(1), y);
  const Bits<V> sign = BitsOf(x) & (BitsOf(rounded) << (8 * sizeof x[0] - 1));
  return {Flip(is_usual ? size.value : V{}, sign),
          size.redo | ~(is_moderate & is_real & (is_usual | gives_zero))};
}

// No check can try all pairs of floats. So there is a margin, for a libm that
// fuses other operations than these: that moves the result by less than 2^-40.
static inline Result<Floats> FloatPow(Floats base, Floats exponent) {
  const auto in_doubles = [](Doubles x, Doubles y) {
    auto [r, start] = ReduceFloatLog(x, kTables.log2f, 1);
    const Doubles square = r * r;
    const Doubles cubic =
        Fma(Fma(r, 0x1.ec70a6ca7baddp-2, -0x1.7154748bef6c8p-1), square,
            Fma(r, 0x1.71547652ab82bp0, start));
    const Doubles product =
        y * Fma(Fma(r, 0x1.27616c9496e0bp-2, -0x1.71969a075c67ap-2),
                square * square, cubic);
    const Longs fits = IsSmaller(product, 126);
    return fits ? FloatExp2InRange(fits ? product : Doubles{})
                : Splat<Doubles>(kUndecided);
  };
  return OfAnyBase(
      [&](Floats x, Floats y) { return InDoublesWithMargin(in_doubles, x, y); },
      base, exponent);
}

static inline Result<Doubles> Pow(Doubles base, Doubles exponent) {
  const auto of_positive = [](Doubles x, Doubles y) -> Result<Doubles> {
    auto [first, second] = AccurateLog(x);
    const Doubles log = first + second;
    const Doubles product = y * log;
    const Doubles rest = Fma(y, first - log + second, Fma(y, log, -product));
    const Longs matters = MattersToExp(product);
    return {
        ExpInRange(matters ? product : Doubles{}, matters ? rest : Doubles{}),
        IsAtLeast(product, 512)};
  };
  return OfAnyBase(of_positive, base, exponent);
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_POWERS_H_
