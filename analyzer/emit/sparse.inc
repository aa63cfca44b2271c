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

/* A row that is needed soon goes to the first-level cache, and any other to the second. */
#define SL_DEFINE_PREFETCH(name, locality)                                            \
  SL_INLINE void name(const char *from, long bytes) {                                 \
    const long last = sl_min(bytes, 1024) - 1;                                        \
    __builtin_prefetch(from, 0, locality);                                            \
    for (long at = 64; at < last; at += 64) __builtin_prefetch(from + at, 0, locality); \
    if (bytes > 8) __builtin_prefetch(from + last, 0, locality);                      \
  }
SL_DEFINE_PREFETCH(sl_prefetch, 2)
SL_DEFINE_PREFETCH(sl_prefetch_soon, 3)

/* Lists the places of the ones among `count` bytes that are 0 or 1, and gives their number. Then
 * repeats the last place `spare` times, which must be at least 4. `marks` has room for 4 more. */
SL_SHARED long sl_list_marked(unsigned char *marks, long count, unsigned short *list, long spare) {
  /* For each four marks: the places of their ones, in 16 bits each. */
  static const unsigned long places[16] = {
      0, 0,       1,       0x10000,     2,       0x20000,     0x20001,     0x200010000,
      3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};
  unsigned long listed = 0, first = 0;
  __builtin_memset(marks + count, 0, 4);
  for (long at = 0; at < count; at += 4, first += 0x4000400040004) {
    unsigned four;
    __builtin_memcpy(&four, marks + at, sizeof four);
    const unsigned long own = first + places[four * 0x01020408 >> 24];
    __builtin_memcpy(list + listed, &own, sizeof own);
    listed += four * 0x01010101 >> 24;
  }
  for (long at = 0; listed > 0 && at < spare; ++at) list[listed + at] = list[listed - 1];
  return listed;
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
