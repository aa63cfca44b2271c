/* Entropic optimal transport between two clouds of points, in the log domain.
 */
#include <math.h>

#include "data.h"

static void update_rows(float* f, const float* g, const float* cost, int n,
                        int m, float epsilon) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float most = -INFINITY;
    for (int j = 0; j < m; j++)
      most = fmaxf(most, (g[j] - cost[i * m + j]) / epsilon);
    float sum = 0;
    for (int j = 0; j < m; j++)
      sum += expf((g[j] - cost[i * m + j]) / epsilon - most);
    f[i] = -epsilon * (most + logf(sum * n));
  }
}

static void update_columns(float* g, const float* f, const float* cost, int n,
                           int m, float epsilon) {
#pragma omp parallel for
  for (int j = 0; j < m; j++) {
    float most = -INFINITY;
    for (int i = 0; i < n; i++)
      most = fmaxf(most, (f[i] - cost[i * m + j]) / epsilon);
    float sum = 0;
    for (int i = 0; i < n; i++)
      sum += expf((f[i] - cost[i * m + j]) / epsilon - most);
    g[j] = -epsilon * (most + logf(sum * m));
  }
}

int main(void) {
  int n = 900, m = 1100, d = 8;
  float* x = random_floats(n * d, 1);
  float* y = random_floats(m * d, 1);
  float* cost = zeros(n * m, sizeof(float));
  float* f = zeros(n, sizeof(float));
  float* g = zeros(m, sizeof(float));
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) {
      for (int k = 0; k < d; k++) {
        float gap = x[i * d + k] - y[j * d + k];
        cost[i * m + j] += gap * gap;
      }
    }
  }
  for (int round = 0; round < 100; round++) {
    update_rows(f, g, cost, n, m, 0.5f);
    update_columns(g, f, cost, n, m, 0.5f);
  }
  print_hash("potentials", f, n * sizeof(float));
}
