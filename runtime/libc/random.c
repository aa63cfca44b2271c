/* Stands in for rand and its kin, with the same numbers. glibc takes a lock for
 * each, which costs several times what drawing it does. Here the first thread
 * to call takes none, until a second one has called too. */
#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/stand_in.h"

#if !SLUICE_IS_SANITIZED

static struct random_data generator;
/* glibc's default is 128 bytes of state, with the seed 1. */
static int32_t first_state[32];

static pthread_mutex_t generator_lock = PTHREAD_MUTEX_INITIALIZER;
/* Without a barrier on the owner's behalf there can be no owner. */
static int may_have_owner;
static atomic_int is_shared;
static atomic_int is_owner_drawing;
static __thread int is_owner;

/* This is slow once there are threads. */
__attribute__((constructor)) static void RegisterBarrier(void) {
  const int kept = errno;
  may_have_owner =
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0,
              0) == 0;
  errno = kept;
}

static void LockGenerator(void) {
  pthread_mutex_lock(&generator_lock);
  if (generator.state == NULL) {
    initstate_r(1, (char*)first_state, sizeof first_state, &generator);
    is_owner = may_have_owner;
    is_shared = !is_owner;
  }
  if (is_owner || is_shared) return;
  is_shared = 1;
  /* The owner now either sees that, or is seen to be drawing. */
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
  while (is_owner_drawing) sched_yield();
}

__attribute__((noinline)) static int32_t DrawLocked(void) {
  int32_t number = 0;
  LockGenerator();
  random_r(&generator, &number);
  pthread_mutex_unlock(&generator_lock);
  return number;
}

static inline int32_t Draw(void) {
  if (!is_owner) return DrawLocked();
  int32_t number = -1;
  atomic_store_explicit(&is_owner_drawing, 1, memory_order_relaxed);
  atomic_signal_fence(memory_order_seq_cst);
  if (!atomic_load_explicit(&is_shared, memory_order_relaxed))
    random_r(&generator, &number);
  atomic_store_explicit(&is_owner_drawing, 0, memory_order_release);
  return number >= 0 ? number : DrawLocked();
}

static int DrawInt(void) { return Draw(); }

static long DrawLong(void) { return Draw(); }

static void Seed(unsigned seed) {
  LockGenerator();
  srandom_r(seed, &generator);
  pthread_mutex_unlock(&generator_lock);
}

/* A state's first word describes it, and the generator points past that. */
static char* StartState(unsigned seed, char* state, size_t size) {
  LockGenerator();
  char* const old = (char*)(generator.state - 1);
  const int status = initstate_r(seed, state, size, &generator);
  pthread_mutex_unlock(&generator_lock);
  return status == 0 ? old : NULL;
}

static char* ResumeState(char* state) {
  LockGenerator();
  char* const old = (char*)(generator.state - 1);
  const int status = setstate_r(state, &generator);
  pthread_mutex_unlock(&generator_lock);
  return status == 0 ? old : NULL;
}

SLUICE_STAND_IN(rand, DrawInt);
SLUICE_STAND_IN(random, DrawLong);
SLUICE_STAND_IN(srand, Seed);
SLUICE_STAND_IN(srandom, Seed);
SLUICE_STAND_IN(initstate, StartState);
SLUICE_STAND_IN(setstate, ResumeState);

#endif
