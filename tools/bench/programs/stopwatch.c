/* Linked to a program, it prints on standard error the seconds from just before
 * main to just after. That leaves out the start and end of MPI. */
#include <stdio.h>
#include <time.h>

static double started;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((constructor)) static void start(void) { started = now(); }

__attribute__((destructor)) static void stop(void) {
  fprintf(stderr, "%f\n", now() - started);
}
