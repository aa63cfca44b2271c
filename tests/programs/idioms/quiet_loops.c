// A loop of tiny steps runs from a plain copy, between steps that become ops.
#include "show.h"

static int calls;

static void decay(float *x, int n);

static void counted_decay(float *x, int n) {
  static int own_calls;
  calls = ++own_calls + __LINE__;
  for (int i = 0; i < n; i++) x[i] -= 0.001f * i;  // expect: parallel, tasks
}

int main(void) {
  enum { N = 60000 };
  float *x = floats(N);
  int lines = 0;
  for (int step = 0; step < 400; step++) {
    if (step % 7 == 3) continue;
    decay(x + step, step == 150 || step > 380 ? N - step : 5);
    counted_decay(x, 8 + step % 2);
    x[step] += x[N - 1];
    lines += __LINE__;
    if (step == 395) break;
  }
  printf("%d %d %d\n", calls, lines, __LINE__);
  show("x", x, N * sizeof *x);
  return 0;
}

static void decay(float *x, int n) {
  for (int i = 0; i < n; i++) x[i] = 0.99f * x[i] + 0.1f;  // expect: parallel, tasks
}
