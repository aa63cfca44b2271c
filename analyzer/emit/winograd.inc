/* Winograd's F(2x2, 3x3), in vectors of SL_BYTES bytes. A tile of 2x2 outputs takes 16 products for
 * each channel, in place of 36. Lanes hold tiles, and a band is up to 64 of them.
 *
 * An output is made only from its own 3x3 inputs, and from the channels in order. So its bits depend on
 * whether its row and column are even, and not on the band, or on the width of a vector. */
#ifndef SL_WINOGRAD_FLOATS
enum { SL_BAND = 64, SL_FILTERS = 96, SL_GROUP = 6, SL_PLANE = 160 };
/* The work area starts with a band's sums: for each filter its even rows, and then its odd ones. */
#define SL_PITCH(channels) (((channels) + 15) / 16 * 16 + 16)
#define SL_PRODUCTS(work) ((float *)(work) + SL_FILTERS * 4 * SL_BAND)
#define SL_TILES(work) (SL_PRODUCTS(work) + SL_FILTERS * 16 * SL_BAND)
#define SL_PLANES(work, channels) (SL_TILES(work) + 16 * ((channels) * SL_BAND + 16))
#define SL_WEIGHTS(work, channels) (SL_PLANES(work, channels) + (channels) * 4 * SL_PLANE)
#define SL_WINOGRAD_FLOATS(channels) (SL_WEIGHTS(0, channels) + SL_FILTERS * 16 * SL_PITCH(channels) - (float *)0)

#define SL_EVEN(i) 2 * (i)
#define SL_ODD(i) 2 * (i) + 1
#define SL_LOW_PAIRS(i) (i) / 2 + (i) % 2 * (SL_BYTES / 4)
#define SL_HIGH_PAIRS(i) SL_LOW_PAIRS(i) + SL_BYTES / 8
#define SL_PICK(a, b, each) SL_SHUFFLE(a, b, SL_EACH_LANE(each, 0))
#endif

#if SL_BYTES == 64
#define SL_FLOATS sl_f32x16
#define SL_EACH_LANE SL_LANES_16
#define SL_FUSE sl_f32x16_fma
#elif SL_BYTES == 32
#define SL_FLOATS sl_f32x8
#define SL_EACH_LANE SL_LANES_8
#define SL_FUSE sl_f32x8_fma
#else
#define SL_FLOATS sl_f32x4
#define SL_EACH_LANE SL_LANES_4
#define SL_FUSE sl_f32x4_fma
#endif

/* Transforms up to SL_FILTERS filters, for the bands that follow. The steps are in bytes. */
SL_SHARED void SL_SUFFIXED(sl_winograd_filters, SL_BYTES)(void *work, long channels, long filters,
                                                          const char *taps, long by_filter, long by_channel,
                                                          long by_row, long by_column) {
  const long pitch = SL_PITCH(channels), groups = (filters + SL_GROUP - 1) / SL_GROUP;
  float *const g = SL_TILES(work);
  __builtin_memset(g, 0, 9 * pitch * sizeof *g);
  __builtin_memset(SL_PLANES(work, channels), 0, channels * 4 * SL_PLANE * sizeof *g);
  SL_ROLLED for (long f = 0; f < groups * SL_GROUP; ++f) {
    /* Spare filters repeat the last one. */
    SL_ROLLED for (long c = 0; c < channels && f < filters; ++c) {
      SL_UNROLLED for (int t = 0; t < 9; ++t)
        g[t * pitch + c] = *(const float *)(taps + f * by_filter + c * by_channel + t / 3 * by_row + t % 3 * by_column);
    }
    SL_ROLLED for (long c = 0; c < channels; c += SL_BYTES / 4) {
      SL_FLOATS rows[4][3];
      SL_UNROLLED for (int j = 0; j < 3; ++j) {
        const SL_FLOATS top = *(SL_FLOATS *)(g + j * pitch + c), middle = *(SL_FLOATS *)(g + (3 + j) * pitch + c),
                        bottom = *(SL_FLOATS *)(g + (6 + j) * pitch + c);
        rows[0][j] = top, rows[3][j] = bottom;
        rows[1][j] = (top + bottom + middle) * 0.5f, rows[2][j] = (top + bottom - middle) * 0.5f;
      }
      SL_UNROLLED for (int i = 0; i < 4; ++i) {
        const SL_FLOATS *const r = rows[i];
        const SL_FLOATS four[] = {r[0], (r[0] + r[2] + r[1]) * 0.5f, (r[0] + r[2] - r[1]) * 0.5f, r[2]};
        SL_UNROLLED for (int j = 0; j < 4; ++j)
          *(SL_FLOATS *)(SL_WEIGHTS(work, channels) + ((4 * i + j) * groups * SL_GROUP + f) * pitch + c) = four[j];
      }
    }
  }
}

/* The columns from `x` of a row, or zeros outside `left` to `right`. */
SL_INLINE SL_FLOATS SL_SUFFIXED(sl_padded, SL_BYTES)(const char *row, int x, int left, int right) {
#if SL_BYTES > 16
  typedef int ints __attribute__((vector_size(SL_BYTES)));
  const ints at = (ints){SL_EACH_LANE(SL_NUMBER, 0)} + x;
  return SL_LOAD_IF(SL_FLOATS, , row + 4L * x, (at >= left) & (at < right));
#else
  if (x >= left && x + 4 <= right) return *(const SL_FLOATS *)(row + 4L * x);
  SL_FLOATS some = {0};
  SL_ROLLED for (int l = sl_max(left - x, 0); l < 4 && x + l < right; ++l) some[l] = ((const float *)row)[x + l];
  return some;
#endif
}

/* Sums a band of `height` by `width` tiles, where height * (width + 1) <= SL_BAND. Of the image, from the
 * band's first input on, it reads only the rows from `top` and the columns from `left`, up to `bottom`
 * and `right`. */
SL_SHARED void SL_SUFFIXED(sl_winograd_band, SL_BYTES)(void *work, long channels, long filters,
                                                       const char *image, long by_channel, long by_row,
                                                       long height, long width, long top, long bottom,
                                                       long left, long right) {
  enum { lanes = SL_BYTES / 4, vectors = SL_BYTES == 32 ? 2 : 4 };
  const long pitch = SL_PITCH(channels), groups = (filters + SL_GROUP - 1) / SL_GROUP;
  const long used = (height * (width + 1) + vectors * lanes - 1) / (vectors * lanes) * (vectors * lanes);
  const int first = sl_min(sl_max(left, 0), 2 * SL_BAND), end = sl_max(sl_min(right, 2 * width + 2), 0);

  /* A plane for each parity of row and column, so that neighbouring tiles read neighbouring floats. */
  SL_ROLLED for (long c = 0; c < channels; ++c) {
    SL_ROLLED for (long y = 0; y < 2 * height + 2; ++y) {
      const char *const row = image + c * by_channel + y * by_row;
      const int stop = y >= top && y < bottom ? end : 0;
      float *const to = SL_PLANES(work, channels) + (4 * c + y % 2 * 2) * SL_PLANE + y / 2 * (width + 1);
      SL_ROLLED for (int x = 0; x <= width; x += lanes) {
        const SL_FLOATS a = SL_SUFFIXED(sl_padded, SL_BYTES)(row, 2 * x, first, stop);
        const SL_FLOATS b = SL_SUFFIXED(sl_padded, SL_BYTES)(row, 2 * x + lanes, first, stop);
        *(SL_FLOATS *)(to + x) = SL_PICK(a, b, SL_EVEN);
        *(SL_FLOATS *)(to + SL_PLANE + x) = SL_PICK(a, b, SL_ODD);
      }
    }
  }
  SL_ROLLED for (long c = 0; c < channels; ++c) {
    SL_ROLLED for (long t = 0; t < used; t += lanes) {
      SL_FLOATS rows[4][4];
      SL_UNROLLED for (int j = 0; j < 4; ++j) {
        SL_FLOATS d[4];
        SL_UNROLLED for (int i = 0; i < 4; ++i)
          d[i] = *(SL_FLOATS *)(SL_PLANES(work, channels) + (4 * c + i % 2 * 2 + j % 2) * SL_PLANE +
                                i / 2 * (width + 1) + j / 2 + t);
        rows[0][j] = d[0] - d[2], rows[1][j] = d[1] + d[2], rows[2][j] = d[2] - d[1], rows[3][j] = d[1] - d[3];
      }
      SL_UNROLLED for (int i = 0; i < 4; ++i) {
        const SL_FLOATS *const d = rows[i];
        const SL_FLOATS four[] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
        SL_UNROLLED for (int j = 0; j < 4; ++j)
          *(SL_FLOATS *)(SL_TILES(work) + (4 * i + j) * (channels * SL_BAND + 16) + c * SL_BAND + t) = four[j];
      }
    }
  }

  SL_ROLLED for (long part = 0; part < 16; ++part) {
    SL_ROLLED for (long group = 0; group < groups; ++group) {
      const float *const weights = SL_WEIGHTS(work, channels) + (part * groups + group) * SL_GROUP * pitch;
      SL_ROLLED for (long t = 0; t < used; t += vectors * lanes) {
        SL_FLOATS sums[SL_GROUP][vectors] = {0};
        const float *tiles = SL_TILES(work) + part * (channels * SL_BAND + 16) + t;
        SL_ROLLED for (long c = 0; c < channels; ++c, tiles += SL_BAND) {
          SL_UNROLLED for (int f = 0; f < SL_GROUP; ++f) {
            const float sl_x = weights[f * pitch + c];
            const SL_FLOATS weight = {SL_EACH_LANE(SL_SAME, 0)};
            SL_UNROLLED for (int v = 0; v < vectors; ++v)
              sums[f][v] = SL_FUSE(((const SL_FLOATS *)tiles)[v], weight, sums[f][v]);
          }
        }
        SL_UNROLLED for (int f = 0; f < SL_GROUP; ++f) {
          SL_UNROLLED for (int v = 0; v < vectors; ++v)
            ((SL_FLOATS *)(SL_PRODUCTS(work) + ((group * SL_GROUP + f) * 16 + part) * SL_BAND + t))[v] = sums[f][v];
        }
      }
    }
  }

  SL_ROLLED for (long f = 0; f < filters; ++f) {
    SL_ROLLED for (long t = 0; t < used; t += lanes) {
      SL_FLOATS rows[2][4];
      SL_UNROLLED for (int j = 0; j < 4; ++j) {
        SL_FLOATS m[4];
        SL_UNROLLED for (int i = 0; i < 4; ++i)
          m[i] = *(SL_FLOATS *)(SL_PRODUCTS(work) + (f * 16 + 4 * i + j) * SL_BAND + t);
        rows[0][j] = m[0] + m[1] + m[2], rows[1][j] = m[1] - m[2] - m[3];
      }
      SL_UNROLLED for (int i = 0; i < 2; ++i) {
        const SL_FLOATS even = rows[i][0] + rows[i][1] + rows[i][2], odd = rows[i][1] - rows[i][2] - rows[i][3];
        SL_FLOATS *const to = (SL_FLOATS *)((float *)work + (2 * f + i) * 2 * SL_BAND + 2 * t);
        to[0] = SL_PICK(even, odd, SL_LOW_PAIRS), to[1] = SL_PICK(even, odd, SL_HIGH_PAIRS);
      }
    }
  }
}
#undef SL_FLOATS
#undef SL_EACH_LANE
#undef SL_FUSE
