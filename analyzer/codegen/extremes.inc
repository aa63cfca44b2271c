/* Support for fmin and fmax. Libraries differ in them only over NaNs, and over zeros of
 * both signs. The rest needs no call. */

/* For a NaN, or a number and its negative, this computes `each` of every lane's sl_p and
 * sl_q. The compiler may move a comparison ahead of its test, where a NaN would raise a
 * flag. */
#define SL_EXTREMES(each, beats, type, bits, lanes, a, b)                                \
  ({                                                                                     \
    type sl_a = (a);                                                                     \
    const type sl_b = (b);                                                               \
    const bits sl_odd = (sl_a != sl_a) | (sl_b != sl_b) | ((bits)sl_a == (bits)-sl_b);   \
    if (__builtin_expect(SL_ANY(sl_odd), 0)) {                                           \
      type sl_each[2] = {sl_a, sl_b};                                                    \
      SL_ROLLED for (int sl_l = 0; sl_l < lanes; ++sl_l) {                               \
        const __auto_type sl_p = sl_each[0][sl_l];                                       \
        const __auto_type sl_q = sl_each[1][sl_l];                                       \
        sl_each[0][sl_l] = each;                                                         \
      }                                                                                  \
      sl_a = sl_each[0];                                                                 \
    } else {                                                                             \
      const type sl_x = (type)((bits)sl_a & ~sl_odd), sl_y = (type)((bits)sl_b & ~sl_odd); \
      sl_a = SL_BLEND(type, bits, sl_x beats sl_y, sl_a, sl_b);                          \
    }                                                                                    \
    sl_a;                                                                                \
  })

#include <features.h>
#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__
/* sl_clip_ takes a constant, which GCC always passes second. It has no branch, so that
 * its loop can be vectorised: the library is asked about zeros once, and glibc gives a
 * NaN only for a signalling one. */
#define SL_EXTREME(name, beats, type, bits, quiet_nan)                                \
  typedef union { type real; bits whole; } sl_bits_##name;                            \
  /* GCC would feel free to swap the operands of the function that it knows. */       \
  extern type sl_library_##name(type, type) __asm__(#name) __attribute__((const));    \
  static type sl_ties_##name[2] = {0.0, -0.0};                                        \
  __attribute__((constructor(101))) static void sl_ask_##name(void) {                 \
    volatile type plus = 0.0, minus = -0.0;                                           \
    sl_ties_##name[0] = __builtin_##name(minus, 0.0);                                 \
    sl_ties_##name[1] = __builtin_##name(plus, -0.0);                                 \
  }                                                                                   \
  SL_INLINE type sl_pair_##name(type a, type b) {                                     \
    const sl_bits_##name x = {a}, opposite = {-b};                                    \
    if (__builtin_expect(__builtin_isunordered(a, b) || x.whole == opposite.whole, 0)) \
      return sl_library_##name(a, b);                                                 \
    __asm__ volatile("" : "+x"(a));                                                   \
    return a beats b ? a : b;                                                         \
  }                                                                                   \
  SL_INLINE type sl_clip_##name(type a, type bound) {                                 \
    if (bound != bound) return __builtin_##name(a, bound);                            \
    const sl_bits_##name x = {a}, y = {bound}, opposite = {-bound};                   \
    const sl_bits_##name tie = {sl_ties_##name[y.whole != 0]};                        \
    const bits is_nan = -(bits)(a != a);                                              \
    const bits is_tie = -(bits)((bound == 0) & (x.whole == opposite.whole));          \
    const bits signals = is_nan & -(bits)((x.whole & quiet_nan) != quiet_nan);        \
    sl_bits_##name r = {.whole = (is_nan & y.whole) | (~is_nan & x.whole)};           \
    r.real = r.real beats bound ? r.real : bound;                                     \
    r.whole = (is_tie & tie.whole) | (~is_tie & r.whole) | (signals & quiet_nan);     \
    return r.real;                                                                    \
  }
#else
/* Elsewhere the compiler makes no call in the first place. */
#define SL_EXTREME(name, beats, type, bits, quiet_nan)                             \
  SL_INLINE type sl_pair_##name(type a, type b) { return __builtin_##name(a, b); } \
  SL_INLINE type sl_clip_##name(type a, type b) { return __builtin_##name(a, b); }
#endif
#define SL_EXTREME_fminf SL_EXTREME(fminf, <, float, unsigned, 0x7fc00000)
#define SL_EXTREME_fmaxf SL_EXTREME(fmaxf, >, float, unsigned, 0x7fc00000)
#define SL_EXTREME_fmin SL_EXTREME(fmin, <, double, unsigned long, 0x7ff8000000000000)
#define SL_EXTREME_fmax SL_EXTREME(fmax, >, double, unsigned long, 0x7ff8000000000000)
