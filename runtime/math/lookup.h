// Reads a table at each lane's own index. Gather instructions are slower than
// this on most machines: small tables are permuted in registers, and large ones
// are read by plain loads.
#ifndef SLUICE_RUNTIME_MATH_LOOKUP_H_
#define SLUICE_RUNTIME_MATH_LOOKUP_H_

#include <array>
#include <cstddef>
#include <utility>

#include "runtime/math/lanes.h"
#include "runtime/math/tables.h"

namespace sluice::runtime::math {

// Reading the indices from memory is faster than extracting them.
template <typename I>
static inline void Spill(I& index) {
  asm("" : "+m"(index));
}

// The index counts modulo the size.
template <typename T, std::size_t kSize, typename I>
static inline Either<I, Floats, Doubles> Lookup(
    const std::array<T, kSize>& table, I index) {
  using V = Either<I, Floats, Doubles>;
#if SLUICE_VECTOR_BYTES == 64
  const auto at = __builtin_bit_cast(__m512i, index);
  if constexpr (kSize == 4 && kIsFloat<V>) {
    const __m128 four = _mm_loadu_ps(table.data());
    return _mm512_maskz_permutevar_ps(
        0xffff, _mm512_maskz_broadcast_f32x4(0xffff, four), at);
  } else if constexpr (kSize == 4) {
    const __m256d four = _mm256_loadu_pd(table.data());
    return _mm512_maskz_permutexvar_pd(
        0xff, at, _mm512_maskz_broadcast_f64x4(0xff, four));
  } else {
    static_assert(kSize == 16 || kSize == 32);
    const auto sixteen = [&](std::size_t first) -> V {
      return _mm512_permutex2var_pd(_mm512_loadu_pd(&table[first]), at,
                                    _mm512_loadu_pd(&table[first + 8]));
    };
    if constexpr (kSize == 16) return sixteen(0);
    return (index & 16) != 0 ? sixteen(kSize - 16) : sixteen(0);
  }
#else
#if SLUICE_VECTOR_BYTES == 32
  if constexpr (kSize == 4 && kIsFloat<V>) {
    const __m128 four = _mm_loadu_ps(table.data());
    return _mm256_permutevar_ps(_mm256_set_m128(four, four),
                                __builtin_bit_cast(__m256i, index));
  } else if constexpr (kSize == 4) {
    const I halves = (index << 1) | (index << 33) | (1L << 32);
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(
        _mm256_castpd_ps(_mm256_loadu_pd(table.data())),
        __builtin_bit_cast(__m256i, halves)));
  }
#endif
  I at = index & static_cast<int>(kSize - 1);
  Spill(at);
  return [&]<std::size_t... kLane>(std::index_sequence<kLane...>) {
    return V{table[at[kLane]]...};
  }(std::make_index_sequence<kLanes<V> >());
#endif
}

// For tables whose rows are several pairs.
template <typename I>
class Rows {
 public:
  // Each lane's row starts at that pair of the table.
  Rows(const Pair* table, I first)
      : table_(table), offsets_(first * long{sizeof(Pair)}) {
    Spill(offsets_);
  }

  // The two members of that pair of each row.
  std::array<Doubles, 2> operator[](int pair) const {
    const auto of = [&](int lane) {
      return reinterpret_cast<const double*>(
          reinterpret_cast<const char*>(table_ + pair) + offsets_[lane]);
    };
#if SLUICE_VECTOR_BYTES == 64
    const auto from = [&](int lane) -> Doubles {
      __m512d all = _mm512_castpd128_pd512(_mm_load_pd(of(lane)));
      all = _mm512_insertf64x2(all, _mm_load_pd(of(lane + 2)), 1);
      all = _mm512_insertf64x2(all, _mm_load_pd(of(lane + 4)), 2);
      return _mm512_insertf64x2(all, _mm_load_pd(of(lane + 6)), 3);
    };
    const Doubles even = from(0);
    const Doubles odd = from(1);
    return {__builtin_shufflevector(even, odd, 0, 8, 2, 10, 4, 12, 6, 14),
            __builtin_shufflevector(even, odd, 1, 9, 3, 11, 5, 13, 7, 15)};
#elif SLUICE_VECTOR_BYTES == 32
    const Doubles even = _mm256_loadu2_m128d(of(2), of(0));
    const Doubles odd = _mm256_loadu2_m128d(of(3), of(1));
    return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
#else
    return {Doubles{of(0)[0], of(1)[0]}, Doubles{of(0)[1], of(1)[1]}};
#endif
  }

 private:
  const Pair* table_;
  I offsets_;
};

static inline std::array<Doubles, 2> Lookup(const SmallTable& table,
                                            Longs index) {
  if constexpr (SLUICE_VECTOR_BYTES == 64)
    return {Lookup(table.firsts, index), Lookup(table.seconds, index)};
  return Rows(table.pairs.data(), index & 15)[0];
}

}  // namespace sluice::runtime::math

#endif  // SLUICE_RUNTIME_MATH_LOOKUP_H_
