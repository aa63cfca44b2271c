// expm1, tanh and log1p by the methods of Sun's fdlibm, operation by operation.
// They work in the precision of their argument, and are off by up to 2 ULP, so
// nothing else would give their bits. glibc has them for doubles, and before
// 2.41 for floats. The constants for floats are the doubles', rounded.
#ifndef SLUICE_RUNTIME_MATH_SUN_H_
#define SLUICE_RUNTIME_MATH_SUN_H_

#include <array>
#include <cstddef>
#include <numbers>
#include <tuple>

#include "runtime/math/logarithms.h"

namespace sluice::runtime::math {

template <typename V>
constexpr Lane<V> ByType(float for_floats, double for_doubles) {
  return kIsFloat<V> ? for_floats : for_doubles;
}

// The first part times an exponent is exact.
template <typename V>
constexpr Lane<V> kLn2 = ByType<V>(0x1.62e3p-1F, 0x1.62e42feep-1);
template <typename V>
constexpr Lane<V> kLn2Rest = ByType<V>(0x1.2fefa2p-17F, 0x1.a39ef35793c76p-33);

// A polynomial as glibc evaluates Sun's: by Horner's rule for floats, and for
// doubles as a sum of pairs of terms.
template <Products kProducts, typename V, std::size_t kSize>
static inline V SunPolynomial(V x, const std::array<V, kSize>& terms) {
  if constexpr (kIsFloat<V>) {
    return std::apply([&](auto... all) { return Horner<kProducts>(x, all...); },
                      terms);
  }
  const V x2 = x * x;
  const V x4 = x2 * x2;
  std::array<V, 5> powers = {V{}, x2, x4, x4 * x2, x4 * x4};
  const auto pair = [&](std::size_t i) {
    return i + 1 < kSize ? MulAdd<kProducts>(x, terms[i + 1], terms[i])
                         : terms[i];
  };
  V sum = pair(0);
#pragma GCC unroll 4
  for (std::size_t i = 2; i < kSize; i += 2)
    sum = MulAdd<kProducts>(powers[i / 2], pair(i), sum);
  return sum;
}

template <typename V>
static inline auto Terms(auto... numbers) {
  return std::array<V, sizeof...(numbers)>{
      Splat<V>(static_cast<Lane<V>>(numbers))...};
}

// For x from -45 up to where 2^k overflows.
template <Products kProducts, typename V>
static inline V Expm1InRange(V argument) {
  const Bits<V> is_tiny = IsSmaller(argument, ByType<V>(0x1p-25F, 0x1p-54));
  const V x = is_tiny ? V{} : argument;

  // x = k log(2) + r + lost.
  V count = Truncate((Abs(x) * std::numbers::log2e_v<Lane<V>>)+Lane<V>{0.5});
  count = Abs(x) < ByType<V>(0x1.0a2b24p0F, 0x1.0a2b2p0) ? Splat<V>(1) : count;
  count = Abs(x) < ByType<V>(0x1.62e432p-2F, 0x1.62e43p-2) ? V{} : count;
  const V k = Flip(count, SignOf(x));
  const V high = Fma(k, -kLn2<V>, x);
  const V low = k * kLn2Rest<V>;
  const V r = high - low;
  const V lost = high - r - low;

  // e^r = 1 + r - excess, by a rational function.
  const V half = Lane<V>{0.5} * r;
  const V square = r * half;
  const V series = SunPolynomial<kProducts>(
      square,
      Terms<V>(1, -3.33333333333331316428e-02, 1.58730158725481460165e-03,
               -7.93650757867487942473e-05, 4.00821782732936239552e-06,
               -2.01099218183624371326e-07));
  const V t = MulAdd<kProducts>(-series, half, Lane<V>{3});
  const V e = square * ((series - t) / MulAdd<kProducts>(-r, t, Lane<V>{6}));
  V excess = MulAdd<kProducts>(r, e - lost, -lost) - square;
  if constexpr (kProducts == Products::kFused)
    excess = k == 0 ? Fma(r, e, -square) : excess;

  // Where the 1 is taken away depends on k.
  const Bits<V> exponent = BitsOf(k + kRounder<V>) << kFractionBits<V>;
  const auto scale = FromBits<V>(BitsOf(Splat<V>(1)) + exponent);
  const auto unscaled_one = FromBits<V>(BitsOf(Splat<V>(1)) - exponent);
  const Bits<V> is_far = (k < -1) | (k > 56);
  V sum = k < ByType<V>(23, 20) ? (1 - unscaled_one) + (r - excess)
                                : (r - (excess + unscaled_one)) + 1;
  sum = ((k == 1) & (r < Lane<V>{-0.25})) ? (r + Lane<V>{0.5}) - excess : sum;
  const V value = is_far ? ((1 + (r - excess)) * scale) - 1 : sum * scale;
  return is_tiny ? argument : value;
}

template <Products kProducts, typename V>
static inline Result<V> SunExpm1(V x) {
  constexpr Lane<V> kGivesMinusOne = -40;
  const Bits<V> is_low = IsBelow(x, kGivesMinusOne);
  const Bits<V> redo =
      (IsAtLeast(x, ByType<V>(87, 708)) & ~is_low) | IsNearUnderflow(x);
  return {
      Expm1InRange<kProducts>((is_low | redo) ? Splat<V>(kGivesMinusOne) : x),
      redo};
}

template <Products kProducts, typename V>
static inline Result<V> SunTanh(V x) {
  const Bits<V> redo = IsNan(x) | IsNearUnderflow(x);
  const V size = redo ? V{} : SizeUpTo(x, 22);
  const Bits<V> is_small = size < 1;
  const V t =
      Expm1InRange<kProducts>(size * (is_small ? Splat<V>(-2) : Splat<V>(2)));
  const V ratio = (is_small ? -t : Splat<V>(2)) / (t + 2);
  return {Flip(is_small ? ratio : 1 - ratio, SignOf(x)), redo};
}

// log(1 + f) - f + f^2/2, as a series in s = f / (2 + f).
template <Products kProducts, typename V>
static inline V Log1pRest(V f, V half_square) {
  const V s = f / (2 + f);
  const V z = s * s;
  auto terms = Terms<V>(6.666666666666735130e-01, 3.999999999940941908e-01,
                        2.857142874366239149e-01, 2.222219843214978396e-01,
                        1.818357216161805012e-01, 1.531383769920937332e-01,
                        1.479819860511658591e-01);
  if constexpr (kIsFloat<V>)
    return s * MulAdd<kProducts>(z, SunPolynomial<kProducts>(z, terms),
                                 half_square);
  const auto pair = [&](int i) {
    return MulAdd<kProducts>(z, terms[i + 1], terms[i]);
  };
  const V z2 = z * z;
  const V z4 = z2 * z2;
  V sum = MulAdd<kProducts>(z, terms[0], z2 * pair(1));
  sum = MulAdd<kProducts>(z4, pair(3), sum);
  return s * (half_square + MulAdd<kProducts>(z4 * z2, pair(5), sum));
}

template <Products kProducts, typename V>
static inline Result<V> SunLog1p(V argument) {
  const Bits<V> is_outside = IsAtLeast(argument, 0x1p52) |
                             (Unsigned(argument) >= Unsigned(Splat<V>(-1)));
  const Bits<V> is_tiny = IsSmaller(argument, 0x1p-29);
  const V x = (is_outside | is_tiny) ? V{} : argument;

  // 1 + x = 2^k (1 + f), but for what the sum has lost.
  const V sum = 1 + x;
  auto factors = Factorise(sum, ByType<V>(0x1.6a09eep-1F, 0x1.6a09ep-1));
  const Bits<V> is_near = (x > ByType<V>(-0x1.2bec4p-2F, -0x1.2bec4p-2)) &
                          (x < ByType<V>(0x1.a827aep-2F, 0x1.a827ap-2));
  const V k = is_near ? V{} : factors.k;
  const V f = is_near ? x : factors.z - 1;
  const V lost = k == 0 ? V{} : (sum >= 2 ? 1 - (sum - x) : x - (sum - 1));

  const V half_square = Lane<V>{0.5} * f * f;
  const V rest = Log1pRest<kProducts>(f, half_square) +
                 MulAdd<kProducts>(k, kLn2Rest<V>, lost / sum);
  const V value = Fma(k, kLn2<V>, -(half_square - rest - f));

  const V small = is_tiny ? argument : V{};
  const V tiny = IsSmaller(small, 0x1p-54) ? V{} : small;
  // Next to a power of two, the method has another formula.
  const Bits<V> is_by_power = ~is_near & IsWithin(Abs(f), 0x1p-60, 0x1p-19);
  return {is_tiny ? small - (tiny * tiny * Lane<V>{0.5}) : value,
          is_outside | is_by_power | IsNearUnderflow(argument)};
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_SUN_H_
