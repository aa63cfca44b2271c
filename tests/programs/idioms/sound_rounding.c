/* Roundings to float and back, which a vectoriser may take to cancel. */
#include "show.h"

enum { K = 65 };

/* Too short for an op, so it stays in the host's code. */
__attribute__((noinline)) void round_pair(double *restrict out, const double *restrict in) {
  out[0] = (float)in[0];
  out[1] = (float)in[1];
}

void round_and_sum(float *out, const double *in, const double *x, int n, int k) {
  for (int i = 0; i < n; i++) { // expect: guarded, tasks
    double sum = (float)in[i];
    for (int j = 0; j < k; j++) sum += in[i * (k + 1) + j] * x[j];
    out[i] = sum * (float)in[i];
  }
}

int main(void) {
  static double in[70 * (K + 1)], pair[2];
  static float out[70];
  const float *values = floats(70 * (K + 1));
  for (int i = 0; i < 70 * (K + 1); i++) in[i] = values[i] / 3.0;
  round_pair(pair, in);
  show("pair", pair, sizeof pair);
  for (int n = 1; n < 70; n += 3) {
    round_and_sum(out, in, in + 7, n, K);
    show("out", out, sizeof out);
  }
  return 0;
}
