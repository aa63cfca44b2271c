/* The gradient steps of exact t-SNE, in two dimensions. */
#include "data.h"

static void gradient(double* change, double* q, const double* p,
                     const double* y, int n) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      if (i == j) continue;
      double dx = y[2 * i] - y[2 * j], dy = y[2 * i + 1] - y[2 * j + 1];
      q[i * n + j] = 1 / (1 + dx * dx + dy * dy);
      total += q[i * n + j];
    }
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    double gx = 0, gy = 0;
    for (int j = 0; j < n; j++) {
      if (i == j) continue;
      double pull = (p[i * n + j] - q[i * n + j] / total) * q[i * n + j];
      gx += pull * (y[2 * i] - y[2 * j]);
      gy += pull * (y[2 * i + 1] - y[2 * j + 1]);
    }
    change[2 * i] = gx;
    change[2 * i + 1] = gy;
  }
}

int main(void) {
  int n = 1000;
  double* p = zeros(n * n, sizeof *p);
  double* q = zeros(n * n, sizeof *q);
  double* y = zeros(2 * n, sizeof *y);
  double* change = zeros(2 * n, sizeof *change);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      p[i * n + j] = i != j && i % 10 == j % 10 ? 10.0 / n / n : 0;
  }
  for (int i = 0; i < 2 * n; i++) y[i] = uniform() * 0.01;
  for (int step = 0; step < 200; step++) {
    gradient(change, q, p, y, n);
    for (int i = 0; i < 2 * n; i++) y[i] -= 200 * change[i];
  }
  print_hash("embedding", y, 2 * n * sizeof *y);
}
