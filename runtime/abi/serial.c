/* The ABI for static links: every kernel runs in place, so the window is always
 * empty. It needs only the C library and reads no options. */
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/memory_access.h"
#include "runtime/base/stand_in.h"
#include "runtime/include/abi.h"
#include "runtime/libc/aliases.h"
#include "runtime/libc/signals.h"

/* Most of the ABI has nothing to do here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { kLeastWork = 4096 };

__thread sluice_thread_state sluice_thread;
sluice_process_state sluice_process = {.may_alias = 1};

/* More than one when a signal handler's kernel has interrupted another. */
static __thread volatile int running_kernels;

typedef struct {
  const sluice_op* op;
  const sluice_call* call;
} Submission;

static void RunWhole(void* submission) {
  const sluice_op* const op = ((Submission*)submission)->op;
  const sluice_call* const call = ((Submission*)submission)->call;
  const long lo[SLUICE_MAX_DIMS] = {0};
  long hi[SLUICE_MAX_DIMS];
  for (int d = 0; d < SLUICE_MAX_DIMS; ++d) {
    hi[d] = d < op->dims ? call->extent[d] : 1;
  }
  sluice_thread.least_work = kLeastWork;
  ++running_kernels;
  op->kernel(call->args, lo, hi);
  --running_kernels;
}

void sluice_submit(sluice_op* op, const sluice_call* call) {
  sluice_run_inside(RunWhole, &(Submission){op, call});
}

void sluice_submit_with(sluice_op* op, const sluice_call* call,
                        const sluice_extras* extras) {
  sluice_submit(op, call);
}

int sluice_sparse_rests(sluice_sparse* loop) { return 1; }

int sluice_run_sparse(sluice_op* op, sluice_sparse* loop,
                      const sluice_call* call,
                      const sluice_sparse_call* sparse) {
  return 0;
}

int sluice_relay_lanes(void) { return 1; }

void sluice_decline(sluice_op* op, int guard_failed) {
  sluice_thread.least_work = kLeastWork;
}

void sluice_fail_guard(sluice_op* op, const char* test, long first,
                       long second) {
  sluice_decline(op, 1);
}

void sluice_wait(unsigned long begin, unsigned long end, int writes) {}

void sluice_drain(void) {}

int sluice_may_overlap(int uses, const void* object) { return 0; }

int sluice_is_fusing(void) { return 0; }

long sluice_block_size(const void* block) { return 0; }

int sluice_peek(void* to, unsigned long from, unsigned long size) {
  return sluice_copy_if_mapped(to, from, size);
}

void* sluice_scratch(unsigned long size) {
  if (size > SLUICE_MAX_SCRATCH || running_kernels > 1) return NULL;
  return sluice_thread_buffer();
}

void* sluice_find_panel(void* scratch, unsigned long size, const long* key,
                        int key_length) {
  return scratch;
}

void* sluice_claim_arena(void) { return sluice_thread_arena(); }

int sluice_is_stressed(void) { return 0; }

int sluice_vector_bytes(void) { return sluice_widest_vector(); }

/* A static program keeps no list of the functions that it calls. */
int sluice_reads_errno(void) { return 1; }

/* Nor can it tell which libm it has. */
sluice_function sluice_find_routine(sluice_math* math) {
  __atomic_store_n(&math->has_none, 1, __ATOMIC_RELAXED);
  return NULL;
}

int sluice_is_cxx_library(const void* function) { return 0; }

#if !SLUICE_IS_SANITIZED
/* NOLINTBEGIN(performance-no-int-to-ptr,readability-identifier-naming): these
 * stand in for glibc's */

static void* MapPages(void* at, size_t size, int protection, int flags,
                      int file, off_t offset) {
  const long start =
      syscall(SYS_mmap, at, size, protection, flags, file, offset);
  if (start != -1) sluice_note_mmap(protection, flags, file);
  return (void*)start;
}

static int UnmapPages(void* start, size_t size) {
  const long result = syscall(SYS_munmap, start, size);
  sluice_note_munmap();
  return (int)result;
}

static void* MovePages(void* old, size_t old_size, size_t size, int flags,
                       ...) {
  void* to = NULL;
  if ((flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0) {
    va_list rest;
    va_start(rest, flags);
    to = va_arg(rest, void*);
    va_end(rest);
  }
  const long start = syscall(SYS_mremap, old, old_size, size, flags, to);
  sluice_note_mremap();
  return (void*)start;
}

SLUICE_STAND_IN(mmap, MapPages);
SLUICE_STAND_IN(mmap64, MapPages);
SLUICE_STAND_IN(munmap, UnmapPages);
SLUICE_STAND_IN(mremap, MovePages);

/* NOLINTEND(performance-no-int-to-ptr,readability-identifier-naming) */
#endif
