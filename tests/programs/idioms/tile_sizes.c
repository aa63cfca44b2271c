// Kernels that only some sizes choose, at sizes on both sides of the choice.
#include "show.h"

static void product(float* c, const float* a, const float* b, int m, int n,
                    int k) {
  for (int i = 0; i < m; i++)  // expect: guarded, tasks
    for (int j = 0; j < n; j++)
      for (int p = 0; p < k; p++) c[i * n + j] += a[i * k + p] * b[p * n + j];
}

static void by_vector(float* y, const float* a, const float* x, int m, int k,
                      int stride) {
  for (int i = 0; i < m; i++) {  // expect: guarded, tasks
    float sum = y[i];
    for (int p = 0; p < k; p++) sum += a[i * stride + p] * x[p];
    y[i] = sum;
  }
}

static void nearest(int* out, const signed char* a, const unsigned char* b,
                    int m, int n, int k) {
  for (int i = 0; i < m; i++) {  // expect: guarded, tasks
    int best = 1 << 30, sum = -1;
    for (int j = 0; j < n; j++) {
      sum = j;
      for (int p = 0; p < k; p++) {
        const int gap = a[i * k + p] - b[j * k + p];
        sum += gap * gap;
      }
      if (sum < best) best = sum, out[3 * i] = j;
    }
    out[3 * i + 1] = sum;
    // Each sum starts from the one before.
    for (int j = 0; j < n; j++) {
      sum = out[3 * i + 2] % 7;
      for (int p = 0; p < k; p++) sum += a[i * k + p] * b[j * k + p];
      out[3 * i + 2] = sum;
    }
  }
}

static void shares(float* out, const float* a, const float* b, int m, int n) {
  for (int i = 0; i < m; i++) {  // expect: guarded, tasks
    for (int pass = 0; pass < m; pass++) {
      float total = 0;
      for (int j = 0; j < n; j++)
        out[i * n + j] = total += a[i * n + j] / (b[j] + pass);
      for (int j = 1; j < n; j++)
        out[i * n + j] += out[i * n + j - 1] / (j + 1);
    }
  }
}

int main(void) {
  enum { ROOM = 600 * 200 };
  const float *a = floats(ROOM), *b = floats(ROOM);
  float* c = floats(ROOM);
  static const int rows[] = {47, 48, 49, 53}, columns[] = {63, 64, 65, 192};
  for (int i = 0; i < 16; i++) {
    product(c, a, b, rows[i % 4], columns[i / 4], i % 3 ? 5 : 513);
    show("product", c, 53 * 192 * sizeof *c);
  }
  for (int m = 0; m < 40; m++) {
    by_vector(c, a, b, m, 1024 - m % 5, m % 7 ? 1024 : 1025);
    show("by vector", c, 40 * sizeof *c);
  }
  for (int n = 0; n < 10; n++) {
    int out[3 * 9] = {0};
    nearest(out, (const signed char*)a, (const unsigned char*)b, 9, n,
            n % 4 ? 131 : 0);
    show("nearest", out, sizeof out);
  }
  static const int lengths[] = {0, 1, 127, 128, 129, 257};
  for (int i = 0; i < 6; i++) {
    shares(c, a, b, 9, lengths[i]);
    show("shares", c, 9 * 257 * sizeof *c);
  }
  return 0;
}
