/* One product for all four ways to transpose its operands. The result lies
 * straight after them, where a guard that mixed up the ways would see overlap. */
#include <stdio.h>

static void product(float *c, const float *a, const float *b, int m, int n, int k, int ta, int tb) {
  for (int i = 0; i < m; i++)  // expect: guarded, tasks
    for (int j = 0; j < n; j++)
      for (int t = 0; t < k; t++) {
        unsigned long at;
        if (ta) at = (unsigned long)t * m + i;
        else at = (unsigned long)i * k + t;
        c[i * n + j] += a[at] * b[tb ? j * k + t : t * n + j];
      }
}

int main(int argc, char **argv) {
  enum { M = 70, N = 9, K = 33 };
  static float all[M * K + K * N + M * N];
  float *const b = all + M * K, *const c = b + K * N;
  for (int i = 0; i < M * K + K * N; i++) all[i] = i % 31 * 0.37f;
  for (int way = 0; way < 4 * argc; way++) {
    product(c, all, b, M, N, K, way & 1, way & 2);
    printf("%a %a\n", c[1], c[M * N - 2]);
  }
}
