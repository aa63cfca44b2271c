/* Nests in which each point needs its neighbours' new values. */
#include <math.h>

#include "show.h"

static void relax(float *a, int height, int width) {
  for (int y = 1; y < height - 1; y++)  // expect: serial, tasks
    for (int x = 1; x < width - 1; x++) {
      float *p = a + y * width + x;
      *p = (p[-width - 1] + p[-width] + p[-width + 1] + p[-1] + p[0] + p[1] +
            p[width - 1] + p[width] + p[width + 1]) / 9;
    }
}

static int align(int *table, const float *a, const float *b, int n, int m) {
  int best = 0;
  for (int j = 0; j <= m; j++) table[j] = 0;
  for (int i = 1; i <= n; i++) {  // expect: serial, tasks
    int *row = table + i * (m + 1);
    const int *above = row - (m + 1);
    row[0] = 0;
    for (int j = 1; j <= m; j++) {
      int score = above[j - 1] + (a[i - 1] * b[j - 1] > 0 ? 2 : -1);
      if (above[j] - 1 > score) score = above[j] - 1;
      if (row[j - 1] - 1 > score) score = row[j - 1] - 1;
      row[j] = score;
      if (score > best) best = score;
    }
  }
  return best;
}

static void warp(float **cost, const float *a, const float *b, int n, int m) {
  for (int i = n - 2; i >= 0; i--)  // expect: serial, tasks
    for (int j = m - 2; j >= 0; j--)
      cost[i][j] = fabsf(a[i] - b[j]) +
                   fminf(cost[i + 1][j + 1], fminf(cost[i + 1][j], cost[i][j + 1]));
}

/* No skew helps: a row needs all of the one above. */
static void mirror(float *a, int height, int width) {
  for (int y = 1; y < height; y++)
    for (int x = 1; x < width; x++)
      a[y * width + x] = a[y * width + x - 1] / 2 + a[y * width - x];
}

/* Recurrences along rows, and along columns, of which the other loop is free. */
static void smooth(float *a, float *b, int height, int width) {
  for (int y = 0; y < height; y++) {  // expect: guarded, tasks
    float mean = y, last = 0;
    for (int x = 0; x < width; x++) {
      if (x % 5 == 0) last = mean;
      a[y * width + x] = mean = 0.9f * mean + a[y * width + x] - last / 8;
    }
    b[y] = mean;
  }
  for (int x = 0; x < width; x++) {  // expect: guarded, tasks
    float total = 0;
    for (int y = height - 1; y >= 0; y--) a[y * width + x] = total = total / 2 + a[y * width + x];
  }
}

int main(void) {
  const int sizes[][2] = {{0, 5}, {1, 1},   {3, 3},   {7, 40},   {8, 2},    {9, 17},
                          {10, 11}, {23, 31}, {67, 19}, {131, 385}, {200, 1601}};
  for (int s = 0; s < 11; s++) {
    const int n = sizes[s][0], m = sizes[s][1];
    float *grid = floats(n * m), *a = floats(n), *b = floats(m);
    int *table = calloc((n + 1) * (m + 1), sizeof *table);
    float **rows = calloc(n + 1, sizeof *rows);
    for (int i = 0; i < n; i++) rows[i] = grid + (n - 1 - i) * m;
    for (int sweep = 0; sweep < 5; sweep++) relax(grid, n, m);
    show("relax", grid, n * m * sizeof *grid);
    printf("%d\n", align(table, a, b, n, m));
    show("align", table, (n + 1) * (m + 1) * sizeof *table);
    warp(rows, a, b, n, m);
    show("warp", grid, n * m * sizeof *grid);
    smooth(grid, a, n, m);
    show("smooth", grid, n * m * sizeof *grid);
    show("means", a, n * sizeof *a);
    mirror(grid, n, m);
    show("mirror", grid, n * m * sizeof *grid);
  }
}
