/* The inline helpers that the analyzer splices into the user's file, so that
 * small loops and plain statements pay a test and no call. The runtime itself
 * uses none of them. The build appends this file to abi.h, whose rules it
 * keeps, and installs the two as <sluice/abi.h>. */
#ifndef SLUICE_RUNTIME_SPLICED_H_
#define SLUICE_RUNTIME_SPLICED_H_

#include "runtime/include/abi.h"

/* NOLINTBEGIN(modernize-*,google-runtime-int,readability-identifier-naming,cppcoreguidelines-*):
 * C */

#ifdef __cplusplus
extern "C" {
#endif

SLUICE_INLINE int sluice_is_abort_watched(void) {
  return __atomic_load_n(&sluice_process.abort_watchers, __ATOMIC_RELAXED) != 0;
}

SLUICE_INLINE int sluice_worthwhile(unsigned long sluice_work) {
  return (int)__builtin_expect(sluice_work >= sluice_thread.least_work, 0);
}

/* Where an op's bits differ from its loop's, only its size may choose between
 * them. If it is too small this drains the window. */
SLUICE_INLINE int sluice_always_worthwhile(unsigned long sluice_work) {
  if (sluice_work >= 512) return 1;
  if (sluice_pending()) sluice_drain();
  return 0;
}

/* An op's result that holds a floating-point number's bytes. */
SLUICE_INLINE float sluice_to_f32(long sluice_bytes) {
  float sluice_value;
  __builtin_memcpy(&sluice_value, &sluice_bytes, sizeof sluice_value);
  return sluice_value;
}

SLUICE_INLINE double sluice_to_f64(long sluice_bytes) {
  double sluice_value;
  __builtin_memcpy(&sluice_value, &sluice_bytes, sizeof sluice_value);
  return sluice_value;
}

SLUICE_INLINE long sluice_from_f32(float sluice_value) {
  long sluice_bytes = 0;
  __builtin_memcpy(&sluice_bytes, &sluice_value, sizeof sluice_value);
  return sluice_bytes;
}

SLUICE_INLINE long sluice_from_f64(double sluice_value) {
  long sluice_bytes;
  __builtin_memcpy(&sluice_bytes, &sluice_value, sizeof sluice_value);
  return sluice_bytes;
}

/* GCC keeps registers free for a call that is merely unlikely. */
#if __GNUC__ >= 9 || (defined(__clang_major__) && __clang_major__ >= 11)
#define SLUICE_NEARLY_ALWAYS(test) \
  __builtin_expect_with_probability(test, 1, 0.9999)
#else
#define SLUICE_NEARLY_ALWAYS(test) __builtin_expect(test, 1)
#endif

/* The iterations that such a reply lets the loop run without a visit. */
SLUICE_INLINE long sluice_rest_of(long sluice_reply) {
  return sluice_reply & SLUICE_MAY_REST
             ? sluice_reply / SLUICE_WAIT_UNIT * SLUICE_WAITS_PER_REST
             : 0;
}

/* Tells tasks the address of a function's static variable. */
SLUICE_INLINE int sluice_offer(void** sluice_entry, void* sluice_address) {
  if (!__atomic_load_n(sluice_entry, __ATOMIC_RELAXED))
    __atomic_store_n(sluice_entry, sluice_address, __ATOMIC_RELEASE);
  return 0;
}

/* A function that submits ops drains when it returns, unless its caller
 * announced the call. sluice_leave is the cleanup of sluice_enter's result. */
SLUICE_INLINE void sluice_announce(void) { sluice_thread.announced = 1; }

SLUICE_INLINE int sluice_enter(void) {
  int sluice_announced = sluice_thread.announced;
  sluice_thread.announced = 0;
  return sluice_announced;
}

SLUICE_INLINE void sluice_leave(const int* sluice_announced) {
  if (sluice_pending() && !*sluice_announced) sluice_drain();
}

/* Keeps a function from being inlined into one that recurses, all of whose
 * frames it would enlarge. Compilers inline none that may call alloca. */
#define SLUICE_KEEP_OWN_FRAME()                         \
  if (__builtin_expect(sluice_thread.announced < 0, 0)) \
  __asm__ __volatile__("" : : "r"(__builtin_alloca(sluice_thread.least_work)))

/* Lets a loop whose iterations submit nothing run most of them from a copy of
 * its body that has no tests in it. */
typedef struct sluice_probe {
  unsigned long submitted;
  int quiet_iterations;
  int until_next_look;
} sluice_probe;

/* A small op is submitted only to keep its place in the window. */
SLUICE_INLINE void sluice_count(long sluice_work) {
  sluice_thread.submitted += sluice_work >= 2048;
}

SLUICE_INLINE sluice_probe sluice_new_probe(void) {
  sluice_probe sluice_new = {0, 0, 0};
  sluice_new.submitted = sluice_thread.submitted;
  return sluice_new;
}

/* Whether the next iteration runs from the copy. The window is then empty.
 * After 16 quiet iterations, all but one in 64 do, until one submits an op. */
SLUICE_INLINE int sluice_is_quiet(sluice_probe* sluice_loop) {
  if (__builtin_expect(sluice_loop->until_next_look > 0, 1)) {
    return --sluice_loop->until_next_look > 0;
  }
  if (sluice_loop->submitted != sluice_thread.submitted ||
      sluice_thread.least_work == 0 || sluice_pending()) {
    return 0;
  }
  if (sluice_loop->quiet_iterations < 16) {
    ++sluice_loop->quiet_iterations;
    return 0;
  }
  sluice_loop->until_next_look = 63;
  return 1;
}

/* The end of a local object's life is a write to it. sluice_release is the
 * cleanup of a sluice_local that is declared just after the object. */
typedef struct sluice_local {
  unsigned long begin;
  unsigned long size;
} sluice_local;

SLUICE_INLINE void sluice_release(const sluice_local* sluice_object) {
  if (sluice_pending()) {
    sluice_wait(sluice_object->begin,
                sluice_object->begin + sluice_object->size, 1);
  }
}

/* The operators of one C++ statement, as in `a * s + b`. Each has a marker,
 * which it sets to say that it waits for the bytes that it touches, or also
 * that its ops write only its result. All calls to it must reach one copy. */
#define SLUICE_WAITS 1
#define SLUICE_HANDS_OVER 2
#ifdef __clang__
#define SLUICE_ONE_COPY __attribute__((__noinline__))
#else
#define SLUICE_ONE_COPY __attribute__((__noinline__, __noclone__))
#endif

SLUICE_INLINE int sluice_is_marked(const char* sluice_marker, int sluice_mark) {
  return __atomic_load_n(sluice_marker, __ATOMIC_RELAXED) >= sluice_mark;
}

SLUICE_INLINE void sluice_announce_operands(int sluice_count) {
  sluice_settle();
  sluice_thread.operands = sluice_count;
}

/* It takes the count, so that an exception leaves none behind. */
SLUICE_INLINE int sluice_enter_operator(char* sluice_marker, char sluice_mark) {
  int sluice_operands = sluice_thread.operands > 0 ? sluice_thread.operands : 0;
  sluice_thread.operands = -sluice_operands;
  if (!sluice_is_marked(sluice_marker, sluice_mark))
    __atomic_store_n(sluice_marker, sluice_mark, __ATOMIC_RELAXED);
  return sluice_operands;
}

/* Precedes the return of `result`. Gives whether ops are left pending. */
SLUICE_INLINE int sluice_hand_over(int sluice_operands,
                                   const char* sluice_result,
                                   unsigned long sluice_size) {
  if (sluice_operands > 0) sluice_thread.operands = sluice_operands - 1;
  if (!sluice_pending()) return 0;
  if (sluice_operands == 0 || !sluice_is_fusing()) return sluice_drain(), 0;
  sluice_wait((unsigned long)sluice_result,
              (unsigned long)sluice_result + sluice_size, 1);
  return 1;
}

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,google-runtime-int,readability-identifier-naming,cppcoreguidelines-*)
 */

#endif /* SLUICE_RUNTIME_SPLICED_H_ */
