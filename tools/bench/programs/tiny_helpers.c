/* Online least squares through helpers whose sizes are known only at run time.
 */
#include <stdio.h>
#include <stdlib.h>

void fill(float* x, int n, int step) {
  for (int i = 0; i < n; i++) x[i] = ((step * 7 + i * 13) & 31) / 32.0f - 0.5f;
}

float dot(const float* a, const float* b, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

void axpy(float* y, float a, const float* x, int n) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

void scale(float* x, float a, int n) {
  for (int i = 0; i < n; i++) x[i] *= a;
}

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 12;
  float* w = calloc(n, sizeof(float));
  float* x = calloc(n, sizeof(float));
  if (!w || !x) return 1;
  double loss = 0;
  for (int step = 0; step < 12000000; step++) {
    fill(x, n, step);
    float error = dot(w, x, n) - (step % 3 - 1);
    axpy(w, -0.01f * error, x, n);
    scale(w, 0.9999f, n);
    loss += error * error;
  }
  printf("%a\n", loss);
  return 0;
}
