/* Finds each query's nearest points, and keeps them in order by insertion. */
#include "data.h"

enum { K = 10 };

static void search(int* found, const float* queries, const float* points,
                   int count, int n, int d) {
#pragma omp parallel for
  for (int q = 0; q < count; q++) {
    float best[K];
    for (int k = 0; k < K; k++) best[k] = 1e30f;
    for (int p = 0; p < n; p++) {
      float distance = 0;
      for (int i = 0; i < d; i++) {
        float gap = queries[q * d + i] - points[p * d + i];
        distance += gap * gap;
      }
      if (distance >= best[K - 1]) continue;
      int k = K - 1;
      for (; k > 0 && best[k - 1] > distance; k--) {
        best[k] = best[k - 1];
        found[q * K + k] = found[q * K + k - 1];
      }
      best[k] = distance;
      found[q * K + k] = p;
    }
  }
}

int main(void) {
  int count = 2000, n = 10000, d = 64;
  float* points = random_floats(n * d, 1);
  float* queries = random_floats(count * d, 1);
  int* found = zeros(count * K, sizeof(int));
  search(found, queries, points, count, n, d);
  print_hash("neighbours", found, count * K * sizeof(int));
}
