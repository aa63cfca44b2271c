/* A skewed nest runs in tiles of `height` rows by `width` columns, in which each row starts
 * `skew` columns left of the one above. A wave is the tiles of one diagonal, which are
 * independent: one from each of `blocks` blocks of rows, from `block` on. */
typedef struct {
  long rows, columns, skew, height, width;
  long wave, block, blocks;
} sl_waves;

SL_SHARED sl_waves sl_plan_waves(long rows, long columns, long skew) {
  enum { kPoints = 8192, kNarrowest = 96, kTilesAcross = 16, kGrain = 8 };
  sl_waves waves = {rows, columns, skew, rows, columns + skew * rows, -1};
  if (sluice_is_stressed()) {
    waves.height = kGrain + columns % 5;
    waves.width = 1 + rows % 23;
  } else if (columns >= 4 * kNarrowest) {
    waves.width = sl_max(columns / kTilesAcross, kNarrowest);
    waves.height = sl_max(kPoints / waves.width / kGrain, 1) * kGrain;
  }
  return waves;
}

/* How many columns each block trails the one above. */
SL_INLINE long sl_wave_lag(const sl_waves *w) { return w->width + w->skew * w->height; }

/* Moves to the next wave that has a tile. Returns 0 if there is none. */
SL_SHARED int sl_next_wave(sl_waves *w) {
  const long blocks = sl_count(w->rows, sl_max(w->height, 1));
  const long span = w->columns + w->skew * (w->height - 1);
  while (w->columns > 0 && blocks > 0) {
    const long left = ++w->wave * w->width;
    w->block = sl_count(left + 1 - span, sl_wave_lag(w));
    if (w->block >= blocks) break;
    w->blocks = sl_min(sl_count(left + w->width, sl_wave_lag(w)), blocks) - w->block;
    if (w->blocks > 0) return 1;
  }
  return 0;
}

SL_INLINE long sl_wave_work(const sl_waves *w, long work) {
  return sl_work(work / w->rows / w->columns * w->blocks * w->height * sl_min(w->width, w->columns));
}
