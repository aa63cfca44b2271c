/* Adam on a quadratic, with the gradient clipped by its norm. */
#include <math.h>

#include "data.h"

static float gradient(float* g, const float* w, const float* target, int n) {
  float squares = 0;
#pragma omp parallel for reduction(+ : squares)
  for (int i = 0; i < n; i++) {
    g[i] = w[i] - target[i];
    squares += g[i] * g[i];
  }
  return sqrtf(squares);
}

static void adam(float* w, float* m, float* v, const float* g, int n,
                 float clip, int step) {
  float first = 1 - powf(0.9f, step), second = 1 - powf(0.999f, step);
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float clipped = g[i] * clip;
    m[i] = 0.9f * m[i] + 0.1f * clipped;
    v[i] = 0.999f * v[i] + 0.001f * clipped * clipped;
    w[i] -= 1e-3f * (m[i] / first) / (sqrtf(v[i] / second) + 1e-8f);
  }
}

int main(void) {
  int n = 1000000;
  float* w = random_floats(n, 1);
  float* target = random_floats(n, 1);
  float* g = zeros(n, sizeof(float));
  float* m = zeros(n, sizeof(float));
  float* v = zeros(n, sizeof(float));
  for (int step = 1; step <= 300; step++) {
    float norm = gradient(g, w, target, n);
    adam(w, m, v, g, n, norm > 100 ? 100 / norm : 1, step);
  }
  print_hash("weights", w, n * sizeof(float));
}
