/* Definitions without prototypes, whose arguments arrive promoted. */
#include <math.h>

#include "show.h"

enum { N = 200 };

static float squash(x, shift)
float x;
signed char shift;
{
  return 1.0 / (1.0 + exp(-x * x)) + shift;
}

static void layer(in, out, n)
float *in, *out;
int n;
{
  int j;
  for (j = 0; j < n; j++) out[j] = squash(in[j] / 3.0, j); // expect: guarded, tasks
}

int main(void) {
  float *in = floats(N), *out = floats(N);
  layer(in, out, N);
  show("out", out, N * sizeof *out);
  return 0;
}
