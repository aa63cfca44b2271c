/* Support for fmin and fmax. Libraries differ in them only over NaNs, and over zeros of
 * both signs. The rest needs no call. */

/* sl_tie_ gives the result for the constant `bound`, which is a zero, and the other zero. Whether
 * the order of the two matters is up to the compiler. */
#define SL_TIES(name, type)                                                                          \
  static type sl_ties_##name[2][2] = {{0.0, -0.0}, {0.0, -0.0}};                                     \
  __attribute__((constructor(101))) static void sl_ask_##name(void) {                                \
    volatile type plus = 0.0, minus = -0.0;                                                          \
    sl_ties_##name[0][0] = __builtin_##name(minus, 0.0);                                             \
    sl_ties_##name[0][1] = __builtin_##name(plus, -0.0);                                             \
    sl_ties_##name[1][0] = __builtin_##name(0.0, minus);                                             \
    sl_ties_##name[1][1] = __builtin_##name(-0.0, plus);                                             \
  }                                                                                                  \
  SL_INLINE type sl_tie_##name(type bound, int is_first) {                                           \
    return sl_ties_##name[is_first][!!__builtin_signbit(bound)];                                     \
  }

#include <features.h>
#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__
#define SL_EXTREME(name, beats, type, bits)                                            \
  SL_TIES(name, type)                                                                  \
  /* GCC would feel free to swap the operands of the function that it knows. */        \
  extern type sl_library_##name(type, type) __asm__(#name) __attribute__((const));     \
  SL_INLINE type sl_pair_##name(type a, type b, int is_swapped) {                      \
    if (SL_RARELY(__builtin_isunordered(a, b) || SL_AS(bits, type, a) == SL_AS(bits, type, -b))) \
      return sl_library_##name(a, b);                                                  \
    __asm__ volatile("" : "+x"(a));                                                    \
    return a beats b ? a : b;                                                          \
  }
#else
/* Elsewhere the compiler makes no call in the first place. */
#define SL_EXTREME(name, beats, type, bits) \
  SL_TIES(name, type)                       \
  SL_INLINE type sl_pair_##name(type a, type b, int is_swapped) { \
    return is_swapped ? __builtin_##name(b, a) : __builtin_##name(a, b); \
  }
#endif
#define SL_EXTREME_fminf SL_EXTREME(fminf, <, float, unsigned)
#define SL_EXTREME_fmaxf SL_EXTREME(fmaxf, >, float, unsigned)
#define SL_EXTREME_fmin SL_EXTREME(fmin, <, double, unsigned long)
#define SL_EXTREME_fmax SL_EXTREME(fmax, >, double, unsigned long)
