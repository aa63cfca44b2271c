/* Loops for --emit-openmp. A comment on each says whether it takes a directive.
 * main calls them on arrays that are apart, and on arrays that overlap. */
#include <stdio.h>
#include <string.h>

enum { kSide = 200, kSize = kSide * kSide };

typedef struct {
  int rows, cols;
  float* data;
} Matrix;

static float pool[3 * kSize];
static int counts[kSize];

static void scale(float* out, const float* in, int n) {
  int i;
  float t;
  for (i = 0; i < n; i++) { /* yes */
    t = in[i] * 3;
    out[i] = t - 1;
  }
}

void every_few(float* out, int n, int step) {
  for (int i = 0; i < n; i += step) out[i] *= 2; /* no */
}

static void add_rows(float* out, int rows, int cols, int stride) {
  int r, c;
#pragma scop
  for (r = 0; r < rows; r++) /* yes */
    for (c = 0; c < cols; c++) out[r * stride + c] = out[r * stride + c] / 2 + (float)r; /* inside */
}

static void lower_half(Matrix* m, const float* row) {
  if (m != NULL) for (int i = m->rows - 1; i >= 0; i--) /* yes */
    for (int j = i; j < m->cols; j++) m->data[i * m->cols + j] += row[j]; /* inside */
}

static float last(float* out, size_t n) {
  float value = -1;
  for (size_t i = 0; i < n; i += 2) { /* yes */
    value = out[i] + 1;
    out[i] = value;
  }
  return value;
}

static long tally(const float* in, int n) {
  long total = 5;
  int most = -7;
  for (int i = 0; i < n; i++) { /* yes */
    const int whole = (int)in[i];
    total -= whole;
    if (whole > most) most = whole;
  }
  return total + most;
}

static float sum(const float* in, int n) {
  float total = 0;
  for (int i = 0; i < n; i++) total += in[i]; /* no */
  return total;
}

static int rounded(const float* in, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += in[i]; /* no */
  return total;
}

static void bump(float* out, int n) {
  for (int i = 0; i < n; i++) *out++ += 1; /* no */
}

static int two_counters(float* out, int n) {
  int i, j;
  for (i = 0, j = n - 1; i < n; i++, j--) out[j] += (float)i; /* no */
  for (i = 0; i < n; i++) out[i] += 2;                        /* no */
  return i;
}

static void own_bound(int* out, const int* n) {
  for (int i = 0; i < *n; i++) out[i] = 9; /* no */
}

static int shrinking(float* out, int n) {
  for (int i = 0; i < n; i++) { /* no */
    out[i] += 1;
    n--;
  }
  return n;
}

static void scratch(float* out, float* row, int rows, int cols) {
  for (int r = 0; r < rows; r++) { /* no */
    memcpy(row, out + r * cols, cols * sizeof *row);
    out[r * cols] = row[cols - 1];
  }
}

static void show(double value) {
  unsigned long hash = 0;
  for (size_t i = 0; i < sizeof pool; i++) hash = hash * 31 + ((unsigned char*)pool)[i]; /* no */
  printf("%lx %a\n", hash, value);
}

int main(void) {
  for (int i = 0; i < 3 * kSize; i++) pool[i] = (float)(i % 1013) / 7; /* yes */
  for (int gap = 1; gap <= kSize; gap += kSize - 1) {                  /* no */
    Matrix m = {kSide, kSide, pool + gap};
    scale(pool + gap, pool, kSize);
    add_rows(pool, kSide, kSide, gap == 1 ? 1 : kSide);
    lower_half(&m, pool + (gap == 1 ? kSize - kSide : 0));
    show(last(pool + 2 * kSize, gap == 1 ? 0 : kSize));
  }
  show((double)tally(pool + 2 * kSize, kSize));
  show(sum(pool + 2 * kSize, kSize) + (float)rounded(pool + 2 * kSize, kSize));
  bump(pool, kSize);
  scratch(pool, pool + kSize, kSide, kSide);
  show(two_counters(pool, kSize));
  show(shrinking(pool, kSize));
  counts[3] = kSize;
  own_bound(counts, counts + 3);
  show(counts[kSize - 1]);
  return 0;
}
