/* Kernel regression with a Gaussian kernel, which is never stored. */
#include <math.h>

#include "data.h"

static double kernel(const double* a, const double* b, int d, double gamma) {
  double squares = 0;
  for (int k = 0; k < d; k++) squares += (a[k] - b[k]) * (a[k] - b[k]);
  return exp(-gamma * squares);
}

int main(void) {
  int n = 2000, d = 16;
  double* x = zeros(n * d, sizeof *x);
  double* y = zeros(n, sizeof *y);
  double* alpha = zeros(n, sizeof *alpha);
  double* fit = zeros(n, sizeof *fit);
  for (int i = 0; i < n * d; i++) x[i] = uniform();
  for (int i = 0; i < n; i++) y[i] = x[i * d] * x[i * d + 1];
  for (int step = 0; step < 20; step++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < n; j++)
        sum += alpha[j] * kernel(x + i * d, x + j * d, d, 0.5);
      fit[i] = sum;
    }
    for (int i = 0; i < n; i++) alpha[i] += 0.01 * (y[i] - fit[i]);
  }
  print_hash("alpha", alpha, n * sizeof *alpha);
}
