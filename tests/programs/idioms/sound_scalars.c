/* What a loop leaves in variables, and what it leaves when it does not run. */
#include <stdio.h>

enum { N = 1000 };
static float x[N], y[N];

static void show(const float *a, int value) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum += a[i] * (i + 1);
  printf("%.17g %d\n", sum, value);
}

static void skipped_before_store(float *a, int n, int none) {
  int at = 900;
  for (int i = 0; i < n; i++) a[i] = i;  // expect: parallel, tasks
  {
    for (int i = 0; i < none; i++) at = 5;
    a[at] = -1;
  }
}

static int skipped_beside_op(float *a, int none) {
  int before = 2, after = 3;
  do {
    for (int i = 0; i < none; i++) before = 5;
    for (int i = 0; i < N; i++) a[i] = before;
  } while (0);
  do {
    for (int i = 0; i < N; i++) a[i] += i;
    for (int i = 0; i < none; i++) after = 7;
  } while (0);
  return after;
}

static int read_after_switch(float *a, int choice) {
  int j = 0, sum = 0;
  for (int r = 0; r < 3; r++, sum += j) {
    for (j = 0; j < N - r; j++) a[j] += r;  // expect: parallel, tasks
    switch (choice) {
      case 0: j = 0;
      case 1: continue;
    }
    j = 1;
  }
  return sum;
}

static int read_after_goto(float *a, int n) {
  int i = 0, sum = 0, rounds = 0;
again:
  sum += i;
  if (rounds++ == 3) return sum;
  for (i = 0; i < n; i += 3) a[i] += rounds;  // expect: parallel, tasks
  goto again;
}

/* One iteration writes what, through another pointer, all of them read. */
static void one_writer(float *a, const float *b, float *c, int n) {
  for (int i = 0; i < n; i++) {
    if (i == 500) a[0] = 7;
    c[i] = b[0];
  }
}

int main(int argc, char **argv) {
  skipped_before_store(x, N, argc - 1);
  show(x, 0);
  show(x, skipped_beside_op(x, argc - 1));
  show(x, read_after_switch(x, argc));
  show(x, read_after_goto(x, N));
  one_writer(x + 1, x + 1, y, N);
  show(y, 0);
}
