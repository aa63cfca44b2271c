/* Sums that are cleared after their use, for the next iteration. */
#include "show.h"

enum { N = 70 };

static float product(float* c, const float* a, const float* b, int n,
                     float sum) {
  for (int i = 0; i < n; i++) {  // expect: reduction, tasks
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
      sum = 0;
    }
  }
  return sum;
}

static int largest(int* out, const float* a, int rows, int most) {
  for (int i = 0; i < rows; i++, most = -1000) {
    for (int k = 0; k < N; k++) {
      if ((int)a[i * N + k] > most) most = (int)a[i * N + k];
    }
    out[i] = most;
  }
  return most;
}

static double sometimes(float* out, const float* a, int rows) {
  double sum = 0;
  for (int i = 0; i < rows; i++) {  // expect: serial
    for (int k = 0; k < N; k++) sum += a[i * N + k];
    out[i] = (float)sum;
    if (sum > 0) continue;
    sum = 0;
  }
  return sum;
}

static float leaves_early(float* out, const float* a, int rows) {
  float sum = 0;
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < N; j++) {
      for (int k = 0; k < N; k++) sum += a[i * N + k] * a[j * N + k];
      if (sum > 500) break;
      out[i * N + j] = sum;
      sum = 0;
    }
  }
  return sum;
}

int main(void) {
  static float zeros[N * N];
  static int most[N];
  float *a = floats(N * N), *b = floats(N * N), *c = floats(N * N);
  for (int i = 0; i < N * N; i++) zeros[i] = -0.0f;
  const float starts[] = {0, 2.5f, -0.0f};
  for (int s = 0; s < 3; s++) {
    for (int n = 0; n <= N; n += N) {
      printf("%a\n", product(c, a, b, n, starts[s]));
      show("product", c, N * N * sizeof *c);
      printf("%d\n", largest(most, a, n, s == 0 ? -1000 : 500));
      show("largest", most, sizeof most);
    }
  }
  for (int i = 0; i < N * N; i++) b[i] = 1;
  printf("%a\n", product(c, zeros, b, N, -0.0f));
  printf("%a %a\n", c[0], c[1]);
  printf("%a\n", sometimes(c, a, N));
  printf("%a\n", leaves_early(c, a, N));
  show("others", c, N * N * sizeof *c);
}
