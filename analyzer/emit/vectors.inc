/* Support for the kernels below. SL_BYTES is the size of the widest vector where a macro is used.
 * A macro that gives a vector takes its type and its lanes first. */

#define SL_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SL_BEGIN_TARGET(name) \
  SL_PRAGMA(clang attribute push(__attribute__((target(name))), apply_to = function))
#define SL_END_TARGET _Pragma("clang attribute pop")
#define SL_ROLLED _Pragma("nounroll")
#define SL_UNROLLED _Pragma("unroll")
#else
#define SL_BEGIN_TARGET(name) _Pragma("GCC push_options") SL_PRAGMA(GCC target(name))
#define SL_END_TARGET _Pragma("GCC pop_options")
#define SL_ROLLED _Pragma("GCC unroll 1")
#define SL_UNROLLED _Pragma("GCC unroll 32")
#endif
#define SL_ALIGNED __attribute__((aligned(64)))
#define SL_RARELY(test) __builtin_expect(test, 0)
#define SL_OPAQUE(test) ({ int sl_t = !!(test); __asm__("" : "+r"(sl_t)); sl_t; })
/* Each use has a key of its own, whatever follows the size. */
#define SL_FIND_PANEL(scratch, size, ...) ({ \
  static char sl_site; \
  const long sl_key[] = {(long)&sl_site, __VA_ARGS__}; \
  (long)sluice_find_panel(scratch, size, sl_key, sizeof sl_key / sizeof *sl_key); })
/* A value that is far from overflow. */
#define SL_INDEX(x) (x)
#define SL_NOTE_DOMAIN(is_error) (sl_domain |= (is_error))
#define SL_JOINED(name, suffix) name##_##suffix
#define SL_SUFFIXED(name, suffix) SL_JOINED(name, suffix)

#define SL_VECTOR(tag, type, lanes) \
  typedef type sl_##tag##x##lanes __attribute__((vector_size(lanes * sizeof(type)), aligned(1), may_alias));
#define SL_VECTORS(tag, type)                                                                    \
  SL_VECTOR(tag, type, 2) SL_VECTOR(tag, type, 4) SL_VECTOR(tag, type, 8) SL_VECTOR(tag, type, 16) \
  SL_VECTOR(tag, type, 32)
SL_VECTORS(i8, signed char)
SL_VECTORS(u8, unsigned char)
SL_VECTORS(i16, short)
SL_VECTORS(u16, unsigned short)
SL_VECTORS(i32, int)
SL_VECTORS(u32, unsigned)
SL_VECTORS(i64, long)
SL_VECTORS(u64, unsigned long)
SL_VECTORS(f32, float)
SL_VECTORS(f64, double)

/* each(i), each(i + 1) and so on. */
#define SL_LANES_2(each, i) each(i), each(i + 1)
#define SL_LANES_4(each, i) SL_LANES_2(each, i), SL_LANES_2(each, i + 2)
#define SL_LANES_8(each, i) SL_LANES_4(each, i), SL_LANES_4(each, i + 4)
#define SL_LANES_16(each, i) SL_LANES_8(each, i), SL_LANES_8(each, i + 8)
#define SL_LANES_32(each, i) SL_LANES_16(each, i), SL_LANES_16(each, i + 16)
#define SL_SAME(i) sl_x
#define SL_NUMBER(i) i
#define SL_ITS_LANE(i) sl_x[i]
#define SL_SPLAT(type, lanes, x)          \
  ({                                      \
    const __auto_type sl_x = (x);         \
    (type){SL_LANES_##lanes(SL_SAME, 0)}; \
  })
#define SL_RAMP(type, lanes, x) (SL_SPLAT(type, lanes, x) + ((type){SL_LANES_##lanes(SL_NUMBER, 0)}))
#define SL_SHUFFLE __builtin_shufflevector
#define SL_VIEW(type, lanes, x) ((type)(x))
#define SL_APPLY(type, lanes, function, x) function(x)
#ifdef __clang__
#define SL_RESIZE(type, lanes, x) __builtin_convertvector(x, type)
#else
/* GCC makes one instruction of this, and five or more of a conversion. It must not see where the
 * lanes come from or go to, or it would fetch each by itself. */
#define SL_RESIZE(type, lanes, x)                        \
  ({                                                     \
    __auto_type sl_x = (x);                              \
    if (sizeof sl_x >= 8) __asm__("" : "+v"(sl_x));      \
    type sl_y = {SL_LANES_##lanes(SL_ITS_LANE, 0)};      \
    if (sizeof sl_y >= 16 && sizeof sl_y <= SL_BYTES) __asm__("" : "+v"(sl_y)); \
    sl_y;                                                \
  })
#endif

#ifdef __clang__
/* If Clang could see a mask, it would compute on the operands that the mask keeps out. */
static __attribute__((used)) int sl_zero;
#else
enum { sl_zero };
#endif
#define SL_BLEND(type, bits, mask, a, b)                \
  ({                                                    \
    bits sl_m = (mask);                                 \
    sl_m ^= (__typeof__(sl_m[0]))sl_zero;               \
    (type)((sl_m & (bits)(a)) | (~sl_m & (bits)(b)));   \
  })

/* Whether a mask has a lane. */
#define SL_ANY(mask) SL_SUFFIXED(SL_ANY, SL_BYTES)(mask)
#define SL_ANY_16(mask)                                                         \
  ({                                                                            \
    const __auto_type sl_all = (mask);                                          \
    sl_u64x2 sl_parts[(sizeof sl_all + 15) / 16] = {{0}}, sl_any = {0};         \
    __builtin_memcpy(sl_parts, &sl_all, sizeof sl_all);                         \
    SL_UNROLLED for (unsigned sl_p = 0; sl_p < sizeof sl_parts / 16; ++sl_p)    \
      sl_any |= sl_parts[sl_p];                                                 \
    (sl_any[0] | sl_any[1]) != 0;                                               \
  })

/* The instructions that C's vectors lack. Each is volatile if it can raise a flag or fault, so that
 * the compiler leaves it behind its tests. */
#define SL_ASM(type, qualifier, text, result, ...)        \
  ({                                                      \
    type sl_r;                                            \
    __asm__ qualifier(text : result(sl_r) : __VA_ARGS__); \
    sl_r;                                                 \
  })
/* One that has a text for floats and another for doubles. */
#define SL_ASM_OF_REALS(type, of_floats, of_doubles, in, x, ...)                           \
  ({                                                                                       \
    const type sl_x = (x);                                                                 \
    __builtin_choose_expr(sizeof sl_x[0] == 4,                                             \
                          SL_ASM(type, volatile, of_floats, "=" in, in(sl_x), __VA_ARGS__), \
                          SL_ASM(type, volatile, of_doubles, "=" in, in(sl_x), __VA_ARGS__)); \
  })

#ifdef __x86_64__
#define SL_FOR_TARGET(name) SL_SUFFIXED(name, SL_BYTES)
#define SL_PREFIX_64 "v"
#define SL_PREFIX_32 "v"
/* Only AVX-512 has all of these for the upper sixteen registers. */
#define SL_REGISTER_64 "v"
#define SL_REGISTER_32 "x"
#define SL_OF_TWO_IN(in, type, name, a, b) SL_ASM(type, , "v" name " %2, %1, %0", "=" in, in((type)(a)), in((type)(b)))
#define SL_OF_TWO_64(...) SL_OF_TWO_IN(SL_REGISTER_64, __VA_ARGS__)
#define SL_OF_TWO_32(...) SL_OF_TWO_IN(SL_REGISTER_32, __VA_ARGS__)
#ifdef __AVX__
#define SL_PREFIX_16 "v"
#define SL_OF_TWO_16 SL_OF_TWO_32
#else
#define SL_PREFIX_16 ""
#define SL_OF_TWO_16(type, name, a, b) SL_ASM(type, , name " %2, %0", "=x", "0"((type)(a)), "x"((type)(b)))
#endif
/* These add the products of each two lanes, and the distances of each eight. */
#define SL_PAIR_PRODUCTS(type, lanes, a, b) SL_FOR_TARGET(SL_OF_TWO)(type, "pmaddwd", a, b)
#define SL_BYTE_DISTANCES(type, lanes, a, b) SL_FOR_TARGET(SL_OF_TWO)(type, "psadbw", a, b)
#define SL_ROOTS(type, lanes, x)                                   \
  SL_ASM_OF_REALS(type, SL_FOR_TARGET(SL_PREFIX) "sqrtps %1, %0", \
                  SL_FOR_TARGET(SL_PREFIX) "sqrtpd %1, %0", "v", x, "i"(0))
#define SL_ROUNDER_64 "vrndscale"
#define SL_ROUNDER_32 "vround"
#define SL_ROUND(type, lanes, x, mode)                                \
  SL_ASM_OF_REALS(type, SL_FOR_TARGET(SL_ROUNDER) "ps %2, %1, %0", \
                  SL_FOR_TARGET(SL_ROUNDER) "pd %2, %1, %0", SL_FOR_TARGET(SL_REGISTER), x, "i"(mode))

/* The lanes outside a mask are zeros, and their memory is not touched. */
#define SL_BITS_OF(mask) SL_ASM(unsigned long, , "vpmovb2m %1, %0", "=Yk", "v"(mask))
#define SL_ANY_64(mask) (SL_BITS_OF(mask) != 0)
#define SL_ANY_32(mask) SL_ASM(int, , "vptest %1, %1", "=@ccnz", "x"(mask))
#define SL_LOAD_IF(type, lanes, address, mask) SL_FOR_TARGET(SL_LOAD_IF)(type, address, mask)
#define SL_LOAD_IF_64(type, address, mask)                                                         \
  SL_ASM(type, volatile, "vmovdqu8 %1, %0%{%2%}%{z%}", "=v", "m"(*(const type *)(address)), \
         "Yk"(SL_BITS_OF(mask)))
#define SL_LOAD_IF_32(type, address, mask) \
  SL_ASM(type, volatile, "vpmaskmovd %1, %2, %0", "=x", "m"(*(const type *)(address)), "x"(mask))
#define SL_STORE_IF(address, value, mask)                  \
  do {                                                     \
    const __auto_type sl_v = (value);                      \
    struct { char bytes[sizeof sl_v]; } *sl_to = (void *)(address); \
    SL_FOR_TARGET(SL_STORE_IF)(mask);                      \
  } while (0)
#define SL_STORE_IF_64(mask) \
  __asm__ volatile("vmovdqu8 %1, %0%{%2%}" : "+m"(*sl_to) : "v"(sl_v), "Yk"(SL_BITS_OF(mask)))
#define SL_STORE_IF_32(mask) __asm__ volatile("vpmaskmovd %1, %2, %0" : "+m"(*sl_to) : "x"(sl_v), "x"(mask))
#else
#define SL_PAIR_PRODUCTS(type, lanes, a, b)                                \
  ({                                                                       \
    const type sl_a = (type)(a), sl_b = (type)(b);                         \
    (sl_a << 16 >> 16) * (sl_b << 16 >> 16) + (sl_a >> 16) * (sl_b >> 16); \
  })
#define SL_ROOTS(type, lanes, x) \
  SL_ASM_OF_REALS(type, "fsqrt %0.4s, %1.4s", "fsqrt %0.2d, %1.2d", "w", x, "i"(0))
#endif
