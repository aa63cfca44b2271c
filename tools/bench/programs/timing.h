/* Times a program's calls one by one, which leaves out its start. */
#ifndef TIMING_H_
#define TIMING_H_

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_CALLS = 100000 };
static double call_seconds[MOST_CALLS];
static int calls_timed;

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static inline void start_call(void) { call_seconds[calls_timed] = -now(); }

static inline void end_call(void) {
  call_seconds[calls_timed] += now();
  if (calls_timed < MOST_CALLS - 1) calls_timed++;
}

static inline int by_seconds(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) -
         (*(const double*)a < *(const double*)b);
}

static inline double median_call(void) {
  qsort(call_seconds, calls_timed, sizeof(double), by_seconds);
  return call_seconds[calls_timed / 2];
}

/* On standard error, so that the builds' outputs can be compared. */
static inline void print_median_call(void) {
  fprintf(stderr, "%.9f\n", median_call());
}

#endif
