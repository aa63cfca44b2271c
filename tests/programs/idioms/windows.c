/* Sliding windows: padded borders, and sums scattered into overlapping ones. */
#include "show.h"

static void convolve(float *y, const float *x, const float *w, int filters,
                     int side, int k, int pad) {
  for (int f = 0; f < filters; f++)  // expect: guarded, tasks
    for (int r = 0; r < side; r++)
      for (int c = 0; c < side; c++) {
        float sum = 0;
        for (int i = 0; i < k; i++)
          for (int j = 0; j < k; j++) {
            int row = r + i - pad, column = c + j - pad;
            if (row < 0 || row >= side || column < 0 || column >= side) continue;
            sum += x[row * side + column] * w[(f * k + i) * k + j];
          }
        y[(f * side + r) * side + c] = sum;
      }
}

static void scatter(float *dx, const float *dy, const float *w, int planes,
                    int side, int k) {
  int out = side - k + 1;
  for (int p = 0; p < planes; p++)  // expect: guarded, tasks
    for (int r = 0; r < out; r++)
      for (int c = 0; c < out; c++)
        for (int i = 0; i < k; i++)
          for (int j = 0; j < k; j++)
            dx[(p * side + r + i) * side + c + j] +=
                dy[(p * out + r) * out + c] * w[i * k + j];
}

static void scatter_in_steps(float *dx, const float *dy, const float *w, int planes,
                             int side, int out, int k, int step, int pad) {
  for (int p = 0; p < planes; p++)  // expect: guarded, tasks
    for (int r = 0; r < out; r++)
      for (int c = 0; c < out; c++)
        for (int i = 0; i < k; i++)
          for (int j = 0; j < k; j++) {
            int row = r * step - pad + i, column = c * step - pad + j;
            if (row >= 0 && row < side && column >= 0 && column < side)
              dx[(p * side + row) * side + column] += dy[(p * out + r) * out + c] * w[i * k + j];
          }
}

int main(void) {
  enum { PLANES = 5 };
  const int sides[] = {0, 1, 2, 7, 15, 16, 17, 33};
  for (int s = 0; s < 8; s++)
    for (int k = 1; k <= 5; k += 2) {
      int side = sides[s], count = PLANES * side * side;
      float *x = floats(count), *y = floats(count), *w = floats(PLANES * k * k);
      for (int pad = 0; pad <= k; pad++) {
        convolve(y, x, w, PLANES, side, k, pad);
        show("forward", y, count * sizeof *y);
      }
      scatter(x, y, w, PLANES, side, k);
      show("backward", x, count * sizeof *x);
      scatter_in_steps(x, y, w, PLANES, side, side / 2, 3 * (k > 1), 2, 1);
      show("steps", x, count * sizeof *x);
      free(x), free(y), free(w);
    }
  return 0;
}
