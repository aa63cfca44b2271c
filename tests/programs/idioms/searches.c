/* Searches for the least, histograms, and planes that are walked as one run. */
#include <math.h>

#include "show.h"

enum { K = 5 };

static void nearest(int *found, float *best, const float *a, const float *b,
                    int count, int n, int d) {
  for (int q = 0; q < count; q++) {  // expect: guarded, tasks
    for (int k = 0; k < K; k++) best[q * K + k] = 1e30f;
    for (int p = 0; p < n; p++) {
      float distance = 0;
      for (int i = 0; i < d; i++)
        distance += (a[q * d + i] - b[p * d + i]) * (a[q * d + i] - b[p * d + i]);
      if (distance >= best[q * K + K - 1]) continue;
      int k = K - 1;
      while (k > 0 && best[q * K + k - 1] > distance) {
        best[q * K + k] = best[q * K + k - 1];
        found[q * K + k] = found[q * K + k - 1];
        k--;
      }
      best[q * K + k] = distance;
      found[q * K + k] = p;
    }
  }
}

static void sort_rows(float *rows, int count) {
  for (int r = 0; r < count; r++)  // expect: guarded, tasks
    for (int i = 1; i < 12; i++) {
      float value = rows[r * 12 + i];
      int j = i - 1;
      for (; j >= 0 && rows[r * 12 + j] > value; j--) rows[r * 12 + j + 1] = rows[r * 12 + j];
      rows[r * 12 + j + 1] = value;
    }
}

/* Rows in which nothing is below the bound keep their old index. */
static void least_below(int *index, float *bound, const float *a, int count, int n) {
  for (int r = 0; r < count; r++)  // expect: guarded, tasks
    for (int c = 0; c < n; c++)
      if (a[r * n + c] < bound[r]) bound[r] = a[r * n + c], index[r] = c;
}

static void histograms(double *sums, const unsigned char *bins, const float *terms,
                       int rows, int features, int width) {
  for (int r = 0; r < rows; r++)  // expect: sparse, tasks
    for (int f = 0; f < features; f++) sums[f * width + bins[r * features + f]] += terms[r];
}

static void scale_planes(float *out, const float *in, const float *gain, int planes,
                         int height, int width) {
  for (int c = 0; c < planes; c++)  // expect: guarded, tasks
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++)
        out[(c * height + y) * width + x] += in[(c * height + y) * width + x] * gain[c];
}

static void byte_distances(int *closest, const unsigned char *a, const unsigned char *b,
                           int count, int n, int d) {
  for (int q = 0; q < count; q++) {  // expect: guarded, tasks
    int best = 1 << 30;
    for (int p = 0; p < n; p++) {
      int distance = 0;
      for (int i = 0; i < d; i++) distance += (a[q * d + i] - b[p * d + i]) * (a[q * d + i] - b[p * d + i]);
      if (distance < best) best = distance, closest[q] = p;
    }
  }
}

/* The load that the state chooses comes before the store. */
static void follow(int *ends, float *a, const float *x, int count, int n) {
  for (int r = 0; r < count; r++) {  // expect: guarded, tasks
    int s = 0;
    for (int i = 0; i < n; i++) {
      s = a[(r * n + i) * 2 + (s & 1)] > 0;
      a[(r * n + i) * 2] = expf(x[i]);
      ends[r] += s;
    }
  }
}

static void off_diagonal(int *sums, const signed char *a, int n) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    int sum = 0;
    for (int j = 0; j < n; j++)
      if (j != i) sum += a[i * n + j] * a[j];
    sums[i] = sum;
  }
}

int main(void) {
  const int sizes[] = {0, 1, 3, 7, 16, 19, 33, 70};
  static int found[70 * K];
  static unsigned char bytes[2100 * 70];
  static double sums[70 * 64 + 256];
  for (int s = 0; s < 24; s++) {
    const int count = sizes[s % 8], n = sizes[(s * 3 + s / 8) % 8], d = sizes[(s * 5 + 3) % 8];
    float *a = floats(70 * 70 * 70), *b = floats(70 * 70 * 70), *best = floats(70 * K);
    nearest(found, best, a, b, count, n, d);
    show("nearest", found, sizeof found);
    least_below(found, b, a, count, n);
    show("least", found, sizeof found);
    sort_rows(b, count);
    scale_planes(b, a, best, count, s == 5 ? -n : n, s == 5 ? -d : d);
    show("planes", b, 70 * 70 * 70 * sizeof *b);
    for (int i = 0; i < 2100 * d; i++) bytes[i] = (unsigned)(a[i] * a[i] * 9973) % 64;
    /* One index lies in the next feature's table, at the end or in the middle. */
    if (s % 3 && d > 0) bytes[s % 3 == 1 ? 2100 * d - 2 : 999 * d] = 70;
    histograms(sums, bytes, a, 2100, d, 64);
    show("histograms", sums, sizeof sums);
    byte_distances(found, bytes, bytes + 5000, count, n, d);
    show("bytes", found, sizeof found);
    off_diagonal(found, (signed char *)bytes, n);
    follow(found, a, b, count, n);
    show("others", found, sizeof found);
    free(a), free(b), free(best);
  }
  return 0;
}
