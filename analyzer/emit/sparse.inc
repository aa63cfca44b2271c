/* Support for sparse loops. */

/* The values of a key, and the offsets that its accesses add to a multiple of it. */
typedef struct {
  sl_range values, rest;
} sl_keys;

SL_INLINE long sl_floor(long a, long b) { return a / b - (a % b < 0); }

/* Lays a grid of `unit` bytes over a base so that each key's accesses stay in one cell.
 * Numbers the cells from `first`, and gives the number after the last. */
SL_SHARED long sl_number_cells(sl_guard *g, long first, long unit, int count, const sl_keys *keys,
                               long *biases) {
  for (int origin = 0; origin < count && unit > 0; ++origin) {
    const long shift = sl_mul(g, keys[origin].rest.lo, -1);
    sl_range all = SL_NOTHING;
    int fits = 1;
    for (int k = 0; k < count; ++k) {
      biases[k] = sl_floor(sl_add(g, keys[k].rest.lo, shift), unit);
      fits &= biases[k] == sl_floor(sl_add(g, keys[k].rest.hi, shift), unit);
      all = sl_hull(all, sl_sum(g, keys[k].values, (sl_range){biases[k], biases[k]}));
    }
    if (!fits) continue;
    const long start = sl_add(g, first, sl_mul(g, all.lo, -1));
    for (int k = 0; k < count; ++k) biases[k] = sl_add(g, biases[k], start);
    return sl_add(g, sl_add(g, start, all.hi), 1);
  }
  g->failed = 1;
  return first;
}

SL_INLINE int sl_is_too_light(long work, long total) {
  return (work / total < SLUICE_LEAST_SPARSE_WORK || total < SLUICE_LEAST_SPARSE) &&
         !sl_is_eager();
}

SL_INLINE sl_range sl_cell_bytes(sl_cell *cell, long size) {
  return (sl_range){(long)cell, (long)cell + size - 1};
}

/* A read that the source may never make. Each new page takes a system call, so the guard gives
 * up after `probes` of them. */
#define SL_PROBE(type, address)                                               \
  ({                                                                          \
    const unsigned long sl_place = (unsigned long)(address);                  \
    if (sl_place >> 12 != g.pages[0] && sl_place >> 12 != g.pages[1])         \
      g.failed |= --probes < 0;                                               \
    SL_READ(type, (const char *)sl_place, 0);                                 \
  })

#define SL_INSPECT(counter)                      \
  unsigned *next = cells, *const end = cells + *size - 1; \
  long done = first;                             \
  for (*size = 0; done < last && next <= end; *next++ = SLUICE_END_OF_CELLS, *size = next - cells, ++done) { \
    const long counter = done;
/* Two cells with one number only order more iterations. */
#define SL_LIST(cell)                   \
  do {                                  \
    if (next == end) return done;       \
    *next++ = (cell) & 0x7fffffff;      \
  } while (0)
#define SL_END_INSPECT } return done;

SL_INLINE void sl_prefetch(const char *from, long bytes) {
  const char *const last = from + sl_min(bytes, 1024) - 1;
  for (; from < last; from += 64) __builtin_prefetch(from, 0, 2);
  if (bytes > 8) __builtin_prefetch(last, 0, 2);
}

/* Lists the rows of every `step`th slot of a table. `table` numbers it, or is 0 if no row is
 * written. A pointer that the loop never follows can only make the guard fail. */
SL_SHARED void sl_add_table(sl_guard *g, sl_rows *rows, const char *base, sl_range slots, long step,
                            sl_range offsets, unsigned long table) {
  for (long at = slots.lo; at <= slots.hi && !g->failed; at += step) {
    const char *row;
    sl_read(g, &row, base + at, sizeof row, 0);
    sl_add_row(g, rows, sl_row_bytes(g, row, offsets),
               table ? sl_key(g, table, at, 52) | SLUICE_ROW_WRITES : SLUICE_ROW_READ_ONLY);
    g->failed |= (at - slots.lo) / step > SLUICE_MAX_ROWS;
  }
}
