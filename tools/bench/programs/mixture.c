/* Fits a mixture of Gaussians with diagonal covariances by expectation and
 * maximisation, in double precision. */
#include <math.h>

#include "data.h"

static void expect(int n, int k, int d, double x[n][d], double mean[k][d],
                   double variance[k][d], const double* prior,
                   double share[n][k]) {
  double offset[k];
  for (int c = 0; c < k; c++) {
    offset[c] = log(prior[c]);
    for (int j = 0; j < d; j++) offset[c] -= 0.5 * log(variance[c][j]);
  }
  double likelihood = 0;
#pragma omp parallel for reduction(+ : likelihood)
  for (int i = 0; i < n; i++) {
    double most = -1e300, total = 0;
    for (int c = 0; c < k; c++) {
      double sum = 0;
      for (int j = 0; j < d; j++) {
        double gap = x[i][j] - mean[c][j];
        sum += gap * gap / variance[c][j];
      }
      share[i][c] = offset[c] - 0.5 * sum;
      if (share[i][c] > most) most = share[i][c];
    }
    for (int c = 0; c < k; c++) {
      share[i][c] = exp(share[i][c] - most);
      total += share[i][c];
    }
    for (int c = 0; c < k; c++) share[i][c] /= total;
    likelihood += most + log(total);
  }
  printf("likelihood %f\n", likelihood / n);
}

static void maximise(int n, int k, int d, double x[n][d], double mean[k][d],
                     double variance[k][d], double* prior, double share[n][k]) {
#pragma omp parallel for
  for (int c = 0; c < k; c++) {
    double mass = 1e-9;
    for (int j = 0; j < d; j++) mean[c][j] = variance[c][j] = 0;
    for (int i = 0; i < n; i++) {
      mass += share[i][c];
      for (int j = 0; j < d; j++) mean[c][j] += share[i][c] * x[i][j];
    }
    for (int j = 0; j < d; j++) mean[c][j] /= mass;
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < d; j++) {
        double gap = x[i][j] - mean[c][j];
        variance[c][j] += share[i][c] * gap * gap;
      }
    }
    for (int j = 0; j < d; j++) variance[c][j] = variance[c][j] / mass + 1e-6;
    prior[c] = mass / n;
  }
}

int main(void) {
  int n = 10000, k = 32, d = 48;
  double(*x)[d] = zeros(n, sizeof *x);
  double(*mean)[d] = zeros(k, sizeof *mean);
  double(*variance)[d] = zeros(k, sizeof *variance);
  double(*share)[k] = zeros(n, sizeof *share);
  double* prior = zeros(k, sizeof *prior);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < d; j++) x[i][j] = uniform() + (i % 7 == j % 7);
  }
  for (int c = 0; c < k; c++) {
    prior[c] = 1.0 / k;
    for (int j = 0; j < d; j++) mean[c][j] = x[c][j], variance[c][j] = 1;
  }
  for (int round = 0; round < 25; round++) {
    expect(n, k, d, x, mean, variance, prior, share);
    maximise(n, k, d, x, mean, variance, prior, share);
  }
  print_hash("means", mean, k * sizeof *mean);
}
