/* Multiplies 1024 by 1024 matrices, by the textbook loops or, for comparison,
 * by BLAS. */
#include "data.h"

#ifdef USE_BLAS
#include <cblas.h>
#endif

static void multiply(float* c, const float* a, const float* b, int n) {
#ifdef USE_BLAS
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n,
              0, c, n);
#else
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
#endif
}

int main(int argc, char** argv) {
  int n = 1024, repeats = argc > 1 ? atoi(argv[1]) : 60;
  float* a = random_floats(n * n, 1);
  float* b = random_floats(n * n, 1);
  float* c = zeros(n * n, sizeof(float));
  for (int r = 0; r < repeats; r++) {
    multiply(c, a, b, n);
    a[r] = c[r];
  }
  print_hash("product", c, n * n * sizeof(float));
}
