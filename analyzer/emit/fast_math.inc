/* Support for inexact kernels. Each result has the same bits whether it comes from a
 * vector or from a loop's scalar remainder, so the way an op is split cannot show. */

#define SL_FMA(type, lanes, a, b, c) ((type)type##_fma(a, b, c))
#ifdef __x86_64__
#define sl_f32x16_fma(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#define sl_f64x8_fma(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
#define sl_f32x8_fma __builtin_ia32_vfmaddps256
#define sl_f64x4_fma __builtin_ia32_vfmaddpd256
#define sl_f32x4_fma __builtin_ia32_vfmaddps
#define sl_f64x2_fma __builtin_ia32_vfmaddpd
#else
#define sl_f32x4_fma(a, b, c) SL_ASM(sl_f32x4, , "fmla %0.4s, %1.4s, %2.4s", "=w", "w"(a), "w"(b), "0"(c))
#define sl_f64x2_fma(a, b, c) SL_ASM(sl_f64x2, , "fmla %0.2d, %1.2d, %2.2d", "=w", "w"(a), "w"(b), "0"(c))
#endif

#define SL_FIRST_LANE(vector) ((vector)[0])

/* Defines `name` for a vector. `form` is the vector ABI's letter. */
#include <features.h>
#define SL_LIBMVEC(function, lanes, form) __asm__("_ZGV" #form "N" #lanes "v_" #function)
#if !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 235
#define SL_VECTOR_MATH(function, name, vector, lanes, form)                      \
  SL_SHARED vector name(vector x) {                                              \
    SL_ROLLED for (int l = 0; l < lanes; ++l) x[l] = __builtin_##function(x[l]); \
    return x;                                                                    \
  }
#elif defined(SL_CALLS_THROUGH_MEMORY)
#define SL_VECTOR_MATH(function, name, vector, lanes, form)           \
  extern void name##_libmvec(void) SL_LIBMVEC(function, lanes, form); \
  SL_INLINE vector name(vector x) { return SL_CALL_LIBRARY(vector, name##_libmvec, x, x, 0); }
#else
#define SL_VECTOR_MATH(function, name, vector, lanes, form) \
  extern vector name(vector) SL_LIBMVEC(function, lanes, form) __attribute__((const, nothrow));
#endif
