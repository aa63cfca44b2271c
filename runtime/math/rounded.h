// Correctly rounded expm1f, tanhf, log1pf and erff, which glibc has from 2.41.
// Each is a Taylor series in doubles, with a relative error below 2^-39. All
// four have the sign of their argument.
#ifndef SLUICE_RUNTIME_MATH_ROUNDED_H_
#define SLUICE_RUNTIME_MATH_ROUNDED_H_

#include <numbers>

#include "runtime/math/in_doubles.h"
#include "runtime/math/logarithms.h"
#include "runtime/math/lookup.h"

namespace sluice::runtime::math {

// `x` is the argument with its special values replaced.
static inline Result<Floats> Rounded(auto function, Floats x, Floats argument,
                                     Ints is_outside) {
  const Ints redo = is_outside | IsNearUnderflow(argument);
  Result<Floats> result = InDoublesWithMargin(function, redo ? Floats{} : x);
  return {Flip(Abs(result.value), SignOf(argument)), redo | result.redo};
}

static inline Doubles Expm1BySeries(Doubles x) {
  const auto rounded = Fma(x, std::numbers::log2e, kRounder<Doubles>);
  const Doubles r = Fma(rounded - kRounder<Doubles>, -std::numbers::ln2, x);
  const auto scale =
      FromBits<Doubles>(BitsOf(Splat<Doubles>(1)) + (BitsOf(rounded) << 52));
  const Doubles series =
      Horner(r * r, Fma(r, 1.0 / 2, 1.0), Fma(r, 1.0 / 24, 1.0 / 6),
             Fma(r, 1.0 / 720, 1.0 / 120), Fma(r, 1.0 / 40320, 1.0 / 5040),
             Fma(r, 1.0 / 3628800, 1.0 / 362880));
  return Fma(scale * r, series, scale - 1);
}

static inline Result<Floats> RoundedExpm1(Floats x) {
  const Ints is_low = IsBelow(x, -20);
  return Rounded(Expm1BySeries, is_low ? Splat<Floats>(-20) : x, x,
                 IsAtLeast(x, 88) & ~is_low);
}

static inline Result<Floats> RoundedTanh(Floats x) {
  const auto tanh = [](Doubles size) {
    const Doubles t = Expm1BySeries(size + size);
    return t / (t + 2);
  };
  return Rounded(tanh, SizeUpTo(x, 10), x, IsNan(x));
}

// log(1 + f) is 2 atanh(f / (2 + f)).
static inline Result<Floats> RoundedLog1p(Floats floats) {
  const auto log1p = [](Doubles x) {
    auto [k, z, place] = Factorise(1 + x, std::numbers::sqrt2 / 2);
    const Doubles f = k == 0 ? x : z - 1;
    const Doubles s = f / (2 + f);
    return Fma(s,
               Horner(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11,
                      2.0 / 13),
               k * std::numbers::ln2);
  };
  return Rounded(log1p, floats, floats,
                 IsAtLeast(floats, 0x1p127) |
                     (Unsigned(floats) >= Unsigned(Splat<Floats>(-1))));
}

// Around a table's point c, the derivatives are the first times Hermite's
// polynomials in c.
static inline Result<Floats> RoundedErf(Floats floats) {
  const auto erf = [](Doubles x) {
    constexpr double kToStep = kRounder<Doubles> / 64;
    const Doubles rounded = x + kToStep;
    const Doubles c = rounded - kToStep;
    const Doubles c2 = c * c;
    auto [value, slope] = Rows(kTables.erf.data(), BitsOf(rounded) & 511)[0];
    const Doubles series =
        Horner(x - c, 1.0, -c, Fma(c2, 2.0 / 3, -1.0 / 3),
               c * Fma(c2, -1.0 / 3, 0.5), Horner(c2, 0.1, -0.4, 2.0 / 15));
    return Fma(slope * (x - c), series, value);
  };
  return Rounded(erf, SizeUpTo(floats, 4), floats, IsNan(floats));
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_ROUNDED_H_
