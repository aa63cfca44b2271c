/* The interface between generated code and the runtime.
 *
 * This header is compiled as part of users' programs, in any C dialect that GCC
 * or Clang accepts, so it includes nothing and declares only names that start
 * with sluice_ or SLUICE_. It assumes that long is as wide as a pointer.
 *
 * Each of the program's threads has a window: the ops that it has submitted and
 * that have not finished. Every function here acts on the caller's window. */
#ifndef SLUICE_RUNTIME_ABI_H_
#define SLUICE_RUNTIME_ABI_H_

/* NOLINTBEGIN(modernize-*,google-runtime-int,readability-identifier-naming,cppcoreguidelines-*,performance-enum-size):
 * C */

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_ABI_VERSION 1
#define SLUICE_MAX_DIMS 3
#define SLUICE_MAX_VARIANTS 2
#define SLUICE_MAX_SCRATCH (4UL << 20)
#define SLUICE_ARENA_BYTES (32UL << 20)
/* A kernel's stack has room for local arrays of this many bytes. */
#define SLUICE_MAX_LOCALS (32UL << 20)

#define SLUICE_API extern __attribute__((__visibility__("default")))
#define SLUICE_INLINE \
  static __inline__ __attribute__((__always_inline__, __unused__))

/* Runs the iterations lo[d] <= i < hi[d] of each of an op's split dimensions.
 * Boxes that do not overlap may run at once and in any order. */
typedef void (*sluice_kernel)(const void* args, const long* lo, const long* hi);

/* An op in the program's text. It has static storage, and is shared by all of
 * the program's threads. */
typedef struct sluice_op {
  int abi_version;
  int line;
  const char* file;
  const char* function;
  sluice_kernel kernel;
  /* The number of split dimensions, the one best to split first. An op with
   * none is a single task. */
  int dims;
  /* The kernel is fastest when a box starts at a multiple of this. Any box
   * gives the same bits. */
  long grain[SLUICE_MAX_DIMS];
  /* Null at first. The runtime keeps what it learns about the op here. */
  void* state;
} sluice_op;

/* One part of a footprint. The iteration at index i of the split space touches
 * at most the bytes [begin, end) moved by the sum of step[d] * i[d], where a
 * step may be negative or zero. Two iterations' spans may overlap, as a
 * matrix's columns do: spans order different ops, never one op's tasks. */
typedef struct sluice_span {
  unsigned long begin;
  unsigned long end;
  long step[SLUICE_MAX_DIMS];
  int writes;
} sluice_span;

/* One execution of an op. The runtime copies what it keeps. */
typedef struct sluice_call {
  /* The kernel's argument, which needs at most 16-byte alignment. */
  const void* args;
  unsigned long args_size;
  /* At least 1 in each of the op's split dimensions. */
  long extent[SLUICE_MAX_DIMS];
  /* An estimate of the scalar operations in the whole call. */
  double work;
  const sluice_span* spans;
  int span_count;
} sluice_call;

/* A member of a kernel's argument. */
typedef struct sluice_parameter {
  unsigned short offset;
  unsigned char size;
  /* What a pointer must be a multiple of. It is 0 for a number. */
  unsigned char alignment;
} sluice_parameter;

#define SLUICE_NEEDS_DOUBLES 1U
/* Of floats, correctly rounded, and square roots likewise. */
#define SLUICE_NEEDS_DIVISION 2U
/* To EDOM, if the kernel sets its status. */
#define SLUICE_SETS_ERRNO 4U
/* Its bits may not be those of the op's own kernel. */
#define SLUICE_DIFFERS 8U
/* It makes no promise about floating-point flags. */
#define SLUICE_IS_INEXACT 16U
#define SLUICE_IS_TILED 32U

/* An op's kernel for OpenCL and CUDA. It has static storage. */
typedef struct sluice_device_code {
  /* In the words of the runtime's prelude. */
  const char* source;
  unsigned traits;
  /* Of its narrowest store, which is aligned to this. */
  int store_size;
  /* The split dimension for each axis of the grid. */
  int axes[SLUICE_MAX_DIMS];
  int parameter_count;
  const sluice_parameter* parameters;
  /* For each of a call's spans, the pointer that it is reached through. */
  const unsigned char* span_parameters;
} sluice_device_code;

/* Narrows a span that an inner loop strides through. The first iteration
 * touches only those of its bytes that are in [begin, end) moved by a multiple
 * of `period`. A period of 0 says nothing. */
typedef struct sluice_comb {
  unsigned long begin;
  unsigned long end;
  long period;
} sluice_comb;

/* What a call may bring besides. Any member but `size` may be zero. */
typedef struct sluice_extras {
  /* Its own, so that later versions can add members. */
  unsigned long size;
  /* Kernels that give the same bits as the op's, and may be faster for some
   * sizes. The likelier comes first. Every call of an op names the same. */
  sluice_kernel variants[SLUICE_MAX_VARIANTS];
  /* From 1 to sluice_relay_lanes(): the call runs whole, on the core that
   * other calls with this number run on. */
  long lane;
  const sluice_device_code* device_code;
  /* Set if the op's own kernels can run in another process, on copies of its
   * spans. Its source may be null, and SLUICE_SETS_ERRNO is to any value. */
  const sluice_device_code* layout;
  /* One for each of the call's spans. */
  const sluice_comb* combs;
  /* A bit for each of the call's first 64 spans. Those that are set cover all
   * memory that the kernel reads to fill the panels of sluice_find_panel. */
  unsigned long packed_spans;
} sluice_extras;

/* A sparse loop's iterations conflict only where they have a cell in common.
 * Its op has one dimension, the places in a list of iterations that have none,
 * and its argument starts with that list. */
typedef struct sluice_list {
  /* The iteration at each place, and valid ones at 96 more. */
  const unsigned* order;
  /* For each place, what its iteration adds to the loop's accumulators. */
  void* terms;
  /* The generators' state at the start of each iteration from `first`. Unless
   * `after` is null, the kernel leaves their last state there. */
  const void* seeds;
  long first;
  void* after;
} sluice_list;

/* A sparse loop of fewer iterations runs as written. So does one with fewer
 * operations in each, which is about what inspecting an iteration costs. */
#define SLUICE_LEAST_SPARSE 1024
#define SLUICE_LEAST_SPARSE_WORK 96

#define SLUICE_END_OF_CELLS 0xffffffffU

/* It has static storage. */
typedef struct sluice_sparse {
  /* For each iteration from `first`, writes its cells and SLUICE_END_OF_CELLS.
   * `size` says how much room there is, and then how much was used. Returns the
   * iteration at which it stopped: `last`, or the first that did not fit.
   * `seeds` has the generators' state, and takes that after each iteration. */
  long (*inspect)(const void* args, long first, long last, unsigned* cells,
                  long* size, void* seeds);
  /* Adds terms to the accumulators. The list's `order` has their places, or is
   * null if they are in order. Null if there are none. */
  sluice_kernel finish;
  unsigned long term_size;
  unsigned long seed_size;
  /* Whether the kernel runs its list in order, so that it may share cells. */
  int is_in_order;
  /* Whether it has copies that are merged, which changes its results. */
  int is_stale;
  /* Null at first. */
  void* state;
} sluice_sparse;

/* What becomes of each task's changes to its copy. A scratch buffer's are
 * dropped. */
#define SLUICE_DROP 0
#define SLUICE_SUM_INTEGERS 1
#define SLUICE_SUM_FLOATS 2
#define SLUICE_AVERAGE_FLOATS 3

/* Memory that every iteration writes, and of which each task has a copy. */
typedef struct sluice_copy {
  /* The offset, in the argument, of the one pointer that leads to it. */
  unsigned long pointer;
  unsigned long begin;
  unsigned long size;
  int merge;
  int element_size;
  const char* name;
} sluice_copy;

/* The bytes that one access reaches through a cell from `first` to `last`:
 * `size` of them from `begin`, moved by `unit` for each cell past `origin`.
 * Iteration i counts as the cell that is i past all others. */
typedef struct sluice_reach {
  unsigned long base;
  unsigned long begin;
  unsigned long size;
  long unit;
  long origin;
  long first;
  long last;
  int writes;
} sluice_reach;

typedef struct sluice_sparse_call {
  /* All cells are below this. */
  long cells;
  /* The generators' state, before the loop and then after it. */
  void* seeds;
  const sluice_copy* copies;
  int copy_count;
  /* The next five are set if the kernel can run in another process: all that it
   * touches but its copies, and the offsets of its argument's pointers. */
  const sluice_reach* reaches;
  int reach_count;
  const unsigned* pointers;
  int pointer_count;
  int store_size;
  /* The original loop may then give other bits than the kernel, so only the
   * data may choose between them. */
  int is_inexact;
} sluice_sparse_call;

/* How a call of a site runs. A timed one ends with sluice_end_trial. */
#define SLUICE_AS_OP 0
#define SLUICE_AS_WRITTEN 1
#define SLUICE_TIMED 2

/* What has been learned of one site's calls of about one size. It has static
 * storage and starts as zeros. */
typedef struct sluice_verdict {
  /* While it is positive, a call counts it down and takes `choice`. Any thread
   * may, so both are read and written atomically. */
  long calls_left;
  int choice;
  /* The rest is the runtime's. */
  unsigned char is_taken;
  unsigned char samples;
  unsigned short period;
  long best_rates[2];
} sluice_verdict;

/* A loop whose iterations may run ahead as tasks, each of which takes effect
 * only if it has read what the serial program would. The link defines it. */
typedef struct sluice_loop {
  /* sluice_speculate, which the loop's own file then need not refer to. */
  long (*visit)(struct sluice_loop* loop, long* cells, int is_first, long rest);
  /* Tests the condition and runs one iteration, within a task. Gives 1 if that
   * has ended the loop. It never writes through `same_cells`. */
  int (*step)(long* cells, const long* same_cells);
  /* Only the names and the line are set. */
  sluice_op op;
  /* Each cell has a variable's value or its address. For each that may count
   * the iterations, this has its size, and otherwise 0. */
  const unsigned char* counter_sizes;
  int cell_count;
  /* Of all the program's loops together. */
  int access_count;
  /* The forms of new and delete that tasks stand in for, and then null. */
  const void* const* allocators;
  /* Null at first. */
  void* state;
} sluice_loop;

#define SLUICE_MAX_CELLS 128
/* A reply of sluice_speculate's is a wait times SLUICE_WAIT_UNIT, and flags. */
#define SLUICE_WAIT_UNIT 4
#define SLUICE_HAS_ENDED 1
/* Later runs of the loop need not count down or visit, until they have had
 * SLUICE_WAITS_PER_REST times as many iterations as the wait. */
#define SLUICE_MAY_REST 2
#define SLUICE_WAITS_PER_REST 32
/* It ends the visits. */
#define SLUICE_NEVER ((1L << 56) | SLUICE_MAY_REST)

typedef void (*sluice_function)(void);

/* A math function as one object's kernels call it. It has static storage. */
typedef struct sluice_math {
  /* libm's, or for a half of sincos that half's with "paired_" before it. */
  const char* name;
  int vector_bytes;
  /* Whether the bits need not be those of `function`. */
  int is_inexact;
  /* What the loader has bound libm's name to. */
  sluice_function function;
  /* Calls that for one lane. It takes two numbers, and may ignore the second.
   */
  sluice_function lane;
  /* Null at first. */
  const void* state;
  /* Set, atomically, once there can be no routine. */
  int has_none;
} sluice_math;

/* What generated code tests inline, so that small loops cost no call. */
typedef struct sluice_thread_state {
  /* A loop with less work than this runs as written. It is zero until the
   * thread first calls sluice_submit or sluice_decline, while `pending` is set,
   * and under stress. */
  unsigned long least_work;
  /* Set whenever the window may hold an op. */
  int pending;
  /* Set by a caller that can take over the ops that its callee leaves running.
   * Only the inline functions of spliced.h use it. */
  int announced;
  /* Counts the sizeable loops that became ops, for sluice_probe. */
  unsigned long submitted;
  /* The depth of sluice_hold_signals, and whether a signal waits for its end.
   */
  volatile int holds;
  volatile int deferred;
  /* How many more of this statement's C++ operators may leave ops pending. It
   * is negative while one of those runs. */
  int operands;
} sluice_thread_state;

SLUICE_API __thread sluice_thread_state sluice_thread
    __attribute__((__tls_model__("initial-exec")));

/* What generated code tests inline about the process. Other threads change it,
 * so only inline functions read it. */
typedef struct sluice_process_state {
  /* A bit for each asynchronous signal that has a handler. */
  unsigned long handled_signals;
  /* Not zero if memory can be seen after an abort: SIGABRT has a handler, or a
   * file has been mapped shared and writable. */
  unsigned long abort_watchers;
  /* Zero if no page is mapped at two addresses. */
  int may_alias;
  /* Set if the last answer of sluice_reads_errno was no. */
  int errno_is_unread;
} sluice_process_state;

SLUICE_API sluice_process_state sluice_process;

/* Runs the call, now or later, after every op in the window whose spans
 * conflict with its own. It cannot fail. */
SLUICE_API void sluice_submit(sluice_op* op, const sluice_call* call);
SLUICE_API void sluice_submit_with(sluice_op* op, const sluice_call* call,
                                   const sluice_extras* extras);

/* Whether a sparse loop should run as written, without a look at its indices.
 */
SLUICE_API int sluice_sparse_rests(sluice_sparse* loop);

/* Drains, and runs all extent[0] iterations. The
 * call's spans are not used. Returns 0 if it ran none, and the loop must run as
 * written. */
SLUICE_API int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                                 const sluice_call* call,
                                 const sluice_sparse_call* sparse);

/* How many cores should take turns at the strips of a loop whose last part runs
 * in order. It is 1 if there are so many that splitting each op is better. */
SLUICE_API int sluice_relay_lanes(void);

/* Says that the op will run as written, because its guard failed or because it
 * has too little work. Drains the window. */
SLUICE_API void sluice_decline(sluice_op* op, int guard_failed);
/* The same, for a guard that can say why it failed. In `test`, "{0}" and "{1}"
 * stand for the two values. */
SLUICE_API void sluice_fail_guard(sluice_op* op, const char* test, long first,
                                  long second);

/* Chooses for a call that finds no calls left, and the window empty. A site is
 * risky if its op may lose even when it is long. */
SLUICE_API int sluice_choose(sluice_verdict* verdict, int is_risky, long work);
/* Drains. */
SLUICE_API void sluice_end_trial(void);

/* Precedes the test of a loop's condition, and may run some of its iterations.
 * `is_first` is set in the first call of each run of the loop, and `rest` is
 * what is left of the last reply's. The reply's wait is the number of tests to
 * make before the next call. */
SLUICE_API long sluice_speculate(sluice_loop* loop, long* cells, int is_first,
                                 long rest);

/* Returns once the caller may read, or write, the bytes [begin, end). */
SLUICE_API void sluice_wait(unsigned long begin, unsigned long end, int writes);

/* Returns once the window is empty, with errno and the floating-point flags as
 * the serial program would have left them. Between a submission and the next
 * drain the program may set both, but it reads neither, and it does not change
 * the floating-point modes. */
SLUICE_API void sluice_drain(void);

/* What a library call uses, beside the bytes that its arguments name. */
#define SLUICE_USES_NOTHING 0
#define SLUICE_USES_HEAP 1
#define SLUICE_USES_STDOUT 2
/* `object` is a FILE, or a std::ostream. */
#define SLUICE_USES_FILE 3
#define SLUICE_USES_STREAM 4

/* Whether such a call may run while ops are pending: it runs none of the
 * program's code, and tells nobody who can see the program's memory to look. */
SLUICE_API int sluice_may_overlap(int uses, const void* object);

/* Whether a call is being held back, so that the next may fuse with it. */
SLUICE_API int sluice_is_fusing(void);

/* At least the size of a block from malloc, where SLUICE_USES_HEAP is allowed.
 * `block` may be anything. */
SLUICE_API long sluice_block_size(const void* block);

/* Copies `size` bytes that may not be mapped. Returns 0 if it could not. */
SLUICE_API int sluice_peek(void* to, unsigned long from, unsigned long size);

/* A buffer of the calling thread, aligned to 64 bytes, that lasts until the
 * kernel returns or calls this again. Null if `size` is more than
 * SLUICE_MAX_SCRATCH or memory is short. */
SLUICE_API void* sluice_scratch(unsigned long size);

#define SLUICE_IS_FULL 1
/* A place for `size` bytes that depend only on the key and on the memory in the
 * call's packed spans: `scratch`, or one that outlasts the call. SLUICE_IS_FULL
 * is added to the address if an earlier task has filled it. Otherwise the
 * kernel must, before it asks again or returns. */
SLUICE_API void* sluice_find_panel(void* scratch, unsigned long size,
                                   const long* key, int key_length);

/* The widest vectors that this x86-64 machine has, in bytes: 64 with AVX-512,
 * 32 with AVX2 and FMA, and otherwise 16. Under stress the seed may lower it.
 */
SLUICE_API int sluice_vector_bytes(void);
/* The same whatever the stress, for kernels whose bits depend on it. */
SLUICE_API int sluice_widest_vector(void);

/* Whether SLUICE_STRESS is set. No op should then decline for its size. */
SLUICE_API int sluice_is_stressed(void);

/* SLUICE_ARENA_BYTES of the calling thread, aligned to a page, in which its ops
 * pass values to each other. They name it in their spans like any memory, so it
 * may be released while they are pending. Null if memory is short or a signal
 * handler has interrupted its user. */
SLUICE_API void* sluice_claim_arena(void);
SLUICE_API void sluice_release_arena(void);

/* The bytes from first to last of one row that a table of pointers leads to.
 * Rows with the same key may overlap. Keys from 1 << 52 are the caller's. */
typedef struct sluice_row {
  long first;
  long last;
  unsigned long key;
} sluice_row;

#define SLUICE_ROW_READ_ONLY 0UL
/* Memory that is no row, and that the spans below leave out. */
#define SLUICE_ROW_OTHER 1UL
/* Added to a key. */
#define SLUICE_ROW_WRITES (1UL << 63)
#define SLUICE_MAX_ROWS (SLUICE_ARENA_BYTES / sizeof(sluice_row) / 2)

/* Whether two rows with different keys overlap, and one of them writes. If not,
 * the spans cover all rows and the written ones. `rows` has room for twice
 * `count`, all of which this may change. */
SLUICE_API int sluice_rows_clash(sluice_row* rows, unsigned long count,
                                 sluice_span* reads, sluice_span* writes);

/* All values from lo to hi. */
typedef struct sluice_range {
  long lo, hi;
} sluice_range;

/* Whether a write to one of the first `written` ranges of bytes may show in any
 * of all `count`, through another mapping of the same pages. */
SLUICE_API int sluice_aliases_clash(const sluice_range* ranges, int written,
                                    int count);

/* Runs a kernel whose iterations the serial program may never reach. Returns 0
 * if it stopped at a fault. */
SLUICE_API int sluice_try_kernel(sluice_kernel kernel, const void* args,
                                 const long* lo, const long* hi);

/* Whether some code in the process may look at errno. */
SLUICE_API int sluice_reads_errno(void);
/* The thread's errno, for kernels, which would otherwise count as such code. */
SLUICE_API int* sluice_errno(void);

/* A routine that takes two vectors and `lane`, and has the result and effects
 * of calling that for each lane. It serves until the kernel returns. Null if
 * there is none for this libm, or none yet in the thread's floating-point
 * state. */
SLUICE_API sluice_function sluice_find_routine(sluice_math* math);

/* Whether the function is known to be the C++ library's, or a sanitizer's. */
SLUICE_API int sluice_is_cxx_library(const void* function);

/* Drains, and runs the handler of the deferred signal. It may not return. */
SLUICE_API void sluice_deliver_signal(void);

/* A signal's handler runs with an empty window, and never within a kernel.
 * Between these two it does not run at all, which keeps it from seeing the
 * state between ops that only together stand for a loop. They nest. */
SLUICE_INLINE void sluice_hold_signals(void) {
  sluice_thread.holds = sluice_thread.holds + 1;
  __asm__ __volatile__("" : : : "memory");
}

SLUICE_INLINE void sluice_release_signals(void) {
  __asm__ __volatile__("" : : : "memory");
  sluice_thread.holds = sluice_thread.holds - 1;
  if (__builtin_expect(sluice_thread.deferred, 0) && sluice_thread.holds == 0) {
    sluice_deliver_signal();
  }
}

SLUICE_INLINE int sluice_has_handlers(void) {
  return __atomic_load_n(&sluice_process.handled_signals, __ATOMIC_RELAXED) !=
         0;
}

SLUICE_INLINE int sluice_may_alias(void) {
  return (int)__builtin_expect(
      __atomic_load_n(&sluice_process.may_alias, __ATOMIC_RELAXED), 0);
}

SLUICE_INLINE int sluice_errno_is_unread(void) {
  return __atomic_load_n(&sluice_process.errno_is_unread, __ATOMIC_RELAXED);
}

SLUICE_INLINE int sluice_pending(void) {
  return (int)__builtin_expect(sluice_thread.pending, 0);
}

/* Precedes code whose effects are unknown. */
SLUICE_INLINE void sluice_settle(void) {
  if (sluice_pending()) sluice_drain();
}

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,google-runtime-int,readability-identifier-naming,cppcoreguidelines-*,performance-enum-size)
 */

#endif /* SLUICE_RUNTIME_ABI_H_ */
