// Helpers, globals and ops in another file and in a header.
#include "../show.h"
#include "layers.h"

int main(void) {
  enum { N = 2000 };
  float *x = floats(N), *y = floats(N);
  for (int step = 0; step < 3; step++) {
    layer(y, x, N);
    for (int i = 0; i < N; i++) x[i] += activate(y[i]);  // expect: guarded, tasks
    gain *= 0.9f;
    halve(x, N);
  }
  show("x", x, N * sizeof *x);
  return 0;
}
