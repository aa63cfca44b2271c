/* The functions whose last bit is libm's to choose. Under these names the compiler can
 * neither fold nor replace a call. */

#define SL_LIBM(name, list)                                                                 \
  extern double sl_libm_##name(list(double)) __asm__(#name) __attribute__((const));  \
  extern float sl_libm_##name##f(list(float)) __asm__(#name "f") __attribute__((const));
#define SL_ONE(type) type
#define SL_TWO(type) type, type
SL_LIBM(exp, SL_ONE) SL_LIBM(exp2, SL_ONE) SL_LIBM(expm1, SL_ONE)
SL_LIBM(log, SL_ONE) SL_LIBM(log2, SL_ONE) SL_LIBM(log10, SL_ONE) SL_LIBM(log1p, SL_ONE)
SL_LIBM(sin, SL_ONE) SL_LIBM(cos, SL_ONE) SL_LIBM(tan, SL_ONE)
SL_LIBM(asin, SL_ONE) SL_LIBM(acos, SL_ONE) SL_LIBM(atan, SL_ONE)
SL_LIBM(sinh, SL_ONE) SL_LIBM(cosh, SL_ONE) SL_LIBM(tanh, SL_ONE)
SL_LIBM(asinh, SL_ONE) SL_LIBM(acosh, SL_ONE) SL_LIBM(atanh, SL_ONE)
SL_LIBM(erf, SL_ONE) SL_LIBM(erfc, SL_ONE) SL_LIBM(cbrt, SL_ONE) SL_LIBM(tgamma, SL_ONE)
SL_LIBM(pow, SL_TWO) SL_LIBM(hypot, SL_TWO) SL_LIBM(atan2, SL_TWO)

/* Calls a library's function of two vectors and a pointer. Clang passes vectors in memory unless
 * the whole file is compiled for them, so its variants of a kernel load the registers themselves. */
#if defined(__clang__) && defined(__x86_64__) && !defined(__AVX__)
#define SL_CALLS_THROUGH_MEMORY
#define SL_DEFINE_CALLER(bytes, name)                                                            \
  SL_SHARED __attribute__((naked)) void sl_call_##bytes(sluice_function last, void *x, const void *y, \
                                                        sluice_function function) {              \
    __asm__("push %rsi; .cfi_adjust_cfa_offset 8; vmovups (%rsi), %" name "0; vmovups (%rdx), %" name "1;" \
            "call *%rcx; pop %rsi; .cfi_adjust_cfa_offset -8; vmovups %" name "0, (%rsi); ret"); \
  }
SL_DEFINE_CALLER(32, "ymm")
SL_DEFINE_CALLER(64, "zmm")
#define SL_CALL_LIBRARY(vector, function, x, y, last)                                            \
  ({                                                                                             \
    vector sl_both[] = {x, y};                                                                   \
    SL_SUFFIXED(sl_call, SL_BYTES)((sluice_function)(last), sl_both, sl_both + 1, (sluice_function)(function)); \
    sl_both[0];                                                                                  \
  })
#else
#define SL_CALL_LIBRARY(vector, function, x, y, last) \
  ((vector(*)(vector, vector, sluice_function))(function))(x, y, (sluice_function)(last))
#endif

/* For where the reference build calls sincos, whose results may differ from sin's and cos's.
 * Both halves of one argument share a call. */
#define SL_PAIRED(type, f)                                                                  \
  extern void sl_libm_sincos##f(type, type *, type *) __asm__("sincos" #f);                 \
  SL_SHARED __attribute__((const)) _Complex type sl_pair##f(type x) {                       \
    type sine, cosine;                                                                      \
    sl_libm_sincos##f(x, &sine, &cosine);                                                   \
    return __builtin_complex(sine, cosine);                                                 \
  }                                                                                         \
  SL_INLINE type sl_libm_sl_paired_sin##f(type x) { return __real__ sl_pair##f(x); }        \
  SL_INLINE type sl_libm_sl_paired_cos##f(type x) { return __imag__ sl_pair##f(x); }
SL_PAIRED(double, )
SL_PAIRED(float, f)
