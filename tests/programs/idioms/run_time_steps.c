/* Loops whose step is known only at run time. */
#include "show.h"

enum { N = 30000 };

static int up(float* y, int first, int n, int step) {
  int i;
  for (i = first; i < n; i += step) y[i] *= 3;  // expect: guarded, tasks
  return i;
}

static long down(float* y, long n, long step) {
  long i;
  for (i = n - 1; i >= 0; i -= step) y[i] += i;  // expect: guarded, tasks
  return i;
}

static void in_blocks(float* y, const float* x, size_t n, size_t size) {
  for (size_t at = 0; at + size <= n; at += size) {  // expect: guarded, tasks
    float sum = 0;
    for (size_t k = 0; k < size; k++) sum += x[at + k] * ((at + k) % size);
    y[at / size] = sum;
  }
}

static void shifted(float* y, const float* x, int n, int size, int shift) {
  for (int i = 1; i < n; i++) {  // expect: guarded, tasks
    y[i] = x[(i * size + shift) / size + 3] + x[(i * size + shift) % size + 9];
  }
}

/* It ends only because its counter wraps. */
static unsigned wraps(float* y, unsigned n, unsigned step) {
  unsigned i;
  for (i = n - 1; i < n; i += step) y[i] -= 1;
  return i;
}

int main(void) {
  float *x = floats(N), *y = floats(N);
  const int steps[] = {1, 3, 7, N - 1, N + 5};
  for (int s = 0; s < 5; s++) {
    printf("%d %d\n", up(y, s, N, steps[s]), up(y, 9, 9 - s, -steps[s]));
    printf("%ld %ld\n", down(y, N, steps[s]), down(y, 0, 0));
    show("steps", y, N * sizeof *y);
    in_blocks(y, x, N - s, steps[s]);
    show("blocks", y, N * sizeof *y);
    shifted(y, x, N - 20, 2 + s, 5 - 3 * s);
    show("shifted", y, N * sizeof *y);
    printf("%u\n", wraps(y, N, -steps[s]));
    show("wraps", y, N * sizeof *y);
  }
}
