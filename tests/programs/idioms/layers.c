/* Ops of each kind that a device takes, with the host's code between them. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 70, kColumns = 67, kDepth = 35 };

static void Layer(float* y, const float* x, const float* w, const float* bias,
                  int rows, int columns, int depth) {
  for (int r = 0; r < rows; r++) {
    for (int c = 0; c < columns; c++) {
      float sum = bias ? bias[c] : 0;
      for (int k = 0; k < depth; k++) sum += x[(r * depth) + k] * w[(c * depth) + k];
      y[(r * columns) + c] = sum;
    }
  }
}

static void Normalise(float* y, short* signs, int count) {
  for (int i = 0; i < count; i++) {
    signs[i] = (short)(y[i] < 0);
    y[i] = y[i] / 3 + (float)(sqrtf(y[i] + 9) > 3) + (float)fabs(y[i] * 1e-40);
  }
}

int main(void) {
  static float x[kRows * kDepth];
  static float w[kColumns * kDepth];
  static short signs[kRows * kColumns];
  float* y = calloc((size_t)kRows * kColumns, sizeof *y);
  srand(1);
  for (int i = 0; i < kRows * kDepth; i++) x[i] = (float)(rand() % 2001 - 1000) / 377;
  for (int i = 0; i < kColumns * kDepth; i++) w[i] = (float)(rand() % 2001 - 1000) / 911;
  errno = 0;
  for (int step = 0; step < 4; step++) {
    Layer(y, x, w, step % 2 ? x : NULL, kRows, kColumns, kDepth);
    Normalise(y, signs, kRows * kColumns);
    x[step] = y[step + 1];
  }
  const int error = errno;
  unsigned hash = 0;
  for (int i = 0; i < kRows * kColumns; i++) {
    unsigned bits = 0;
    memcpy(&bits, &y[i], sizeof bits);
    hash = hash * 31 + bits + signs[i];
  }
  printf("%x, errno %d\n", hash, error);
  free(y);
  return 0;
}
