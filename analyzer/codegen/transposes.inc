/* Transposes for vectors of SL_BYTES bytes. */
#if SL_BYTES == 64
#define SL_EACH32_64(pick) pick(0, 16), pick(4, 16), pick(8, 16), pick(12, 16)
#define SL_EACH64_64(pick) pick(0, 8), pick(2, 8), pick(4, 8), pick(6, 8)

SL_INLINE void sl_f32x16_transpose_64(sl_f32x16 *out, const char *const *rows, long at) {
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

SL_INLINE void sl_f64x8_transpose_64(sl_f64x8 *out, const char *const *rows, long at) {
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

SL_TRANSPOSE_HALF(sl_f32x8_transpose_64, sl_f32x8, sl_f32x16, sl_f32x16_transpose_64, 8, 8)
SL_TRANSPOSE_REST(sl_f32x16_transpose_64, sl_f32x16, 8, 16)
SL_TRANSPOSE_REST(sl_f32x8_transpose_64, sl_f32x8, 8, 8)
SL_TRANSPOSE_REST(sl_f64x8_transpose_64, sl_f64x8, 4, 8)
#elif SL_BYTES == 32
#define SL_EACH32_32(pick) pick(0, 8), pick(4, 8)
#define SL_EACH64_32(pick) pick(0, 4), pick(2, 4)

SL_INLINE void sl_f32x8_transpose_32(sl_f32x8 *out, const char *const *rows, long at) {
  sl_f32x8 in[4];
  SL_UNROLLED for (int i = 0; i < 4; ++i)
    in[i] = SL_JOIN_4(SL_PART(sl_f32x4, i), SL_PART(sl_f32x4, i + 4));
  SL_TURN_32(out, in, SL_EACH32_32);
}

SL_INLINE void sl_f64x4_transpose_32(sl_f64x4 *out, const char *const *rows, long at) {
  const sl_f64x4 in[] = {SL_JOIN_2(SL_PART(sl_f64x2, 0), SL_PART(sl_f64x2, 2)),
                         SL_JOIN_2(SL_PART(sl_f64x2, 1), SL_PART(sl_f64x2, 3))};
  SL_TURN_64(out, in, SL_EACH64_32);
}

SL_TRANSPOSE_HALF(sl_f32x4_transpose_32, sl_f32x4, sl_f32x8, sl_f32x8_transpose_32, 4, 4)
SL_TRANSPOSE_REST(sl_f32x8_transpose_32, sl_f32x8, 4, 8)
SL_TRANSPOSE_REST(sl_f32x4_transpose_32, sl_f32x4, 4, 4)
SL_TRANSPOSE_REST(sl_f64x4_transpose_32, sl_f64x4, 2, 4)
#else
#define SL_EACH32_16(pick) pick(0, 4)
#define SL_EACH64_16(pick) pick(0, 2)

SL_INLINE void sl_f32x4_transpose_16(sl_f32x4 *out, const char *const *rows, long at) {
  const sl_f32x4 in[] = {SL_PART(sl_f32x4, 0), SL_PART(sl_f32x4, 1), SL_PART(sl_f32x4, 2),
                         SL_PART(sl_f32x4, 3)};
  SL_TURN_32(out, in, SL_EACH32_16);
}

SL_INLINE void sl_f64x2_transpose_16(sl_f64x2 *out, const char *const *rows, long at) {
  const sl_f64x2 in[] = {SL_PART(sl_f64x2, 0), SL_PART(sl_f64x2, 1)};
  SL_TURN_64(out, in, SL_EACH64_16);
}

SL_TRANSPOSE_HALF(sl_f32x2_transpose_16, sl_f32x2, sl_f32x4, sl_f32x4_transpose_16, 4, 2)
SL_TRANSPOSE_REST(sl_f32x4_transpose_16, sl_f32x4, 4, 4)
SL_TRANSPOSE_REST(sl_f32x2_transpose_16, sl_f32x2, 4, 2)
SL_TRANSPOSE_REST(sl_f64x2_transpose_16, sl_f64x2, 2, 2)
#endif
