/* Transposes for vectors of SL_BYTES bytes. Each reads 16, 32 or 64 bytes from each lane's row, from
 * byte `at` on, and gives one vector for each element. */
#ifndef SL_PART
/* There are too few registers for the rows' addresses, and reading them again is cheaper than what
 * the compiler would do instead. */
#define SL_AT(type, row) (*(const type *)(((const volatile unsigned long *)rows)[row] + at))
/* `few` is 0, or the bytes that are left of each row. */
#define SL_PART(type, row) (few ? SL_SUFFIXED(SL_FEW, SL_BYTES)(type, row) : SL_AT(type, row))
#define SL_FEW_16(type, row) SL_AT(type, row)
#define SL_FEW_32(type, row) SL_LOAD_IF(type, , rows[row] + at, SL_RAMP(sl_i32x4, 4, 0) < (int)few / 4)
#define SL_FEW_64(type, row) \
  SL_ASM(type, volatile, "vmovdqu8 %1, %0%{%2%}%{z%}", "=v", "m"(SL_AT(type, row)), "Yk"((1UL << few) - 1))
#define SL_CAN_MASK_16(few) 0
#define SL_CAN_MASK_32(few) (few % 4 == 0)
#define SL_CAN_MASK_64(few) 1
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

/* For rows that end at byte `end`, which may be before the block does or inside an element. */
#define SL_TRANSPOSE_REST(tag, bytes, lanes)                                                          \
  SL_SHARED void sl_transpose_##tag##_##bytes##_rest(void *to, const unsigned long *rows, long at,    \
                                                     long end) {                                      \
    enum { size = sizeof(sl_##tag) / lanes, block = bytes / size };                                   \
    sl_##tag *const out = to, last[block];                                                            \
    const long few = sl_min(end - at, bytes), count = few / size;                                     \
    if (few <= 0) return;                                                                             \
    if (SL_SUFFIXED(SL_CAN_MASK, SL_BYTES)(few)) {                                                    \
      sl_transpose_##tag##_##bytes(out, rows, at, few);                                               \
    } else if (few % size == 0 && at + few >= bytes) {                                                \
      sl_transpose_##tag##_##bytes(last, rows, at + few - bytes, 0);                                  \
      SL_ROLLED for (long i = 0; i < count; ++i) out[i] = last[block - count + i];                    \
    } else {                                                                                          \
      SL_ROLLED for (long i = 0; i < count; ++i, at += size)                                          \
        SL_ROLLED for (int l = 0; l < lanes; ++l) out[i][l] = SL_AT(__typeof__(out[i][l]), l);        \
      SL_ROLLED for (long byte = 0; byte < few % size; ++byte, ++at)                                  \
        SL_ROLLED for (int l = 0; l < lanes; ++l) ((char *)(out + count))[l * size + byte] = SL_AT(char, l); \
    }                                                                                                 \
  }
#endif

#if SL_BYTES == 64
#define SL_EACH32_64(pick) pick(0, 16), pick(4, 16), pick(8, 16), pick(12, 16)
#define SL_EACH64_64(pick) pick(0, 8), pick(2, 8), pick(4, 8), pick(6, 8)

SL_INLINE void sl_transpose_f32x16_32(void *to, const unsigned long *rows, long at, long few) {
  sl_f32x16 *const out = to;
  sl_f32x16 in[8], turned[8];
  SL_UNROLLED for (int i = 0; i < 8; ++i)
    in[i] = SL_JOIN_8(SL_PART(sl_f32x8, i), SL_PART(sl_f32x8, i + 8));
  SL_TURN_32(turned, in, SL_EACH32_64);
  SL_TURN_32(turned + 4, in + 4, SL_EACH32_64);
  SL_UNROLLED for (int i = 0; i < 4; ++i) {
    out[i] = SL_SHUFFLE(turned[i], turned[i + 4], 0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27);
    out[i + 4] = SL_SHUFFLE(turned[i], turned[i + 4], 4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31);
  }
}

SL_INLINE void sl_transpose_f64x8_32(void *to, const unsigned long *rows, long at, long few) {
  sl_f64x8 *const out = to;
  sl_f64x8 in[4], turned[4];
  SL_UNROLLED for (int i = 0; i < 4; ++i)
    in[i] = SL_JOIN_4(SL_PART(sl_f64x4, i), SL_PART(sl_f64x4, i + 4));
  SL_TURN_64(turned, in, SL_EACH64_64);
  SL_TURN_64(turned + 2, in + 2, SL_EACH64_64);
  SL_UNROLLED for (int i = 0; i < 2; ++i) {
    out[i] = SL_SHUFFLE(turned[i], turned[i + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    out[i + 2] = SL_SHUFFLE(turned[i], turned[i + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
}

SL_INLINE void sl_transpose_f32x16_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f32x16 *const out = to;
  sl_f32x16 in[4];
  SL_UNROLLED for (int i = 0; i < 4; ++i)
    in[i] = SL_JOIN_8(SL_JOIN_4(SL_PART(sl_f32x4, i), SL_PART(sl_f32x4, i + 4)),
                      SL_JOIN_4(SL_PART(sl_f32x4, i + 8), SL_PART(sl_f32x4, i + 12)));
  SL_TURN_32(out, in, SL_EACH32_64);
}

SL_INLINE void sl_transpose_f64x8_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f64x8 *const out = to;
  sl_f64x8 in[2];
  SL_UNROLLED for (int i = 0; i < 2; ++i)
    in[i] = SL_JOIN_4(SL_JOIN_2(SL_PART(sl_f64x2, i), SL_PART(sl_f64x2, i + 2)),
                      SL_JOIN_2(SL_PART(sl_f64x2, i + 4), SL_PART(sl_f64x2, i + 6)));
  SL_TURN_64(out, in, SL_EACH64_64);
}

/* These read a whole cache line of each row at once, since rows that are 4 KiB apart would push
 * each other out of the cache between its halves. Each also fetches the line `ahead` bytes on. */
#define SL_EVEN_PARTS_16 0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27
#define SL_ODD_PARTS_16 4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31
#define SL_EVEN_PARTS_8 0, 1, 4, 5, 8, 9, 12, 13
#define SL_ODD_PARTS_8 2, 3, 6, 7, 10, 11, 14, 15
#define SL_TRANSPOSE_LINES(bits, lanes)                                                           \
  SL_INLINE void sl_transpose_f##bits##x##lanes##_64(void *to, const unsigned long *rows, long at, \
                                                     long ahead) {                                \
    enum { n = lanes / 4 };                                                                       \
    sl_f##bits##x##lanes *const out = to, in[lanes], turned[lanes];                               \
    SL_UNROLLED for (int i = 0; i < lanes; ++i) {                                                 \
      const char *row = (const char *)((const volatile unsigned long *)rows)[i];                  \
      in[i] = *(const sl_f##bits##x##lanes *)(row + at);                                          \
      __builtin_prefetch(row + (at + ahead));                                                     \
    }                                                                                             \
    SL_UNROLLED for (int i = 0; i < lanes; i += n)                                                \
      SL_TURN_##bits(turned + i, in + i, SL_EACH##bits##_64);                                     \
    SL_UNROLLED for (int i = 0; i < n; ++i) {                                                     \
      const sl_f##bits##x##lanes                                                                  \
          a = SL_SHUFFLE(turned[i], turned[i + n], SL_EVEN_PARTS_##lanes),                        \
          b = SL_SHUFFLE(turned[i], turned[i + n], SL_ODD_PARTS_##lanes),                         \
          c = SL_SHUFFLE(turned[i + 2 * n], turned[i + 3 * n], SL_EVEN_PARTS_##lanes),            \
          d = SL_SHUFFLE(turned[i + 2 * n], turned[i + 3 * n], SL_ODD_PARTS_##lanes);             \
      out[i] = SL_SHUFFLE(a, c, SL_EVEN_PARTS_##lanes);                                           \
      out[i + n] = SL_SHUFFLE(b, d, SL_EVEN_PARTS_##lanes);                                       \
      out[i + 2 * n] = SL_SHUFFLE(a, c, SL_ODD_PARTS_##lanes);                                    \
      out[i + 3 * n] = SL_SHUFFLE(b, d, SL_ODD_PARTS_##lanes);                                    \
    }                                                                                             \
  }
SL_TRANSPOSE_LINES(32, 16)
SL_TRANSPOSE_LINES(64, 8)

SL_TRANSPOSE_REST(f32x16, 16, 16)
SL_TRANSPOSE_REST(f32x16, 32, 16)
SL_TRANSPOSE_REST(f64x8, 16, 8)
SL_TRANSPOSE_REST(f64x8, 32, 8)
#elif SL_BYTES == 32
#define SL_EACH32_32(pick) pick(0, 8), pick(4, 8)
#define SL_EACH64_32(pick) pick(0, 4), pick(2, 4)

SL_INLINE void sl_transpose_f32x8_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f32x8 *const out = to;
  sl_f32x8 in[4];
  SL_UNROLLED for (int i = 0; i < 4; ++i)
    in[i] = SL_JOIN_4(SL_PART(sl_f32x4, i), SL_PART(sl_f32x4, i + 4));
  SL_TURN_32(out, in, SL_EACH32_32);
}

SL_INLINE void sl_transpose_f64x4_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f64x4 *const out = to;
  const sl_f64x4 in[] = {SL_JOIN_2(SL_PART(sl_f64x2, 0), SL_PART(sl_f64x2, 2)),
                         SL_JOIN_2(SL_PART(sl_f64x2, 1), SL_PART(sl_f64x2, 3))};
  SL_TURN_64(out, in, SL_EACH64_32);
}

SL_TRANSPOSE_REST(f32x8, 16, 8)
SL_TRANSPOSE_REST(f64x4, 16, 4)
#else
#define SL_EACH32_16(pick) pick(0, 4)
#define SL_EACH64_16(pick) pick(0, 2)

SL_INLINE void sl_transpose_f32x4_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f32x4 *const out = to;
  const sl_f32x4 in[] = {SL_PART(sl_f32x4, 0), SL_PART(sl_f32x4, 1), SL_PART(sl_f32x4, 2),
                         SL_PART(sl_f32x4, 3)};
  SL_TURN_32(out, in, SL_EACH32_16);
}

SL_INLINE void sl_transpose_f64x2_16(void *to, const unsigned long *rows, long at, long few) {
  sl_f64x2 *const out = to;
  const sl_f64x2 in[] = {SL_PART(sl_f64x2, 0), SL_PART(sl_f64x2, 1)};
  SL_TURN_64(out, in, SL_EACH64_16);
}

SL_TRANSPOSE_REST(f32x4, 16, 4)
SL_TRANSPOSE_REST(f64x2, 16, 2)
#endif
