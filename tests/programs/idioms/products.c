// Sums of products in their usual spellings, at sizes on both sides of a tile.
#include <math.h>

#include "show.h"

static void dot_form(float *c, const float *a, const float *b, const float *bias,
                     int m, int n, int k) {
  for (int i = 0; i < m; i++)  // expect: guarded, tasks
    for (int j = 0; j < n; j++) {
      float sum = bias ? bias[j] : 0;
      for (int p = 0; p < k; p++) sum += a[i * k + p] * b[j * k + p];  // expect: reduction
      c[i * n + j] = sum > 0 ? tanhf(sum) : 0;
    }
}

static void update_form(float *c, const float *a, const float *b, int m, int n, int k) {
  for (int p = 0; p < k; p++)  // expect: reduction, tasks
    for (int i = 0; i < m; i++) {
      float scale = 0.3f * a[p * m + i];
      for (int j = 0; j < n; j++) c[i * n + j] += scale * b[p * n + j];
    }
}

static void in_doubles(float *y, const float *a, const float *x, int m, int k) {
  for (int i = 0; i < m; i++) {  // expect: guarded, tasks
    double sum = 0;
    for (int p = 0; p < k; p++) sum += a[i * k + p] * x[p];
    y[i] = sum;
  }
}

static void backward(float *dw, float *db, float *dx, const float *dy, const float *x,
                     const float *w, int m, int n, int k) {
  for (int i = 0; i < m; i++)  // expect: reduction, tasks
    for (int j = 0; j < n; j++) {
      float d = dy[i * n + j];
      db[j] += d;
      for (int p = 0; p < k; p++) {
        dw[j * k + p] += d * x[i * k + p];
        dx[i * k + p] += d * w[j * k + p];
      }
    }
}

static void tiled_by_hand(float *c, const float *a, const float *b, int m, int n, int k) {
  for (int i = 0; i + 4 <= m; i += 4)  // expect: guarded, tasks
    for (int j = 0; j < n; j++) {
      float sums[4] = {0};
      for (int p = 0; p < k; p++)
        for (int r = 0; r < 4; r++) sums[r] += a[(i + r) * k + p] * b[j * k + p];
      for (int r = 0; r < 4; r++) c[(i + r) * n + j] = sums[r];
    }
}

static float best_score(float *scores, const float *a, const float *x, int m, int k,
                        int heads) {
  for (int h = 0; h < heads; h++) {  // expect: guarded, tasks
    float best = -1e30f;
    for (int i = 0; i < m; i++) {
      float distance = 0;
      for (int p = 0; p < k; p++) {
        float d = a[i * k + p] - x[h * k + p];
        distance += d * d;
      }
      if (-distance > best) best = -distance;
      scores[h * m + i] = best;
    }
  }
  return m && heads ? scores[0] : 0;
}

/* The branch goes the same way in every lane. */
static void gated(float *y, const float *a, float gate, int m, int k) {
  for (int i = 0; i < m; i++) { // expect: guarded, tasks
    float sum = 0;
    for (int l = 0; l < k; l++) {
      float term = a[i * k + l];
      if (gate > 4) term = gate / (1 + term * term);
      sum += term;
    }
    y[i] += sum;
  }
}

int main(void) {
  const int sizes[][3] = {{0, 5, 5},   {5, 0, 5},    {5, 5, 0},    {1, 1, 1},
                          {1, 67, 35}, {7, 15, 3},   {8, 32, 16},  {9, 33, 17},
                          {37, 31, 5}, {64, 17, 63}, {23, 131, 47}};
  for (unsigned s = 0; s < sizeof sizes / sizeof *sizes; s++) {
    int m = sizes[s][0], n = sizes[s][1], k = sizes[s][2];
    float *a = floats(m * k), *b = floats(n * k), *c = floats(m * n);
    float *bias = floats(n), *dw = floats(n * k), *dx = floats(m * k), *x = floats(k);
    float *y = floats(m);
    dot_form(c, a, b, s % 2 ? bias : NULL, m, n, k);
    update_form(c, a, b, m, n, k);
    backward(dw, bias, dx, c, a, b, m, n, k);
    show("c", c, m * n * sizeof *c);
    tiled_by_hand(c, dx, dw, m, n, k);
    in_doubles(y, dx, x, m, k);
    gated(y, a, (float)s, m, k);
    show("c", c, m * n * sizeof *c);
    printf("%a\n", best_score(c, a, b, m, k, n));
    show("c", c, m * n * sizeof *c);
    show("bias", bias, n * sizeof *bias);
    show("y", y, m * sizeof *y);
  }
  return 0;
}
