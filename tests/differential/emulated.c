/* Only the serial runtime is built for an emulated machine, and it leaves small
 * loops alone. The linker puts these ahead of it. Under stress they run every
 * op, in two boxes and backwards, and write as much of the statistics as the
 * differential test reads. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/include/abi.h"

/* NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): the
 * linker's names */
void __real_sluice_submit_with(sluice_op* op, const sluice_call* call,
                               const sluice_extras* extras);

enum { kMostOps = 4096 };
static const sluice_op* ops[kMostOps];
static int op_count;
static int stress;
static const sluice_op* current;

static void RunInBoxes(const void* args, const long* lo, const long* hi) {
  const int d = stress % current->dims;
  long middle[2][SLUICE_MAX_DIMS];
  for (int i = 0; i < SLUICE_MAX_DIMS; ++i) {
    middle[0][i] = i == d ? hi[i] / 3 : lo[i];
    middle[1][i] = i == d ? hi[i] / 3 : hi[i];
  }
  current->kernel(args, middle[0], hi);
  if (middle[1][d] > 0) current->kernel(args, lo, middle[1]);
}

void __wrap_sluice_submit_with(sluice_op* op, const sluice_call* call,
                               const sluice_extras* extras) {
  if (op->state == NULL && op_count < kMostOps) {
    ops[op_count++] = op;
    op->state = op;
  }
  sluice_op cut = *op;
  current = op;
  if (stress != 0 && op->dims > 0) cut.kernel = RunInBoxes;
  __real_sluice_submit_with(&cut, call, extras);
  sluice_thread.least_work = 0;
}

int __wrap_sluice_is_stressed(void) { return stress != 0; }

void __wrap_sluice_decline(sluice_op* op, int guard_failed) {
  (void)op, (void)guard_failed;
}

void __wrap_sluice_fail_guard(sluice_op* op, const char* test, long first,
                              long second) {
  (void)op, (void)test, (void)first, (void)second;
}
/* NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier) */

__attribute__((constructor)) static void ReadStress(void) {
  const char* const seed = getenv("SLUICE_STRESS");
  stress = seed == NULL ? 0 : (int)strtol(seed, NULL, 10);
}

__attribute__((destructor)) static void WriteStatistics(void) {
  const char* const path = getenv("SLUICE_STATS");
  FILE* const file = path == NULL ? NULL : fopen(path, "w");
  if (file == NULL) return;
  fputs("{\"by_op\": [", file);
  for (int i = 0; i < op_count; ++i)
    fprintf(file, "%s{\"tasks\": 1, \"file\": \"%s\"}", i > 0 ? ", " : "",
            ops[i]->file);
  fputs("]}", file);
  fclose(file);
}
