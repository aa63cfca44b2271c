/* Support for inexact kernels. Each result has the same bits whether it comes from a
 * vector or from a loop's scalar remainder, so the way an op is split cannot show. */

#define SL_FMA_BY_LANE(function, lanes, a, b, c)                          \
  ({                                                                      \
    __auto_type sl_a = (a);                                               \
    __auto_type sl_b = (b);                                               \
    __auto_type sl_c = (c);                                               \
    SL_INDEPENDENT for (int sl_l = 0; sl_l < lanes; ++sl_l)                     \
      sl_c[sl_l] = function(sl_a[sl_l], sl_b[sl_l], sl_c[sl_l]);          \
    sl_c;                                                                 \
  })

#ifdef __x86_64__
#define sl_f32x16_fma(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#define sl_f64x8_fma(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
#define sl_f32x8_fma __builtin_ia32_vfmaddps256
#define sl_f64x4_fma __builtin_ia32_vfmaddpd256
#define sl_f32x4_fma __builtin_ia32_vfmaddps
#else
#define sl_f32x4_fma(a, b, c) SL_FMA_BY_LANE(__builtin_fmaf, 4, a, b, c)
#define sl_f32x2_fma(a, b, c) SL_FMA_BY_LANE(__builtin_fmaf, 2, a, b, c)
#define sl_f64x2_fma(a, b, c) SL_FMA_BY_LANE(__builtin_fma, 2, a, b, c)
#endif

/* Adds up 32 partial sums, always in the same order. */
#define SL_TOTAL(tag, parts)                                                             \
  ({                                                                                     \
    const sl_##tag##x16 sl_16 = *(sl_##tag##x16 *)parts + *(sl_##tag##x16 *)(parts + 16); \
    const sl_##tag##x8 sl_8 = SL_SHUFFLE(sl_16, sl_16, 0, 1, 2, 3, 4, 5, 6, 7) +          \
                              SL_SHUFFLE(sl_16, sl_16, 8, 9, 10, 11, 12, 13, 14, 15);     \
    const sl_##tag##x4 sl_4 =                                                            \
        SL_SHUFFLE(sl_8, sl_8, 0, 1, 2, 3) + SL_SHUFFLE(sl_8, sl_8, 4, 5, 6, 7);         \
    (sl_4[0] + sl_4[2]) + (sl_4[1] + sl_4[3]);                                           \
  })

#include <features.h>
#if !defined(__clang__) && defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
/* GCC calls `name` in the forms that the x86-64 vector ABI lists. All of them lead to
 * libmvec's widest. */
#define SL_FORM(tag, name, form, lanes, repeat)                                 \
  __attribute__((used)) static sl_##tag##x##lanes name##_##form(sl_##tag##x##lanes) \
      __asm__("_ZGV" #form "N" #lanes "v_" #name);                              \
  static sl_##tag##x##lanes name##_##form(sl_##tag##x##lanes x) {               \
    __auto_type wide = name##_widest(repeat);                                   \
    __builtin_memcpy(&x, &wide, sizeof x);                                      \
    return x;                                                                   \
  }
#define SL_SCALAR_FORM(type, tag, function, name, form, lanes)                  \
  extern sl_##tag##x##lanes name##_widest(sl_##tag##x##lanes)                   \
      __asm__("_ZGV" #form "N" #lanes "v_" #function);                          \
  extern type name(type) __attribute__((simd("notinbranch"), const, nothrow));  \
  __attribute__((used)) static type name##_scalar(type) __asm__(#name);         \
  static type name##_scalar(type x) {                                           \
    return name##_widest(SL_SPLAT(sl_##tag##x##lanes, lanes, x))[0];            \
  }                                                                             \
  SL_FORM(tag, name, form, lanes, x)
#define SL_FLOAT_MATH_64(function, name)                                        \
  SL_SCALAR_FORM(float, f32, function, name, e, 16)                             \
  SL_FORM(f32, name, d, 8, SL_JOIN_8(x, x))                                     \
  SL_FORM(f32, name, b, 4, SL_JOIN_8(SL_JOIN_4(x, x), SL_JOIN_4(x, x)))
#define SL_DOUBLE_MATH_64(function, name)                                       \
  SL_SCALAR_FORM(double, f64, function, name, e, 8)                             \
  SL_FORM(f64, name, d, 4, SL_JOIN_4(x, x))                                     \
  SL_FORM(f64, name, b, 2, SL_JOIN_4(SL_JOIN_2(x, x), SL_JOIN_2(x, x)))
#define SL_FLOAT_MATH_32(function, name)                                        \
  SL_SCALAR_FORM(float, f32, function, name, d, 8)                              \
  SL_FORM(f32, name, b, 4, SL_JOIN_4(x, x))
#define SL_DOUBLE_MATH_32(function, name)                                       \
  SL_SCALAR_FORM(double, f64, function, name, d, 4)                             \
  SL_FORM(f64, name, b, 2, SL_JOIN_2(x, x))
#else
#define SL_FLOAT_MATH_64(function, name) \
  SL_INLINE float name(float x) { return __builtin_##function(x); }
#define SL_DOUBLE_MATH_64(function, name) \
  SL_INLINE double name(double x) { return __builtin_##function(x); }
#define SL_FLOAT_MATH_32 SL_FLOAT_MATH_64
#define SL_DOUBLE_MATH_32 SL_DOUBLE_MATH_64
#endif
