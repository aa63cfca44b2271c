/* Support for the guards below. */

#define SL_INLINE static inline __attribute__((always_inline, unused))
/* Guards call these often, and inlining them doubles the time to compile. */
#define SL_SHARED static __attribute__((noinline, unused))
/* One copy serves all of a kernel's variants. */
#ifdef __clang__
#define SL_ONE_COPY __attribute__((noinline))
#else
#define SL_ONE_COPY __attribute__((noinline, noclone))
#endif
#define SL_KERNEL static SL_ONE_COPY
/* Objects share a kernel if SL_BUILD, which stands for their flags, is equal. */
#define SL_HIDDEN __attribute__((visibility("hidden")))
#define SL_SHARED_KERNEL SL_HIDDEN __attribute__((weak)) SL_ONE_COPY
#define SL_PASTE(key, build) sluice_##key##_kernel_##build
#define SL_NAME_IN(key, build) SL_PASTE(key, build)
#define SL_NAME(key) SL_NAME_IN(key, SL_BUILD)

/* Before version 12, these would undo the command line's flags. */
#if __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("no-tree-loop-distribute-patterns", "no-split-loops")
#pragma GCC optimize("no-version-loops-for-strides", "no-predictive-commoning")
#define SL_ENTRY __attribute__((optimize("O1")))
#else
#define SL_ENTRY
#endif

enum { SL_EDOM = 33 };

/* A square root without a call. The kernel sets errno at its end. */
#define SL_SQRT(function, x)                \
  ({                                        \
    __auto_type sl_x = (x);                 \
    sl_domain |= __builtin_isless(sl_x, 0); \
    function(sl_x);                         \
  })

#define SL_AS(to, from, x) (((union { from before; to after; }){x}).after)
#define __builtin_sl_as_f32(x) SL_AS(float, unsigned, x)
#define __builtin_sl_as_f64(x) SL_AS(double, unsigned long, x)
#define __builtin_sl_as_u32(x) SL_AS(unsigned, float, x)
#define __builtin_sl_as_u64(x) SL_AS(unsigned long, double, x)

SL_INLINE long sl_min(long a, long b) { return a < b ? a : b; }
SL_INLINE long sl_max(long a, long b) { return a > b ? a : b; }

/* Guards. Arithmetic that overflows fails the guard. */

typedef struct {
  int failed;
  /* The test that failed first, if that was no overflow or fault. */
  const char *test;
  long values[2];
  /* Pages that are known to be readable. */
  unsigned long pages[2];
} sl_guard;

typedef sluice_range sl_range;

SL_SHARED __attribute__((cold)) void sl_fail(sl_guard *g, const char *test, long first, long second) {
  if (!g->failed) g->test = test, g->values[0] = first, g->values[1] = second;
  g->failed = 1;
}

SL_INLINE int sl_has_failed(sluice_op *op, const sl_guard *g) {
  if (!g->failed) return 0;
  sluice_fail_guard(op, g->test ? g->test : "a size overflows, or an index or a table leads out of bounds",
                    g->values[0], g->values[1]);
  return 1;
}

SL_INLINE long sl_add(sl_guard *g, long a, long b) {
  g->failed |= __builtin_add_overflow(a, b, &a);
  return a;
}

SL_INLINE long sl_mul(sl_guard *g, long a, long b) {
  g->failed |= __builtin_mul_overflow(a, b, &a);
  return a;
}

SL_INLINE sl_range sl_between(long a, long b) {
  return (sl_range){sl_min(a, b), sl_max(a, b)};
}

SL_INLINE sl_range sl_hull(sl_range a, sl_range b) {
  return (sl_range){sl_min(a.lo, b.lo), sl_max(a.hi, b.hi)};
}

/* Ranges of one value are disjoint only if it is never computed. */
SL_INLINE sl_range sl_meet(sl_range a, sl_range b) {
  long lo = sl_max(a.lo, b.lo);
  return (sl_range){lo, sl_max(lo, sl_min(a.hi, b.hi))};
}

SL_INLINE sl_range sl_sum(sl_guard *g, sl_range a, sl_range b) {
  return (sl_range){sl_add(g, a.lo, b.lo), sl_add(g, a.hi, b.hi)};
}

SL_INLINE sl_range sl_scale(sl_guard *g, sl_range a, long factor) {
  return sl_between(sl_mul(g, a.lo, factor), sl_mul(g, a.hi, factor));
}

/* sum + a * factor */
SL_SHARED sl_range sl_extend(sl_guard *g, sl_range sum, sl_range a, long factor) {
  return sl_sum(g, sum, sl_scale(g, a, factor));
}

SL_SHARED sl_range sl_product(sl_guard *g, sl_range a, sl_range b) {
  return sl_hull(sl_scale(g, a, b.lo), sl_scale(g, a, b.hi));
}

#define SL_NOTHING ((sl_range){__LONG_MAX__, -__LONG_MAX__})

/* The iterations, and the counter, of a loop that runs while step * counter < limit. */
SL_INLINE long sl_count(long limit, long step) { return limit > 0 ? (limit - 1) / step + 1 : 0; }
SL_INLINE sl_range sl_counter(long limit, long step) {
  return (sl_range){0, limit > 0 ? (limit - 1) / step : 0};
}

SL_INLINE sl_range sl_quotient(sl_range a, long divisor) {
  divisor = sl_max(divisor, 1);
  return (sl_range){a.lo / divisor, a.hi / divisor};
}

/* The addresses of a range of offsets. A null pointer reaches nothing. */
SL_SHARED sl_range sl_bytes(sl_guard *g, const char *base, sl_range offsets) {
  if (base == 0) return (sl_range){0, -1};
  return sl_sum(g, (sl_range){(long)base, (long)base}, offsets);
}

SL_INLINE int sl_overlap(sl_range a, sl_range b) {
  return (a.lo <= b.hi) & (b.lo <= a.hi) & (a.lo <= a.hi) & (b.lo <= b.hi);
}

SL_SHARED __attribute__((cold)) void sl_fail_overlap(sl_guard *g, const char *test, sl_range a, sl_range b) {
  sl_fail(g, test, sl_min(a.hi, b.hi) - sl_max(a.lo, b.lo) + 1, sl_max(a.lo, b.lo) - sl_min(a.lo, b.lo));
}

SL_INLINE unsigned long sl_first_byte(sl_range bytes) { return sl_max(bytes.lo, 0); }
SL_INLINE unsigned long sl_end_byte(sl_range bytes) {
  return (unsigned long)sl_max(bytes.hi, -1) + 1;
}

SL_INLINE sluice_span sl_span(sl_range bytes, long step0, long step1, long step2,
                              int writes) {
  if (bytes.lo > bytes.hi) return (sluice_span){0};
  return (sluice_span){bytes.lo, bytes.hi + 1UL, {step0, step1, step2}, writes};
}

SL_INLINE sl_range sl_span_bytes(sluice_span span) { return (sl_range){span.begin, span.end - 1}; }

/* An estimate that a double holds exactly, so that converting it raises no flag. */
SL_INLINE long sl_work(unsigned long work) { return work >> 48 ? 1L << 48 : work; }

SL_INLINE void sl_wait(sl_range bytes, int writes) {
  if (sluice_pending()) sluice_wait(sl_first_byte(bytes), sl_end_byte(bytes), writes);
}

/* Whether each stride exceeds all that the smaller ones can add up to. The first
 * dimension counts bytes. */
SL_SHARED int sl_nested(int count, const long *strides, const sl_range *subscripts) {
  sl_guard g = {0};
  for (int d = 1; d < count; ++d) {
    if (subscripts[d].lo == subscripts[d].hi) continue;
    long stride = strides[d] < 0 ? sl_mul(&g, strides[d], -1) : strides[d];
    long reach = 0;
    for (int e = 0; e < count; ++e) {
      long other = strides[e] < 0 ? sl_mul(&g, strides[e], -1) : strides[e];
      long width = sl_add(&g, subscripts[e].hi, sl_mul(&g, subscripts[e].lo, -1));
      if (e != d && (e == 0 || other <= stride)) {
        reach = sl_add(&g, reach, sl_mul(&g, other, width));
      }
    }
    g.failed |= stride <= reach;
  }
  return !g.failed;
}

/* Reads a parameter. Unless the source is sure to read it too, the address may
 * be anything. The source cannot have read one in the first page. */
SL_SHARED void sl_read(sl_guard *g, void *to, const char *from, unsigned long size,
                       int is_sure) {
  unsigned long first = (unsigned long)from >> 12;
  unsigned long last = ((unsigned long)from + size - 1) >> 12;
  unsigned long copy = 0;
  int is_known = first == last && (first == g->pages[0] || first == g->pages[1]);
  if (first != 0) sl_wait((sl_range){(long)from, (long)from + size - 1}, 0);
  if (first == 0 || !(is_sure || is_known)) {
    g->failed |= first != 0 && !sluice_peek(&copy, (unsigned long)from, size);
    from = (const char *)&copy;
  }
  switch (size) {
    case 8: __builtin_memcpy(to, from, 8); break;
    case 4: __builtin_memcpy(to, from, 4); break;
    default: __builtin_memcpy(to, from, size);
  }
  if (first != g->pages[0] && !g->failed) {
    g->pages[1] = g->pages[0];
    g->pages[0] = first;
  }
}

/* The same inside a guard's loop, which has waited for what it reads. */
#define SL_READ(type, address, is_sure)                                          \
  ({                                                                             \
    const char *const sl_from = (address);                                       \
    const unsigned long sl_at = (unsigned long)sl_from;                          \
    type sl_copy;                                                                \
    __builtin_expect((is_sure) || (sl_at >> 12 == g.pages[0] && sl_at > 4095 &&  \
                                   sl_at % sizeof(type) == 0), 1)                \
        ? *(type const *)sl_from                                                 \
        : (sl_read(&g, &sl_copy, sl_from, sizeof(type), 0), sl_copy);            \
  })

/* The least and the greatest of every `period`th index of an array, as longs. */
#ifdef __AVX2__
enum { SL_SEARCHED_BYTES = 32 };
#else
enum { SL_SEARCHED_BYTES = 16 };
#endif
#define SL_RANGE_OF(tag, type)                                                                    \
  SL_SHARED sl_range sl_range_of_##tag(sl_range bytes, int period) {                              \
    typedef type many __attribute__((vector_size(SL_SEARCHED_BYTES), aligned(1), may_alias));     \
    const type *at = (const type *)bytes.lo, *const end = (const type *)(bytes.hi + 1);           \
    enum { lanes = sizeof(many) / sizeof(type), ways = 3 };                                       \
    many least[ways], most[ways];                                                                 \
    for (int w = 0; w < ways; ++w) least[w] = most[w] = (many){0} + *at;                          \
    sl_range all = SL_NOTHING;                                                                    \
    if (end - at >= 4 * ways * lanes && ways * lanes % period == 0) {                             \
      for (; end - at >= ways * lanes; at += ways * lanes) {                                      \
        _Pragma("GCC unroll 3") for (int w = 0; w < ways; ++w) {                                  \
          const many next = ((const many *)at)[w];                                                \
          const many is_less = (many)(next < least[w]), is_more = (many)(next > most[w]);         \
          least[w] = (is_less & next) | (~is_less & least[w]);                                    \
          most[w] = (is_more & next) | (~is_more & most[w]);                                      \
        }                                                                                         \
      }                                                                                           \
      type ends[2][ways * lanes];                                                                 \
      for (int w = 0; w < ways; ++w) ((many *)ends[0])[w] = least[w], ((many *)ends[1])[w] = most[w]; \
      _Pragma("GCC unroll 1") for (int l = 0; l < ways * lanes; l += period)                      \
        all = sl_hull(all, (sl_range){ends[0][l], ends[1][l]});                                   \
    }                                                                                             \
    _Pragma("GCC unroll 1") for (; at < end; at += period)                                        \
      all = sl_hull(all, (sl_range){*at, *at});                                                   \
    return all;                                                                                   \
  }
SL_RANGE_OF(i8, signed char)
SL_RANGE_OF(u8, unsigned char)
SL_RANGE_OF(i16, short)
SL_RANGE_OF(u16, unsigned short)
SL_RANGE_OF(i32, int)
SL_RANGE_OF(u32, unsigned)
SL_RANGE_OF(i64, long)
#define sl_range_of_u64 sl_range_of_i64

/* Whether these elements of a short table can all be read, given that one of them can. */
SL_INLINE int sl_can_read_table(const char *table, sl_range elements, long size) {
  const unsigned long first = (unsigned long)table + elements.lo * size;
  const unsigned long last = (unsigned long)table + (elements.hi + 1) * size - 1;
  char byte;
  return last - first < 4096 &&
         (first >> 12 == last >> 12 || (sluice_peek(&byte, first, 1) && sluice_peek(&byte, last, 1)));
}

/* Stress runs ops of any size, unless that would change the bits. */
SL_INLINE int sl_is_eager(void) { return !SL_IS_INEXACT && sluice_is_stressed(); }

/* A site keeps a verdict for each factor of four in its work. While ops are pending, running
 * as written would cost a drain too. */
enum { SL_SIZES = 12 };
SL_INLINE int sl_choose(sluice_verdict *verdicts, int is_risky, long work) {
  if (sluice_pending()) return SLUICE_AS_OP;
  sluice_verdict *const verdict = verdicts + sl_min((51 - __builtin_clzl(work | 4096)) / 2, SL_SIZES - 1);
  const long left = __atomic_load_n(&verdict->calls_left, __ATOMIC_RELAXED);
  if (left <= 0) return sluice_choose(verdict, is_risky, work);
  __atomic_store_n(&verdict->calls_left, left - 1, __ATOMIC_RELAXED);
  return __atomic_load_n(&verdict->choice, __ATOMIC_RELAXED);
}

/* Working out a call's size may itself cost much. So a site whose calls with one count of iterations
 * keep running as written looks at only one in seven. Any thread may use it. */
typedef struct {
  long total;
  int declines, skips;
} sl_rest;

#define SL_GET(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define SL_SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

SL_INLINE int sl_is_resting(sl_rest *rest, long total) {
  const int skips = SL_GET(rest->skips);
  if (skips <= 0 || SL_GET(rest->total) != total || sluice_pending()) return 0;
  SL_SET(rest->skips, skips - 1);
  return 1;
}

SL_SHARED void sl_note_choice(sl_rest *rest, long total, int choice, long work) {
  enum { kPatience = 256, kLargeWork = 1 << 20, kNeverRests = -1 };
  const int declines = SL_GET(rest->declines);
  if (declines == kNeverRests || choice & SLUICE_TIMED) return;
  if (!(choice & SLUICE_AS_WRITTEN)) {
    SL_SET(rest->declines, work >= kLargeWork ? kNeverRests : 0);
  } else if (SL_GET(rest->total) != total) {
    SL_SET(rest->total, total);
    SL_SET(rest->declines, 0);
  } else if (declines < kPatience) {
    SL_SET(rest->declines, declines + 1);
  } else {
    SL_SET(rest->skips, 6);
  }
}

/* Whether to leave alone a loop whose guard would cost more than its work. */
SL_INLINE int sl_is_too_dear(long cost, long work) {
  return cost > work && cost >= 2048 && !sl_is_eager();
}

SL_INLINE void sl_release_arena(char *const *arena) {
  if (*arena) sluice_release_arena();
}

/* Whether the program has replaced operator new or delete, and so can count its vectors. C has none. */
SL_SHARED int sl_has_own_new(void) {
  extern char sl_new[] __asm__("_Znwm") __attribute__((weak));
  extern char sl_new_array[] __asm__("_Znam") __attribute__((weak));
  extern char sl_delete[] __asm__("_ZdlPv") __attribute__((weak));
  extern char sl_delete_sized[] __asm__("_ZdlPvm") __attribute__((weak));
  extern char sl_delete_array[] __asm__("_ZdaPv") __attribute__((weak));
  static int answer = -1;
  int known = __atomic_load_n(&answer, __ATOMIC_RELAXED);
  if (known >= 0) return known;
  const char *const forms[] = {sl_new, sl_new_array, sl_delete, sl_delete_sized, sl_delete_array};
  known = 0;
  for (int i = 0; i < 5; ++i) known |= forms[i] && !sluice_is_cxx_library(forms[i]);
  __atomic_store_n(&answer, known, __ATOMIC_RELAXED);
  return known;
}

/* Library calls that run while ops are pending. */

#define __builtin_sl_block_size sluice_block_size

SL_INLINE int sl_may_overlap_new(void) {
  extern void *sl_new_handler(void) __asm__("_ZSt15get_new_handlerv") __attribute__((weak));
  return sluice_may_overlap(SLUICE_USES_HEAP, 0) && !sl_has_own_new() && sl_new_handler && !sl_new_handler();
}

/* A vector is three pointers, of which the first and last are the ends of its block. */
SL_INLINE void sl_release_vector(const sluice_local *vector) {
  if (!sluice_pending()) return;
  if (!sl_may_overlap_new()) return sluice_drain();
  sluice_release(vector);
  const long *const ends = (const long *)vector->begin;
  sl_wait((sl_range){ends[0], ends[2] - 1}, 1);
}

/* The host compiler chooses among instructions that differ only in an unusual floating-point state. */
#ifdef __x86_64__
/* Its minimum flushes a denormal that a comparison and a copy would keep. */
#define SL_FLUSHES_OPERANDS() (__builtin_ia32_stmxcsr() & 0x40)
/* Without SSE4.1 its floor raises the inexact flag, and assumes rounding to nearest. */
#define SL_SHOWS_ROUNDING() ((__builtin_ia32_stmxcsr() & 0x6060) != 0x20)
#define SL_HAS_TRAPS() (~__builtin_ia32_stmxcsr() & 0x1f80)
#else
#define SL_CONTROL() ({ unsigned long sl_c; __asm__ volatile("mrs %0, fpcr" : "=r"(sl_c)); sl_c; })
#define SL_FLUSHES_OPERANDS() (SL_CONTROL() & 1 << 24)
#define SL_HAS_TRAPS() (SL_CONTROL() & 0x9f00)
#endif
/* Clang's vector instructions may raise flags that its scalar ones do not. */
#ifdef __clang__
#define SL_MAY_TRAP_ALONE() SL_HAS_TRAPS()
#else
#define SL_MAY_TRAP_ALONE() 0
#endif

/* Signals. A handler may run only where the state is one of the serial program's. */

SL_INLINE void sl_release_signals(const int *held) { sluice_release_signals(); }
#define SL_HOLD_SIGNALS \
  const int held __attribute__((cleanup(sl_release_signals))) = (sluice_hold_signals(), 0)

/* Between strips the state is such a one, and the arena holds nothing of worth. The handler
 * may need the arena, and may not return. */
SL_SHARED void sl_admit_signal(char *arena) {
  if (arena) sluice_release_arena();
  sluice_release_signals();
  sluice_hold_signals();
  if (arena) sluice_claim_arena();
}

/* How many iterations a strip may have, so that no handler waits long for its end. A strip
 * has `fewest` unless that takes seconds, and is 0 if even one does. */
SL_SHARED long sl_prompt_strip(long total, long work, long fewest) {
  const long usual = 1L << 28, longest = 1L << 33;
  if (sl_is_eager() && work <= usual) return fewest < total ? total / 3 + 1 : total;
  const long each = sl_max(work / total, 1);
  return sl_min(total, sl_min(sl_max(usual / each, fewest), longest / each));
}

SL_INLINE long sl_longest_strip(long total, long work, long fewest) {
  return sluice_has_handlers() ? sl_prompt_strip(total, work, fewest) : total;
}

SL_INLINE long sl_share(long work, long count, long total) {
  return count == total ? work : work / total * count;
}

/* A variable that outlives an iteration lives in a cell of the entry's. */

typedef struct {
  union {
    long i64;
    unsigned long u64;
    int i32;
    unsigned u32;
    short i16;
    unsigned short u16;
    signed char i8;
    unsigned char u8;
    float f32;
    double f64;
    char *ptr;
  } value;
  /* One more than the first iteration of the task that set it. */
  long source;
  char lock;
} __attribute__((aligned(64))) sl_cell;

SL_INLINE sluice_span sl_cell_span(sl_cell *cell) {
  return (sluice_span){(unsigned long)cell, (unsigned long)(cell + 1), {0}, 1};
}

#define sl_result(cell) \
  (sl_wait((sl_range){(long)(cell), (long)((cell) + 1) - 1}, 1), (cell)->value)

#define SL_LOCKED(cell, statement)                                    \
  do {                                                                \
    while (__atomic_test_and_set(&(cell)->lock, __ATOMIC_ACQUIRE)) {} \
    statement;                                                        \
    __atomic_clear(&(cell)->lock, __ATOMIC_RELEASE);                  \
  } while (0)
#define SL_COMBINE(cell, tag, op, x) SL_LOCKED(cell, (cell)->value.tag = (cell)->value.tag op x)
/* A kernel of a loop with deferred assertions. The serial program may abort before it reaches
 * a fault, so one counts as a failure, and the loop then runs as written. */
SL_SHARED void sl_try(sl_cell *failure, sluice_kernel kernel, const void *raw, const long *lo,
                      const long *hi) {
  int has_failed;
  SL_LOCKED(failure, has_failed = failure->value.i32);
  if (!has_failed && !sluice_try_kernel(kernel, raw, lo, hi)) SL_COMBINE(failure, i32, |, 1);
}
/* Zeros of both signs are equal, and the serial loop keeps the first. */
#define SL_KEEP_EXTREME(cell, tag, op, x)                                               \
  SL_LOCKED(cell, if (x op (cell)->value.tag ||                                         \
                      (x == (cell)->value.tag && lo0 < (cell)->source)) {               \
    (cell)->value.tag = x;                                                              \
    (cell)->source = lo0 + 1;                                                           \
  })

/* Slices, and the scratch buffers that they stand in for. */

typedef struct {
  long stride, count;
} sl_axis;

/* Adds a box to the bytes that are sure to be written, unless there would be gaps. */
SL_SHARED sl_range sl_cover(sl_guard *g, sl_range known, long origin, int rank, sl_axis *axes) {
  sl_range box = {origin, origin};
  for (int taken = 0; taken < rank; ++taken) {
    sl_axis *next = axes + taken;
    for (sl_axis *axis = next; axis < axes + rank; ++axis) {
      if (__builtin_labs(axis->stride) < __builtin_labs(next->stride)) next = axis;
    }
    const sl_axis axis = *next;
    *next = axes[taken];
    if (axis.count < 1) return known;
    if (axis.count > 1 && __builtin_labs(axis.stride) > box.hi - box.lo + 1) return known;
    box = sl_extend(g, box, (sl_range){0, axis.count - 1}, axis.stride);
  }
  if (known.lo > known.hi) return box;
  return box.lo <= known.hi + 1 && known.lo <= box.hi + 1 ? sl_hull(known, box) : known;
}

SL_INLINE int sl_holds(sl_range outer, sl_range inner) {
  return (outer.lo <= outer.hi) & (outer.lo <= inner.lo) & (inner.hi <= outer.hi);
}

SL_INLINE long sl_length(sl_range bytes) { return bytes.lo > bytes.hi ? 0 : bytes.hi - bytes.lo + 1; }

/* Whole cache lines, in a number that spreads the copies over the cache's sets. */
SL_INLINE long sl_slice_stride(unsigned long bytes) {
  if (bytes > SLUICE_ARENA_BYTES) return SLUICE_ARENA_BYTES;
  const long lines = (bytes + 63) / 64;
  return (lines % 8 ? lines : lines + 1) * 64;
}

/* A strip should stay in a core's cache, but be long enough to fill tiles. If only
 * a few iterations fit, the loops inside them do better as ops of their own. */
SL_SHARED long sl_strip_length(long total, long bytes) {
  enum { kCached = 512 << 10, kLargest = 8 << 20, kFull = 64, kFewest = 4 };
  bytes = sl_max(bytes, 1);
  const long most = sl_min(sl_max(kCached / bytes, kFull), kLargest / bytes);
  if (sl_is_eager()) return sl_min(most, total % 2 ? total : total / 3 + 1);
  if (sl_min(most, total) < kFewest) return 0;
  const long strips = (total - 1) / most + 1;
  return (total - 1) / strips + 1;
}

/* Gives the cores that take turns at the strips, and shortens these until their rows,
 * `stride` apart, stay in cache. Each core has slices of its own. */
SL_SHARED long sl_relay(long *strip, long total, long stride) {
  enum { kCached = 512 << 10, kStreamed = 2 << 20, kGrain = 16 };
  const long cores = sluice_relay_lanes();
  const long rows = kCached / sl_max(__builtin_labs(stride), 1) / kGrain * kGrain;
  if (sl_is_eager() && *strip >= cores) {
    *strip /= cores;
  } else if (rows == 0 || total / rows < kStreamed / kCached || rows * cores > *strip) {
    return 1;
  } else {
    *strip = rows;
  }
  return cores;
}

/* The bytes that `count` iterations from `first` reach. */
SL_INLINE sl_range sl_swept(sl_range bytes, long step, long first, long count) {
  const sl_range moves = sl_between(step * first, step * (first + count - 1));
  return bytes.lo > bytes.hi ? bytes : (sl_range){bytes.lo + moves.lo, bytes.hi + moves.hi};
}

SL_SHARED void sl_copy_back(long to, long from, long size) {
  sl_wait((sl_range){from, from + size - 1}, 0);
  sl_wait((sl_range){to, to + size - 1}, 1);
  __builtin_memcpy((char *)to, (char *)from, size);
}

/* Rows that are reached through tables of pointers. */

typedef struct {
  sluice_row *begin, *next, *end;
} sl_rows;

SL_INLINE sl_rows sl_open_rows(sl_guard *g, char *arena) {
  sluice_row *begin = (sluice_row *)arena;
  g->failed |= !arena;
  return (sl_rows){begin, begin, arena ? begin + SLUICE_MAX_ROWS : begin};
}

/* Appends a pointer's offset in its table to a row's key. */
SL_INLINE unsigned long sl_key(sl_guard *g, unsigned long key, long offset, int bits) {
  const unsigned long slot = (offset >> 3) + (1L << (bits - 1));
  if (slot >> bits || offset & 7) g->failed = 1;
  return key << bits | slot;
}

SL_INLINE sl_range sl_row_bytes(sl_guard *g, const char *row, sl_range offsets) {
  return row ? sl_sum(g, (sl_range){(long)row, (long)row}, offsets) : SL_NOTHING;
}

SL_INLINE void sl_add_row(sl_guard *g, sl_rows *rows, sl_range bytes, unsigned long key) {
  if (bytes.lo > bytes.hi) return;
  if (rows->next == rows->end) g->failed = 1;
  else *rows->next++ = (sluice_row){bytes.lo, bytes.hi, key};
}

SL_SHARED void sl_add_other(sl_guard *g, sl_rows *rows, sl_range bytes, unsigned long writes) {
  sl_add_row(g, rows, bytes, SLUICE_ROW_OTHER | writes);
}

/* Rows that are only read count as one if no heap block fits between them. */
SL_INLINE void sl_join_row(sl_guard *g, sl_rows *rows, sl_range *run, sl_range bytes) {
  if (bytes.lo > bytes.hi) return;
  if (bytes.lo >= run->lo && bytes.lo - 32 <= run->hi) {
    run->hi = sl_max(run->hi, bytes.hi);
  } else {
    sl_add_row(g, rows, *run, SLUICE_ROW_READ_ONLY);
    *run = bytes;
  }
}
