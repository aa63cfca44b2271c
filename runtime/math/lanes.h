// The vector routines are written once, and compiled for each size of vector.
// This holds what differs between the sizes. SLUICE_VECTOR_BYTES chooses one,
// so every function in the headers that use this one is static.
#ifndef SLUICE_RUNTIME_MATH_LANES_H_
#define SLUICE_RUNTIME_MATH_LANES_H_

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace sluice::runtime::math {

using Floats [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = float;
using Doubles [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = double;
using Ints [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = std::int32_t;
using Longs [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = std::int64_t;
using UnsignedInts [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = std::uint32_t;
using UnsignedLongs [[gnu::vector_size(SLUICE_VECTOR_BYTES)]] = std::uint64_t;

template <typename V>
using Lane = std::remove_reference_t<decltype(V{}[0])>;
template <typename V, typename OfFloats, typename OfDoubles>
using Either = std::conditional_t<sizeof(Lane<V>) == 4, OfFloats, OfDoubles>;
// A vector's bits, and also a mask of its lanes.
template <typename V>
using Bits = Either<V, Ints, Longs>;

template <typename V>
constexpr int kLanes = sizeof(V) / sizeof(Lane<V>);
template <typename V>
constexpr bool kIsFloat = sizeof(Lane<V>) == 4;
template <typename V>
constexpr int kFractionBits = std::numeric_limits<Lane<V>>::digits - 1;
// Adding it rounds a number to an integer, which is then in the low bits.
template <typename V>
constexpr Lane<V> kRounder = kIsFloat<V> ? 0x1.8p23 : 0x1.8p52;

// What a method gives. It has raised no flag but inexact, unless libm would.
template <typename V>
struct Result {
  V value;
  // The lanes that only libm can settle.
  Bits<V> redo;
  // Those among them whose result is zero, by underflow if the argument is
  // finite. They are too common to leave to libm.
  Bits<V> vanishes = {};
};

template <typename V>
static inline V Splat(Lane<V> x) {
  return x - V{};
}

template <typename V>
static inline Bits<V> BitsOf(V x) {
  return __builtin_bit_cast(Bits<V>, x);
}

template <typename V>
static inline V FromBits(Bits<V> bits) {
  return __builtin_bit_cast(V, bits);
}

template <typename V>
static inline Either<V, UnsignedInts, UnsignedLongs> Unsigned(V x) {
  return __builtin_bit_cast(Either<V, UnsignedInts, UnsignedLongs>, x);
}

template <typename V>
static inline Bits<V> ShiftRight(V x, int places) {
  return BitsOf(Unsigned(x) >> places);
}

template <typename V>
static inline Bits<V> SignOf(V x) {
  return BitsOf(x) & BitsOf(Splat<V>(-0.0));
}

template <typename V>
static inline V Flip(V x, Bits<V> sign) {
  return FromBits<V>(BitsOf(x) ^ sign);
}

template <typename V>
static inline V Abs(V x) {
  return FromBits<V>(BitsOf(x) & ~BitsOf(Splat<V>(-0.0)));
}

// These compare bits, so a NaN raises no flag. It counts as huge.
template <typename V>
static inline Bits<V> IsSmaller(V x, Lane<V> limit) {
  return BitsOf(Abs(x)) < BitsOf(Splat<V>(limit));
}

template <typename V>
static inline Bits<V> IsAtLeast(V x, Lane<V> limit) {
  return BitsOf(Abs(x)) >= BitsOf(Splat<V>(limit));
}

// Whether low <= x < high, for limits of one sign, with the smaller first.
template <typename V>
static inline Bits<V> IsWithin(V x, Lane<V> low, Lane<V> high) {
  const auto first = Unsigned(Splat<V>(low));
  return Unsigned(x) - first < Unsigned(Splat<V>(high)) - first;
}

template <typename V>
static inline Bits<V> IsNan(V x) {
  return BitsOf(Abs(x)) >
         BitsOf(Splat<V>(std::numeric_limits<Lane<V>>::infinity()));
}

// Whether it is not zero, and so small that the result may underflow.
template <typename V>
static inline Bits<V> IsNearUnderflow(V x) {
  using Limits = std::numeric_limits<Lane<V>>;
  return IsWithin(Abs(x), Limits::denorm_min(), Limits::min() * 0x1p20);
}

// For negative infinity too.
template <typename V>
static inline Bits<V> IsBelow(V x, Lane<V> negative_limit) {
  return (Unsigned(x) > Unsigned(Splat<V>(negative_limit))) & ~IsNan(x);
}

// Its size, or `limit` if that is less, or it is a NaN.
template <typename V>
static inline V SizeUpTo(V x, Lane<V> limit) {
  return IsSmaller(x, limit) ? Abs(x) : Splat<V>(limit);
}

#if SLUICE_VECTOR_BYTES == 64
#define SLUICE_INTRINSIC(name) _mm512_##name
static inline unsigned LaneBits(Ints mask) {
  return _mm512_movepi32_mask(__builtin_bit_cast(__m512i, mask));
}
static inline unsigned LaneBits(Longs mask) {
  return _mm512_movepi64_mask(__builtin_bit_cast(__m512i, mask));
}
static inline Floats Truncate(Floats x) {
  return _mm512_maskz_roundscale_ps(0xffff, x, _MM_FROUND_TO_ZERO);
}
static inline Doubles Truncate(Doubles x) {
  return _mm512_maskz_roundscale_pd(0xff, x, _MM_FROUND_TO_ZERO);
}
static inline std::array<Doubles, 2> Widen(Floats x) {
  return {_mm512_maskz_cvtps_pd(0xff, _mm512_extractf32x8_ps(x, 0)),
          _mm512_maskz_cvtps_pd(0xff, _mm512_extractf32x8_ps(x, 1))};
}
static inline Floats Narrow(Doubles low, Doubles high) {
  return _mm512_insertf32x8(
      _mm512_castps256_ps512(_mm512_maskz_cvtpd_ps(0xff, low)),
      _mm512_maskz_cvtpd_ps(0xff, high), 1);
}
#elif SLUICE_VECTOR_BYTES == 32
#define SLUICE_INTRINSIC(name) _mm256_##name
static inline unsigned LaneBits(Ints mask) {
  return _mm256_movemask_ps(FromBits<Floats>(mask));
}
static inline unsigned LaneBits(Longs mask) {
  return _mm256_movemask_pd(FromBits<Doubles>(mask));
}
static inline Floats Truncate(Floats x) {
  return _mm256_round_ps(x, _MM_FROUND_TO_ZERO);
}
static inline Doubles Truncate(Doubles x) {
  return _mm256_round_pd(x, _MM_FROUND_TO_ZERO);
}
static inline std::array<Doubles, 2> Widen(Floats x) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x)),
          _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))};
}
static inline Floats Narrow(Doubles low, Doubles high) {
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}
#else
static inline unsigned LaneBits(Ints mask) {
  return vaddvq_s32(mask & Ints{1, 2, 4, 8});
}
static inline unsigned LaneBits(Longs mask) {
  return vaddvq_s64(mask & Longs{1, 2});
}
static inline Floats Truncate(Floats x) { return vrndq_f32(x); }
static inline Doubles Truncate(Doubles x) { return vrndq_f64(x); }
static inline std::array<Doubles, 2> Widen(Floats x) {
  return {vcvt_f64_f32(vget_low_f32(x)), vcvt_high_f64_f32(x)};
}
static inline Floats Narrow(Doubles low, Doubles high) {
  return vcvt_high_f32_f64(vcvt_f32_f64(low), high);
}
#endif

template <typename V>
static inline V Spread(V x) {
  return x;
}
template <typename V>
static inline V Spread(Lane<V> x) {
  return Splat<V>(x);
}

// a * b + c, rounded once. `b` and `c` may be numbers.
template <typename V>
static inline V Fma(V a, auto b, auto c) {
#ifdef __x86_64__
  if constexpr (kIsFloat<V>) {
    return SLUICE_INTRINSIC(fmadd_ps)(a, Spread<V>(b), Spread<V>(c));
  } else {
    return SLUICE_INTRINSIC(fmadd_pd)(a, Spread<V>(b), Spread<V>(c));
  }
#else
  if constexpr (kIsFloat<V>) {
    return vfmaq_f32(Spread<V>(c), a, Spread<V>(b));
  } else {
    return vfmaq_f64(Spread<V>(c), a, Spread<V>(b));
  }
#endif
}

// kRounder plus the integer nearest to x * factor, as glibc finds it on this
// architecture. The two ways can differ next to a tie.
static inline Doubles RoundProduct(Doubles x, double factor) {
#ifdef __x86_64__
  return Fma(x, factor, kRounder<Doubles>);
#else
  return vrndaq_f64(x * factor) + kRounder<Doubles>;
#endif
}

// Whether a libm's compiler has contracted products and sums.
enum class Products { kRounded, kFused };

template <Products kProducts, typename V>
static inline V MulAdd(V a, auto b, auto c) {
  if constexpr (kProducts == Products::kFused) return Fma(a, b, c);
  return (a * Spread<V>(b)) + Spread<V>(c);
}

// The polynomial with these coefficients, the constant first.
template <Products kProducts = Products::kFused, typename V>
static inline V Horner(V x, auto first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Spread<V>(first);
  } else {
    return MulAdd<kProducts>(Horner<kProducts>(x, rest...), x, first);
  }
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_LANES_H_
