// erf by the method of Sun's fdlibm, operation by operation. It has a rational
// function for each of four ranges, so each lane looks up its coefficients.
#ifndef SLUICE_RUNTIME_MATH_SUN_ERF_H_
#define SLUICE_RUNTIME_MATH_SUN_ERF_H_

#include <array>
#include <cstddef>
#include <utility>

#include "runtime/math/exponentials.h"
#include "runtime/math/sun.h"

namespace sluice::runtime::math {

// A row for each degree, and a column for each range. The constants for floats
// are the doubles', rounded.
inline constexpr auto kErfNumerator = std::to_array<std::array<double, 4>>(
    {{0.12837916709551256, -0.0023621185607526594, -0.009864944034847148,
      -0.0098649429247001},
     {-0.3250421072470015, 0.41485611868374833, -0.6938585727071818,
      -0.799283237680523},
     {-0.02848174957559851, -0.3722078760357013, -10.558626225323291,
      -17.757954917754752},
     {-0.005770270296489442, 0.31834661990116175, -62.375332450326006,
      -160.63638485582192},
     {-2.3763016656650163e-05, -0.11089469428239668, -162.39666946257347,
      -637.5664433683896},
     {0, 0.035478304325618236, -184.60509290671104, -1025.0951316110772},
     {0, -0.002166375594868791, -81.2874355063066, -483.5191916086514},
     {0, 0, -9.814329344169145, 0}});
inline constexpr auto kErfDenominator = std::to_array<std::array<double, 4>>(
    {{1, 1, 1, 1},
     {0.39791722395915535, 0.10642088040084423, 19.651271667439257,
      30.33806074348246},
     {0.0650222499887673, 0.540397917702171, 137.65775414351904,
      325.7925129965739},
     {0.005081306281875766, 0.07182865441419627, 434.56587747522923,
      1536.729586084437},
     {0.00013249473800432164, 0.12617121980876164, 645.3872717332679,
      3199.8582195085955},
     {-3.960228278775368e-06, 0.01363708391202905, 429.00814002756783,
      2553.0504064331644},
     {0, 0.011984499846799107, 108.63500554177944, 474.52854120695537},
     {0, 0, 6.570249770319282, -22.44095244658582},
     {0, 0, -0.0604244152148581, 0}});

template <Products kProducts, const auto& kRows, typename V>
static inline V ErfPolynomial(V x, Bits<V> range) {
  static constexpr auto kRounded = [] {
    std::array<std::array<Lane<V>, 4>, kRows.size()> rows = {};
    for (std::size_t i = 0; i < 4 * rows.size(); ++i)
      rows[i / 4][i % 4] = static_cast<Lane<V>>(kRows[i / 4][i % 4]);
    return rows;
  }();
  return [&]<std::size_t... kRow>(std::index_sequence<kRow...>) {
    return SunPolynomial<kProducts>(
        x, std::array<V, sizeof...(kRow)>{Lookup(kRounded[kRow], range)...});
  }(std::make_index_sequence<kRows.size()>());
}

// erfc(x) is e^(-x^2 - 0.5625 + ratio) / x. The square of x's first bits is
// exact, so it has an exponential of its own.
template <Products kProducts, typename V>
static inline V Erfc(V x, V ratio) {
  const auto exp = [](V exponent) {
    if constexpr (kIsFloat<V>) {
      return FloatExpInRange(exponent);
    } else {
      return ExpInRange(exponent);
    }
  };
  constexpr int kDropped = kIsFloat<V> ? 12 : 32;
  const auto head = FromBits<V>(ShiftRight(x, kDropped) << kDropped);
  return exp(Fma(-head, head, Lane<V>{-0.5625})) *
         exp(MulAdd<kProducts>(head - x, head + x, ratio)) / x;
}

template <Products kProducts, typename V>
static inline Result<V> SunErf(V argument) {
  const Bits<V> redo = IsNan(argument) | IsNearUnderflow(argument);
  const V x = redo ? V{} : SizeUpTo(argument, 6);
  const Bits<V> is_tiny = x < Lane<V>{0x1p-28};
  const Bits<V> is_past_first = x >= Lane<V>{0.84375};
  const Bits<V> is_tail = x >= Lane<V>{1.25};
  const Bits<V> range =
      -(is_past_first + is_tail + (x >= ByType<V>(0x1.6db6dcp1F, 0x1.6db6ep1)));
  const bool has_tail = LaneBits(is_tail) != 0;
  const V tail = is_tail ? x : Splat<V>(1);

  const V squared = is_tiny ? V{} : x;
  V at = is_past_first ? x - 1 : squared * squared;
  if (has_tail) at = is_tail ? 1 / (tail * tail) : at;
  const V ratio = ErfPolynomial<kProducts, kErfNumerator>(at, range) /
                  ErfPolynomial<kProducts, kErfDenominator>(at, range);

  const V slope =
      is_tiny ? Splat<V>(static_cast<Lane<V>>(0x1.06eba8214db69p-3)) : ratio;
  V value = is_past_first ? Lane<V>{0x1.b0ac16p-1} + ratio
                          : MulAdd<kProducts>(x, slope, x);
  if (has_tail) value = is_tail ? 1 - Erfc<kProducts>(tail, ratio) : value;
  return {Flip(value, SignOf(argument)), redo};
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_SUN_ERF_H_
