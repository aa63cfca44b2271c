// An iteration calls exit, and a handler then looks at memory and at the
// generator, which later iterations must not have changed.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 400 };
static int draws[N];

static void report(void) {
  long sum = 0;
  for (int i = 0; i < N; i++) sum = sum % 1000003 * 31 + draws[i];
  printf("%ld, then %d\n", sum, rand());
}

int main(void) {
  atexit(report);
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    draws[i] = 1e6 * log(1.0 + rand());
    if (i % 50 == 0) fprintf(stderr, "at %d\n", i);
    if (i == 321) exit(3);
  }
  return 0;
}
