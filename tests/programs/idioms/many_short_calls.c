/* Sites that are called often enough to be tried both ways, with results,
 * failing guards, nested sites and a rare arm; and blocks that are freed and
 * allocated again in between. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1500, ROWS = 12 };

static int count_above(const float* x, int n, float bar) {
  int i, count = 0;
  for (i = 0; i < n; i++) count += x[i] > bar;  // expect: reduction, tasks
  return count + i;
}

static void blend(float* to, const float* from, int n) {
  for (int i = 0; i < n; i++) to[i] = to[i] * 0.5f + from[i] * 0.25f + 0.1f;
}

static void attract(float** force, const float* x, int n) {
  for (int r = 0; r < ROWS; r++) {
    float sum = 0;
    for (int j = 0; j < n; j++) {
      const float d = x[r] - x[j];
      if (d * d < 1e-6f) {
        const float q = sqrtf(d * d + 1);
        sum += 1 / q + 2 / (q + 1) + sqrtf(q + 2) / (q + 3) + sqrtf(q + 4);
      }
    }
    force[r][0] += sum;
  }
}

int main(void) {
  float* x = malloc((N + 1) * sizeof *x);
  for (int i = 0; i <= N; i++) x[i] = i * 37 % 101 * 0.01f;
  double total = 0;
  for (volatile int round = 0; round < 170; round++) {
    float* rows[ROWS];
    for (int r = 0; r < ROWS; r++) rows[r] = calloc(1 + r * 700, sizeof(float));
    attract(rows, x, N);
    blend(x + 1, x, N);
    blend(rows[3], x, N);
    total += count_above(x, N, 0.4f) + rows[3][9] + rows[5][99];
    rows[1] = realloc(rows[1], 9000);
    for (int r = 0; r < ROWS; r++) {
      total += rows[r][0];
      memset(rows[r], 0x55, (1 + r * 700) * sizeof(float));
      free(rows[r]);
    }
  }
  printf("%a\n", total);
}
