// Histograms that keep several totals for each bin, in arrays of their own. The
// last feature has one bin, and its table ends at a page that may not be read.
#include <fenv.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "show.h"

typedef struct {
  int rows, features, bins;
  const unsigned char *bytes;
  const short *shorts;
  const float *gradients, *hessians;
} Data;

#define HISTOGRAM(name) __attribute__((noinline)) void name(Data d, void *first, void *second, void *third)

HISTOGRAM(sums_and_counts) {
  double *sums = first;
  unsigned *counts = second;
  for (int i = 0; i < d.rows; i++) {  // expect: sparse, tasks
    for (int f = 0; f < d.features; f++) {
      sums[f * d.bins + d.bytes[i * d.features + f]] += d.gradients[i];
      counts[f * d.bins + d.bytes[i * d.features + f]]++;
    }
  }
}

HISTOGRAM(three_of_floats) {
  float *gradients = first, *hessians = second;
  long *counts = third;
  for (int i = 0; i < d.rows; i++) {  // expect: sparse, tasks
    const float g = d.gradients[i], h = d.hessians[i] * d.hessians[i];
    const short *row = d.shorts + i * d.features;
    for (int f = 0; f < d.features; f++) {
      const int bin = f * d.bins + row[f] + 5;
      counts[bin] += 1;
      gradients[bin] += g;
      hessians[bin] += h;
    }
  }
}

HISTOGRAM(moments) {
  double *sums = first, *squares = second, *cubes = third;
  for (int i = d.rows - 1; i >= 0; i--) {  // expect: sparse, tasks
    const double x = d.gradients[i];
    for (int f = 0; f < d.features; f++) {
      const int bin = f * d.bins + d.bytes[i * d.features + f];
      sums[bin] += x, squares[bin] += x * x, cubes[bin] += x * x * x;
    }
  }
}

// Its terms differ from feature to feature.
HISTOGRAM(by_feature) {
  float *sums = first;
  unsigned *counts = second;
  for (int i = 0; i < d.rows; i++) {
    for (int f = 0; f < d.features; f++) {
      sums[f * d.bins + d.bytes[i * d.features + f]] += d.gradients[i] * f;
      counts[f * d.bins + d.bytes[i * d.features + f]] += 2;
    }
  }
}

enum { MOST_ROWS = 17000, MOST_BINS = 120000, ROOM = 1 << 17, PAGE = 1 << 16 };

// `gap` bytes short of the page.
static char *table(int which, int bytes, int gap) {
  static char *areas[3];
  if (!areas[which]) {
    areas[which] = mmap(0, ROOM + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(areas[which], ROOM, PROT_READ | PROT_WRITE)) exit(1);
  }
  char *start = areas[which] + ROOM - gap - bytes;
  for (int i = 0; i < bytes; i++) start[i] = i % 61;
  return start;
}

int main(void) {
  static unsigned char bytes[MOST_BINS];
  static short shorts[MOST_BINS];
  Data d = {0, 0, 0, bytes, shorts, floats(MOST_ROWS), floats(MOST_ROWS)};
  // Rows, features and bins.
  const int shapes[][3] = {{MOST_ROWS, 7, 64}, {4200, 27, 256}, {300, 130, 13}, {40, 5, 64}, {0, 3, 8}, {900, 0, 8}};
  void (*const histograms[])(Data, void *, void *, void *) = {sums_and_counts, three_of_floats, moments, by_feature};
  const int sizes[][3] = {{8, 4, 1}, {4, 4, 8}, {8, 8, 8}, {4, 4, 1}};
  unsigned state = 1;
  for (int s = 0; s < 12; s++) {
    d.rows = shapes[s / 2][0], d.features = shapes[s / 2][1], d.bins = shapes[s / 2][2];
    for (int i = 0; i < d.rows * d.features; i++) {
      state = state * 1664525u + 1013904223u;
      bytes[i] = i % d.features == d.features - 1 ? 0 : (state >> 9) % (1 + (state >> 20) % d.bins);
      shorts[i] = bytes[i] - 5;
    }
    const int count = d.features ? (d.features - 1) * d.bins + 1 : 0;
    for (int h = 0; h < 4; h++) {
      char *tables[3];
      for (int t = 0; t < 3; t++) tables[t] = table(t, count * sizes[h][t], s % 2 * 4096);
      if (h == 0 && count) memset(tables[1], UCHAR_MAX, 4);
      feclearexcept(FE_ALL_EXCEPT);
      histograms[h](d, tables[0], tables[1], tables[2]);
      printf("%d %d %#x\n", s, h, d.features ? fetestexcept(FE_ALL_EXCEPT) : 0);
      for (int t = 0; t < 3; t++) show("totals", tables[t], count * sizes[h][t]);
    }
  }
  return 0;
}
