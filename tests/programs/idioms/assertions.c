/* Assertions on values that the loop computes. The last one fails. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "show.h"

enum { N = 150, K = 70, STEPS = 64 };

static float w[N * K], x[K], y[N], z[N], table[STEPS];

static float squash(float v) {
  assert(!isnan(v));
  const float unit = 0.5f + 0.49f * v / (1 + fabsf(v));
  assert(unit >= 0 && unit < 1);
  return table[(int)(unit * STEPS)];
}

static void layer(const float* weights, float* out, int n) {
  for (int j = 0; j < n; j++) { // expect: guarded, tasks
    float sum = 0;
    for (int k = 0; k < K; k++) sum += *weights++ * x[k];
    *out++ = squash(sum);
  }
}

int main(void) {
  program_invocation_short_name = "assertions";
  setvbuf(stdout, NULL, _IONBF, 0);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int i = 0; i < N * K; i++) w[i] = sinf((float)i);
  for (int k = 0; k < K; k++) x[k] = cosf((float)k);
  for (int i = 0; i < STEPS; i++) table[i] = sqrtf((float)i);
  layer(w, y, N);
  show("y", y, sizeof y);

  for (int j = 0; j < N; j++) { // expect: guarded, tasks
    z[j] = y[j];
    for (int k = 0; k < K; k++) z[j] += w[j * K + k] * x[k];
    assert(isfinite(z[j]) && "the sum overflowed");
  }
  show("z", z, sizeof z);

  float loss = 0;
  for (int j = 0; j < N; j++) { // expect: reduction, tasks
    float sum = 0;
    for (int k = 0; k < K; k++) sum += w[j * K + k] * w[j * K + k];
    assert(sum > 0);
    loss += logf(sum);
  }
  printf("%a\n", loss);

  /* A second run would start from other values. */
  for (int j = 0; j < N; j++) { // expect: serial
    z[j] *= 2;
    assert(!isnan(z[j]));
  }
  show("z", z, sizeof z);

  /* The second assertion fails in an earlier iteration than the first. */
  w[40 * K] = INFINITY;
  w[90 * K] = NAN;
  layer(w, y, N);
  return 0;
}
