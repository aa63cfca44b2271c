/* Support for the kernels below. */

#define SL_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SL_BEGIN_TARGET(name) \
  SL_PRAGMA(clang attribute push(__attribute__((target(name))), apply_to = function))
#define SL_END_TARGET _Pragma("clang attribute pop")
#else
#define SL_BEGIN_TARGET(name) \
  _Pragma("GCC push_options") SL_PRAGMA(GCC target(name, "prefer-vector-width=512"))
#define SL_END_TARGET _Pragma("GCC pop_options")
#ifdef __AVX512F__
#pragma GCC target("prefer-vector-width=512")
#endif
#endif

/* The compiler's vectorisers are off, but for the loops that SL_INDEPENDENT marks. Those carry no
 * floating-point value from one iteration to the next, and no dependence through memory. */
#if defined SL_SCALAR
#define SL_INDEPENDENT
#elif defined __clang__
#define SL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define SL_INDEPENDENT _Pragma("omp simd")
#endif

#ifdef __clang__
#define SL_ROLLED _Pragma("nounroll")
#define SL_UNROLLED _Pragma("unroll")
#define SL_COLD
#else
#define SL_ROLLED _Pragma("GCC unroll 1")
#define SL_UNROLLED _Pragma("GCC unroll 32")
#define SL_COLD SL_ROLLED
#endif

/* Here a range ends before hi. This adds the iterations from begin to end, and says
 * whether that leaves a gap. */
SL_INLINE int sl_reach(sl_range *reach, long begin, long end) {
  const sl_range old = *reach;
  if (begin >= end) return 0;
  *reach = old.lo < old.hi ? sl_hull(old, (sl_range){begin, end}) : (sl_range){begin, end};
  return old.lo < old.hi && (begin > old.hi || end < old.lo);
}

SL_INLINE sl_range sl_both(sl_range a, sl_range b) {
  return (sl_range){sl_max(a.lo, b.lo), sl_min(a.hi, b.hi)};
}

/* The length of equal parts of `count` iterations that need at most `most` bytes. */
SL_INLINE long sl_depth(long count, long bytes, long most) {
  const long parts = (sl_max(count, 1) - 1) / sl_max(most / sl_max(bytes, 1), 1) + 1;
  return (count - 1) / parts + 1;
}

#define SL_VECTOR(tag, type, lanes) \
  typedef type sl_##tag##x##lanes __attribute__((vector_size(lanes * sizeof(type)), aligned(1), may_alias));
#define SL_VECTORS(tag, type) \
  SL_VECTOR(tag, type, 2) SL_VECTOR(tag, type, 4) SL_VECTOR(tag, type, 8) SL_VECTOR(tag, type, 16)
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

#define SL_TIMES_2(x) x, x
#define SL_TIMES_4(x) x, x, x, x
#define SL_TIMES_8(x) SL_TIMES_4(x), SL_TIMES_4(x)
#define SL_TIMES_16(x) SL_TIMES_8(x), SL_TIMES_8(x)
#define SL_SPLAT(type, lanes, x)    \
  ({                                \
    __auto_type sl_s = (x);         \
    (type){SL_TIMES_##lanes(sl_s)}; \
  })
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
#define SL_ANY(mask)                                                            \
  ({                                                                            \
    const __auto_type sl_all = (mask);                                          \
    sl_u64x2 sl_parts[(sizeof sl_all + 15) / 16] = {{0}}, sl_any = {0};         \
    __builtin_memcpy(sl_parts, &sl_all, sizeof sl_all);                         \
    SL_UNROLLED for (unsigned sl_p = 0; sl_p < sizeof sl_parts / 16; ++sl_p)    \
      sl_any |= sl_parts[sl_p];                                                 \
    (sl_any[0] | sl_any[1]) != 0;                                               \
  })

/* Only a negative number's root is a new NaN. Unlike <, these tests raise no flag. */
#define SL_ROOTS(function, type, lanes, x)                                             \
  ({                                                                                   \
    const type sl_x = (x);                                                             \
    union { type all; __typeof__(sl_x[0] + 0) each[lanes]; } sl_u = {sl_x};            \
    SL_INDEPENDENT for (int sl_l = 0; sl_l < lanes; ++sl_l) sl_u.each[sl_l] = function(sl_u.each[sl_l]); \
    const type sl_r = sl_u.all;                                                        \
    sl_domains |= __builtin_convertvector((sl_r != sl_r) & (sl_x == sl_x), sl_i32x##lanes); \
    sl_r;                                                                              \
  })

/* A transpose reads a few elements from each lane's row, starting at element `at`,
 * and gives one vector for each. */

#define SL_SHUFFLE __builtin_shufflevector
#define SL_PART(type, row) (*(const type *)(rows[row] + at * sizeof((*out)[0])))
#define SL_JOIN_2(a, b) SL_SHUFFLE(a, b, 0, 1, 2, 3)
#define SL_JOIN_4(a, b) SL_SHUFFLE(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#define SL_JOIN_8(a, b) SL_SHUFFLE(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

/* Lanes from the 16 bytes at `i` of two vectors of n lanes. */
#define SL_LOW_ONES(i, n) i, i + n, i + 1, i + n + 1
#define SL_HIGH_ONES(i, n) i + 2, i + n + 2, i + 3, i + n + 3
#define SL_LOW_TWOS(i, n) i, i + 1, i + n, i + n + 1
#define SL_HIGH_TWOS(i, n) i + 2, i + 3, i + n + 2, i + n + 3
#define SL_FIRSTS(i, n) i, i + n
#define SL_SECONDS(i, n) i + 1, i + n + 1

/* These transpose each 16 bytes of the vectors in[0], in[1] and so on. */
#define SL_TURN_32(out, in, each)                                             \
  do {                                                                        \
    __auto_type low_ab = SL_SHUFFLE((in)[0], (in)[1], each(SL_LOW_ONES));     \
    __auto_type high_ab = SL_SHUFFLE((in)[0], (in)[1], each(SL_HIGH_ONES));   \
    __auto_type low_cd = SL_SHUFFLE((in)[2], (in)[3], each(SL_LOW_ONES));     \
    __auto_type high_cd = SL_SHUFFLE((in)[2], (in)[3], each(SL_HIGH_ONES));   \
    (out)[0] = SL_SHUFFLE(low_ab, low_cd, each(SL_LOW_TWOS));                 \
    (out)[1] = SL_SHUFFLE(low_ab, low_cd, each(SL_HIGH_TWOS));                \
    (out)[2] = SL_SHUFFLE(high_ab, high_cd, each(SL_LOW_TWOS));               \
    (out)[3] = SL_SHUFFLE(high_ab, high_cd, each(SL_HIGH_TWOS));              \
  } while (0)
#define SL_TURN_64(out, in, each)                              \
  do {                                                         \
    (out)[0] = SL_SHUFFLE((in)[0], (in)[1], each(SL_FIRSTS));  \
    (out)[1] = SL_SHUFFLE((in)[0], (in)[1], each(SL_SECONDS)); \
  } while (0)

/* For a loop's last few iterations, which may not fill a block. */
#define SL_TRANSPOSE_REST(name, vector, block, lanes)                                        \
  SL_SHARED void name##_rest(vector *out, const char *const *rows, long at, long begin,      \
                             long end) {                                                     \
    vector last[block];                                                                      \
    const long count = sl_min(end - at, block), first = at + count - block;                  \
    if (count > 0 && first >= begin) {                                                       \
      name(last, rows, first);                                                               \
      SL_ROLLED for (long i = 0; i < count; ++i) out[i] = last[at - first + i];              \
      return;                                                                                \
    }                                                                                        \
    SL_ROLLED for (long i = 0; i < count; ++i, ++at) {                                       \
      SL_ROLLED for (int l = 0; l < lanes; ++l) out[i][l] = SL_PART(__typeof__(out[i][l]), l); \
    }                                                                                        \
  }

/* Floats that are summed as doubles fill half a vector. */
#define SL_TRANSPOSE_HALF(name, half, whole, transpose, block, lanes)                \
  SL_INLINE void name(half *out, const char *const *rows, long at) {                 \
    const char *twice[2 * lanes];                                                    \
    whole wide[block];                                                               \
    for (int l = 0; l < 2 * lanes; ++l) twice[l] = rows[l % lanes];                  \
    transpose(wide, twice, at);                                                      \
    for (int i = 0; i < block; ++i) __builtin_memcpy(&out[i], &wide[i], sizeof *out); \
  }
