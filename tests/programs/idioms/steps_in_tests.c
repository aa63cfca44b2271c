/* Loops whose test moves their counter. */
#include "show.h"

enum { N = 5000 };

static void twice(size_t n, float* y) {
  for (size_t i = n; i-- > 0;) y[i] *= 2;  // expect: parallel, tasks
}

static int again(int n, float* y) {
  int i;
  for (i = n; i--;) y[i] += i;  // expect: parallel, tasks
  return i;
}

static unsigned narrow(unsigned n, float* y) {
  while (n--) y[n] -= 3;  // expect: parallel, tasks
  return n;
}

static float* pointers(int n, float* out, const float* in) {
  while (--n >= 0) *out++ = *in++ / 3;  // expect: guarded, tasks
  return out;
}

static int upwards(int n, float* y) {
  int i = 0;
  while (i++ < n) {  // expect: parallel, tasks
    if (i % 3 == 0) continue;
    y[i - 1] += i;
  }
  return i;
}

static void rows(int n, float (*y)[50], int* last) {
  for (int r = n; r-- > 0;) {  // expect: guarded, tasks
    int k = 50;
    while (k-- > 0) {
      if (y[r][k] > 40) break;
      y[r][k] += 1;
    }
    last[r] = k;
  }
}

static void carried(size_t n, float* y) {
  for (size_t i = n; i-- > 0;) y[i] += y[i + 1] / 2;  // expect: serial
}

int main(void) {
  static int last[N / 50];
  float *x = floats(N), *y = floats(N);
  const int sizes[] = {0, 1, N - 1};
  for (int s = 0; s < 3; s++) {
    const int n = sizes[s];
    twice(n, y);
    printf("%d\n", again(n, y));
    printf("%u\n", narrow(n, y));
    printf("%d\n", (int)(pointers(n, x, y) - x));
    printf("%d\n", upwards(n, y));
    rows(n / 50, (float(*)[50])x, last);
    carried(n, y);
    show("x", x, N * sizeof *x);
    show("y", y, N * sizeof *y);
    show("last", last, sizeof last);
  }
  return 0;
}
