/* Kernels touch nothing beyond what the source does: each operand lies against
 * an unreadable page, inputs are read-only, and an empty one is null. */
#include <stdio.h>
#include <sys/mman.h>

enum { SPAN = 1 << 16 };
static char *areas[4];
static int at_start;

static void *place(int area, int count, int width) {
  if (count == 0) return 0;
  return at_start ? areas[area] : areas[area] + SPAN - count * width;
}

static void rows(float *c, const float *a, const float *b, const float *bias, int n, int m, int k) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) {
      float sum = bias ? bias[j] : 0;
      for (int l = 0; l < k; l++) sum += a[i * k + l] * b[j * k + l];
      c[i * m + j] = sum;
    }
}

static void columns(float *c, const float *a, const float *b, int n, int m, int k) {
  for (int l = 0; l < k; l++)  // expect: reduction, tasks
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) c[i * m + j] += a[l * n + i] * b[l * m + j];
}

static void widened(float *c, const float *a, const float *b, int n, int k) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    double sum = 0;
    for (int l = 0; l < k; l++) sum += (double)a[i * k + l] * b[l];
    c[i] = sum;
  }
}

static void quotients(unsigned *c, const unsigned *a, const unsigned *b, int n, int m, int k) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++)
      for (int l = 0; l < k; l++) c[i * m + j] += a[i * k + l] / b[l * m + j] + 1000 / k;
}

static void bytes(int *c, const signed char *a, const signed char *b, int n, int m, int k) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) {
      int sum = 0;
      for (int l = 0; l < k; l++) sum += a[i * k + l] * b[j * k + l];
      c[i * m + j] = sum;
    }
}

static void masked(float *c, const float *a, const float *b, int n, int m, int k, int valid) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int l = 0; l < k; l++) sum += a[i * k + l] * (j < valid ? b[l * valid + j] : 1);
      c[i * m + j] = sum;
    }
}

static unsigned long digest(unsigned long hash, void *data, int count) {
  unsigned char *c = data;
  for (int i = 0; i < 4 * count; i++) hash = hash * 31 + c[i], c[i] = 0;
  return hash;
}

int main(void) {
  static const int sizes[] = {0, 1, 3, 9, 17, 35, 67};
  for (int area = 0; area < 4; area++) {
    areas[area] = (char *)mmap(0, 3 * SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + SPAN;
    mprotect(areas[area], SPAN, PROT_READ | PROT_WRITE);
    if (area == 0) continue;
    for (int i = 0; i < SPAN / 4; i++) ((float *)areas[area])[i] = 1 + (i * area) % 13 / 7.0f;
    mprotect(areas[area], SPAN, PROT_READ);
  }
  for (at_start = 0; at_start < 2; at_start++) {
    unsigned long hash = 0;
    for (int shape = 0; shape < 7 * 7 * 7; shape++) {
      int n = sizes[shape % 7], m = sizes[shape / 7 % 7], k = sizes[shape / 49];
      void *c = place(0, n * m, 4), *a = place(1, n * k, 4), *b = place(2, m * k, 4);
      rows(c, a, b, shape % 2 ? place(3, m, 4) : 0, n, m, k);
      columns(k ? c : 0, a, b, n, m, k);
      hash = digest(hash, c, n * m);
      quotients(k ? c : 0, a, b, n, m, k);
      hash = digest(hash, c, n * m);
      bytes(c, place(1, n * k, 1), place(2, m * k, 1), n, m, k);
      hash = digest(hash, c, n * m);
      masked(c, a, place(2, m / 2 * k, 4), n, m, k, m / 2);
      hash = digest(hash, c, n * m);
      widened(place(0, n, 4), a, place(2, k, 4), n, k);
      hash = digest(hash, place(0, n, 4), n);
    }
    printf("%lu\n", hash);
  }
}
