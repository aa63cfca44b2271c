/* Adds terms to a sum with the result and the flags of adding them one by one, but in vectors of
 * SL_BYTES bytes.
 *
 * While a sum keeps its exponent, each addition moves it by a whole number of units in the last
 * place. That number depends on the term alone, unless the term falls half way between two, where
 * the sum's last bit decides. So every term is added to the first sum, and to its neighbour with the
 * other last bit. If the two always move alike, the moves can be added up as integers.
 *
 * It gives 0 for such a tie, or if the terms might change the exponent. The caller must then add them
 * itself. `terms` is aligned, and has room for 256, which is the most that there may be. */
#ifndef SL_ADD_IN_ORDER
#define SL_BY_FOURS _Pragma("GCC unroll 4")
#define SL_ADD_IN_ORDER(name, real, word, digits)                                             \
  SL_INLINE real SL_SUFFIXED(name##_terms, SL_BYTES)(real sum, void *terms, long count) {     \
    typedef real reals __attribute__((vector_size(SL_BYTES), may_alias));                     \
    typedef word words __attribute__((vector_size(SL_BYTES), may_alias));                     \
    enum { lanes = SL_BYTES / sizeof(real), fewest = 32, most = 256 };                        \
    const word bits = SL_AS(word, real, sum), size = ~(word)0 >> 1, one = (word)1 << digits;  \
    const word exponent = (bits & size) >> digits, fraction = bits & (one - 1);               \
    if (count < fewest || exponent <= digits || exponent == size >> digits) return 0;         \
    const long units = sl_min(fraction, one - fraction) / most - 2;                           \
    if (units < 1) return 0;                                                                  \
    const real largest = (real)units * SL_AS(real, word, (exponent - digits) << digits);      \
    SL_ROLLED for (; count % lanes; ++count) ((real *)terms)[count] = 0;                      \
                                                                                              \
    /* No term is added before this test, so that a failure raises no flag. */                \
    words spare = {0}, moves = {0}, ties = {0};                                               \
    SL_BY_FOURS for (long i = 0; i < count / lanes; ++i)                                      \
      spare |= SL_AS(word, real, largest) - (((words *)terms)[i] & size);                     \
    if (SL_ANY(spare > size)) return 0;                                                       \
    const real neighbour = SL_AS(real, word, bits ^ 1);                                       \
    SL_BY_FOURS for (long i = 0; i < count / lanes; ++i) {                                    \
      const words move = (words)(((reals *)terms)[i] + sum) - bits;                           \
      ties |= move ^ ((words)(((reals *)terms)[i] + neighbour) - (bits ^ 1));                 \
      moves += move;                                                                          \
    }                                                                                         \
    if (SL_ANY(ties != 0)) return 0;                                                          \
    word __attribute__((vector_size(16))) parts[SL_BYTES / 16];                               \
    __builtin_memcpy(parts, &moves, sizeof moves);                                            \
    SL_UNROLLED for (int i = 1; i < SL_BYTES / 16; ++i) parts[0] += parts[i];                 \
    word total = bits;                                                                        \
    SL_UNROLLED for (int i = 0; i < 16 / sizeof(word); ++i) total += parts[0][i];             \
    return SL_AS(real, word, total);                                                          \
  }                                                                                           \
  SL_SHARED real SL_SUFFIXED(name, SL_BYTES)(real sum, void *terms, long count) {             \
    return count == 256 ? SL_SUFFIXED(name##_terms, SL_BYTES)(sum, terms, 256)                \
                        : SL_SUFFIXED(name##_terms, SL_BYTES)(sum, terms, count);             \
  }
#endif
SL_ADD_IN_ORDER(sl_add_f32, float, unsigned, 23)
SL_ADD_IN_ORDER(sl_add_f64, double, unsigned long, 52)
