/* A sparse loop whose arithmetic is all exact raises no flag. */
#include <fenv.h>
#include <stdio.h>
enum { N = 20011, ROWS = 4096, K = 32 };
static int u[N], v[N];
static float P[ROWS * K], Q[ROWS * K];
static void sweep(int n, float* p, float* q) {
  for (int i = 0; i < n; i++) {
    float *a = p + u[i] * K, *b = q + v[i] * K, dot = 0;
    for (int k = 0; k < K; k++) dot += a[k] * b[k];
    for (int k = 0; k < K; k++) a[k] += dot * b[k], b[k] += dot * a[k];
  }
}
int main(void) {
  unsigned z = 1;
  for (int i = 0; i < N; i++)
    z = z * 1664525 + 1013904223, u[i] = z >> 20, v[i] = (z >> 8) % ROWS;
  feclearexcept(FE_ALL_EXCEPT);
  sweep(N, P, Q);
  printf("flags %#x\n", fetestexcept(FE_ALL_EXCEPT));
}
