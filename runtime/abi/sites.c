#include "runtime/abi/sites.h"

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>

/* It does no floating-point arithmetic, whose flags the program could see. */

enum {
  /* In calls. */
  kSamples = 3,
  kFirstPeriod = 16,
  kLongestPeriod = 16384,
  /* In nanoseconds. A longer call has paid for its guard, unless that is risky,
   * and as written it might take fifty times as long. */
  kLongestDoubtful = 30000,
  kAbandonedAfter = 1000000000,
};

typedef struct {
  sluice_verdict* verdict;
  int is_risky;
  long work;
  long start;
} Trial;

static atomic_int trusts_sites;
/* An exception or a jump may leave it open. */
static __thread Trial open_trial;

static long Clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * 1000000000) + time.tv_nsec;
}

static void SetCallsLeft(sluice_verdict* verdict, long calls) {
  __atomic_store_n(&verdict->calls_left, calls, __ATOMIC_RELAXED);
}

static void Decide(sluice_verdict* verdict, int choice) {
  verdict->samples = 0;
  const int period = verdict->period == 0 ? kFirstPeriod : verdict->period * 8;
  verdict->period = period < kLongestPeriod ? period : kLongestPeriod;
  __atomic_store_n(&verdict->choice, choice, __ATOMIC_RELAXED);
  SetCallsLeft(verdict, verdict->period);
}

void sluice_trust_sites(void) { trusts_sites = 1; }

int sluice_next_choice(sluice_verdict* verdict) {
  if (verdict->period == 0) {
    Decide(verdict, SLUICE_AS_OP);
    return SLUICE_AS_OP;
  }
  return SLUICE_TIMED |
         (verdict->samples < kSamples ? SLUICE_AS_OP : SLUICE_AS_WRITTEN);
}

void sluice_learn(sluice_verdict* verdict, int is_risky, long work,
                  long nanoseconds) {
  const long rate = (long)(((__int128)nanoseconds << 20) / (work | 1));
  const int is_written = verdict->samples >= kSamples;
  /* Preemption and cold caches only ever add time. */
  long* const best = &verdict->best_rates[is_written];
  if (verdict->samples++ % kSamples == 0 || rate < *best) *best = rate;
  const long as_op = verdict->best_rates[0];
  const int is_long = ((__int128)as_op * work >> 20) > kLongestDoubtful;
  if (is_written ? *best / 2 > as_op
                 : verdict->samples == kSamples && is_long && !is_risky) {
    Decide(verdict, SLUICE_AS_OP);
  } else if (verdict->samples == 2 * kSamples) {
    /* The op wins a tie, since it may also overlap with others. */
    Decide(verdict,
           as_op - (as_op / 32) > *best ? SLUICE_AS_WRITTEN : SLUICE_AS_OP);
  }
}

static void CloseTrial(void) {
  __atomic_clear(&open_trial.verdict->is_taken, __ATOMIC_RELEASE);
  open_trial.verdict = NULL;
}

int sluice_choose(sluice_verdict* verdict, int is_risky, long work) {
  if (trusts_sites) {
    SetCallsLeft(verdict, LONG_MAX);
    return SLUICE_AS_OP;
  }
  const long now = Clock();
  if (open_trial.verdict != NULL && now - open_trial.start > kAbandonedAfter)
    CloseTrial();
  /* The loop around this one is on trial, or another thread has this one. */
  if (open_trial.verdict != NULL ||
      __atomic_test_and_set(&verdict->is_taken, __ATOMIC_ACQUIRE)) {
    SetCallsLeft(verdict, kFirstPeriod);
    return __atomic_load_n(&verdict->choice, __ATOMIC_RELAXED);
  }
  open_trial = (Trial){verdict, is_risky, work, now};
  const int choice = sluice_next_choice(verdict);
  if ((choice & SLUICE_TIMED) == 0) CloseTrial();
  return choice;
}

void sluice_end_trial(void) {
  sluice_settle();
  const Trial trial = open_trial;
  if (trial.verdict == NULL) return;
  sluice_learn(trial.verdict, trial.is_risky, trial.work,
               Clock() - trial.start);
  CloseTrial();
}
