// Logarithms by the method of Arm's Optimized Routines, operation by operation:
// x = 2^k z, with a table of points c near z, and a polynomial in r = z/c - 1.
#ifndef SLUICE_RUNTIME_MATH_LOGARITHMS_H_
#define SLUICE_RUNTIME_MATH_LOGARITHMS_H_

#include <limits>
#include <numbers>

#include "runtime/math/in_doubles.h"
#include "runtime/math/lookup.h"

namespace sluice::runtime::math {

template <typename V>
struct Factors {
  V k;
  V z;
  // Its fraction says how far z is along its range.
  Bits<V> place;
};

// A positive, normal x as 2^k z, with start <= z < 2 start.
template <typename V>
static inline Factors<V> Factorise(V x, Lane<V> start) {
  constexpr int kBias = std::numeric_limits<Lane<V>>::max_exponent;
  const Bits<V> unit = (Bits<V>{} + 1) << kFractionBits<V>;
  const Bits<V> first = BitsOf(Splat<V>(start));
  const Bits<V> place = BitsOf(x) + ((kBias * unit) - first);
  const Bits<V> biased =
      ShiftRight(place, kFractionBits<V>) | BitsOf(Splat<V>(kRounder<V>));
  return {FromBits<V>(biased) - (kRounder<V> + kBias),
          FromBits<V>((place & (unit - 1)) + first), place};
}

// Whether a logarithm's argument is finite, and positive and normal as a
// double.
template <typename V>
static inline Bits<V> HasLogarithm(V x) {
  using Limits = std::numeric_limits<Lane<V>>;
  return IsWithin(x, kIsFloat<V> ? Limits::denorm_min() : Limits::min(),
                  Limits::infinity());
}

// Gives r, and log(2^k c) to the base of the table.
static inline std::array<Doubles, 2> ReduceFloatLog(Doubles x,
                                                    const SmallTable& table,
                                                    double log_of_two) {
  auto [k, z, place] = Factorise(x, kFloatLogStart);
  auto [inverse, log_c] = Lookup(table, ShiftRight(place, 48));
  return {Fma(z, inverse, -1.0), Fma(k, log_of_two, log_c)};
}

static inline Result<Floats> OfPositiveFloats(auto function, Floats x) {
  const Ints is_usual = HasLogarithm(x);
  return {InDoubles(function, is_usual ? x : Splat<Floats>(1)), ~is_usual};
}

static inline Result<Floats> FloatLog(Floats floats) {
  const auto log = [](Doubles x) {
    auto [r, base] = ReduceFloatLog(x, kTables.logf, std::numbers::ln2);
    const Doubles curve =
        Fma(r * r, -0x1.00ea348b88334p-2,
            Fma(r, 0x1.5575b0be00b6ap-2, -0x1.ffffef20a4123p-2));
    return Fma(curve, r * r, base + r);
  };
  return OfPositiveFloats(log, floats);
}

static inline Result<Floats> FloatLog2(Floats floats) {
  const auto log2 = [](Doubles x) {
    auto [r, base] = ReduceFloatLog(x, kTables.log2f, 1);
    const Doubles curve =
        Fma(r * r, -0x1.712b6f70a7e4dp-2,
            Fma(r, 0x1.ecabf496832ep-2, -0x1.715479ffae3dep-1));
    return Fma(curve, r * r, Fma(r, 0x1.715475f35c8b8p0, base));
  };
  return OfPositiveFloats(log2, floats);
}

// Near 1 the table's terms would cancel, so a longer polynomial takes over.
static inline Result<Doubles> OfPositiveDoubles(auto by_table, auto near_one,
                                                double low, double high,
                                                Doubles x) {
  const Longs is_usual = HasLogarithm(x);
  const Longs is_near = IsWithin(x, low, high);
  Doubles value =
      by_table(Factorise(is_usual ? x : Splat<Doubles>(1), kLogStart));
  if (LaneBits(is_near) != 0)
    value = is_near ? near_one((is_near ? x : Splat<Doubles>(1)) - 1) : value;
  return {value, ~is_usual};
}

inline constexpr double kShortLn2 = 0x1.62e42fefa38p-1;
inline constexpr double kShortLn2Rest = 0x1.ef35793c7673p-45;

static inline Result<Doubles> Log(Doubles x) {
  const auto by_table = [](Factors<Doubles> of) {
    auto [inverse, log_c] =
        Rows(kTables.log.data(), ShiftRight(of.place, 45) & 127)[0];
    const Doubles r = Fma(of.z, inverse, -1.0);
    const Doubles r2 = r * r;
    const Doubles base = Fma(of.k, kShortLn2, log_c);
    const Doubles sum = base + r;
    const Doubles lost = Fma(of.k, kShortLn2Rest, base - sum + r);
    const Doubles curve =
        Fma(Fma(r, -0x1.55575e506c89fp-3, 0x1.999b324f10111p-3), r2,
            Fma(r, -0x1.fffffffeb459p-3, 0x1.555555551305bp-2));
    return Fma(r * r2, curve, Fma(r2, -0x1.0000000000001p-1, lost)) + sum;
  };
  const auto near_one = [](Doubles r) {
    const Doubles r2 = r * r;
    const Doubles r3 = r * r2;
    const auto quadratic = [&](double a, double b, double c) {
      return Fma(r2, c, Fma(r, b, a));
    };
    const Doubles curve =
        Horner(r3,
               quadratic(0x1.5555555555577p-2, -0x1.ffffffffffdcbp-3,
                         0x1.999999995dd0cp-3),
               quadratic(-0x1.55555556745a7p-3, 0x1.24924a344de3p-3,
                         -0x1.fffffa4423d65p-4),
               quadratic(0x1.c7184282ad6cap-4, -0x1.999eb43b068ffp-4,
                         0x1.78182f7afd085p-4),
               -0x1.5521375d145cdp-4);
    // The square of r's first half is exact.
    const Doubles head = Fma(r, -0x1p27, Fma(r, 0x1p27, r));
    const Doubles sum = Fma(head * head, -0.5, r);
    const Doubles lost =
        Fma(-0.5 * (r - head), r + head, Fma(head * head, -0.5, r - sum));
    return sum + Fma(curve, r3, lost);
  };
  return OfPositiveDoubles(by_table, near_one, 1 - 0x1p-4, 1 + 0x1.09p-4, x);
}

static inline Result<Doubles> Log2(Doubles x) {
  // r / log(2), in two parts.
  const auto scaled = [](Doubles r) -> std::array<Doubles, 2> {
    constexpr double kScale = 0x1.71547652p0;
    const Doubles first = r * kScale;
    return {first, Fma(r, 0x1.705fc2eefa2p-33, Fma(r, kScale, -first))};
  };
  const auto by_table = [&](Factors<Doubles> of) {
    auto [inverse, log_c] =
        Rows(kTables.log2.data(), ShiftRight(of.place, 46) & 63)[0];
    const Doubles r = Fma(of.z, inverse, -1.0);
    const Doubles r2 = r * r;
    auto [linear, rest] = scaled(r);
    const Doubles base = of.k + log_c;
    const Doubles sum = base + linear;
    const Doubles curve =
        Fma(Fma(r, 0x1.a6225e117f92ep-3, -0x1.ec7b328ea92bcp-3), r2 * r2,
            Fma(Fma(r, 0x1.2776c50034c48p-2, -0x1.7154764702ffbp-2), r2,
                Fma(r, 0x1.ec709dc3a04bep-2, -0x1.71547652b8339p-1)));
    return Fma(r2, curve, base - sum + linear + rest) + sum;
  };
  const auto near_one = [&](Doubles r) {
    const Doubles r2 = r * r;
    const Doubles r4 = r2 * r2;
    auto [linear, rest] = scaled(r);
    const Doubles bend = Fma(r, 0x1.ec709dc3a03f7p-2, -0x1.71547652b82fep-1);
    const Doubles sum = Fma(bend, r2, linear);
    const Doubles curve =
        Fma(Fma(Fma(r, 0x1.0b32f285aee66p-3, -0x1.289e4a72c383cp-3), r2,
                Fma(r, 0x1.484d154f01b4ap-3, -0x1.7153fbc64a79bp-3)),
            r4,
            Fma(Fma(r, 0x1.a61761ec4e736p-3, -0x1.ec709dd768fe5p-3), r2,
                Fma(r, 0x1.2776c50f05be4p-2, -0x1.71547652b7c3fp-2)));
    return sum + Fma(curve, r4, Fma(bend, r2, linear - sum) + rest);
  };
  return OfPositiveDoubles(by_table, near_one, 1 - 0x1.5b51p-5, 1 + 0x1.6ab2p-5,
                           x);
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_LOGARITHMS_H_
