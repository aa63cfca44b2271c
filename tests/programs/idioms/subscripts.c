// The ways in which ML programs find their elements.
#include <math.h>
#include <string.h>

#include "show.h"

typedef struct {
  int rows, cols, stride;
  float *data;
} Matrix;

static float *at(Matrix m, int r, int c) { return m.data + r * m.stride + c; }

static float clamped(float x) {
  if (x > 2) return 2;
  return x < -2 ? -2 : x;
}

static void through_fields(Matrix *out, const Matrix *in) {
#pragma omp parallel for
  for (int r = 0; r < in->rows; r++)  // expect: guarded, tasks
    for (int c = 0; c < in->cols; c++) *at(*out, r, c) = clamped(*at(*in, r, c));
}

static int old_style(float *out, const float *in, int rows, int cols) {
  int r, c;
  float total;
  for (r = 0; r < rows; r++) {  // expect: guarded, tasks
    total = 0;
    for (c = 0; c < cols; c++) total += in[r * cols + c];
    out[r] = total;
  }
  return r * 1000 + c;
}

static void transpose(float *out, const float *in, int rows, int cols) {
  for (int i = 0; i < rows * cols; i++)  // expect: guarded, tasks
    out[i % cols * rows + i / cols] = in[i];
}

static void smooth_rows(float *out, const float *in, int rows, int cols) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    float row[cols];
    memcpy(row, in + r * cols, sizeof(float) * cols);
    for (int c = 1; c < cols; c++) row[c] += 0.5f * row[c - 1];  // expect: serial
    for (int c = 0; c < cols; c++) {
      if (row[c] < 0) continue;
      out[r * cols + c] = sqrtf(row[c]);
    }
  }
}

static void lower_triangle(int n, float a[n][n], const float *x) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = i + 1; j < n; j++) a[i][j] = x[i] * x[j];
}

static void add_in_place(float *out, const float *a, const float *b, int rows, int cols) {
  for (int r = 0; r < rows; r++)  // expect: guarded, tasks
    for (int c = 0; c < cols; c++) out[r * cols + c] = a[r * cols + c] + b[r * cols + c];
}

static void mirror(float a[37][37], int n, int row) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = i + 1; j < n; j++) a[j][i] = a[i][j];
  for (int j = 0; j < n; j++) a[row][j] += a[row - 1][j];  // expect: guarded, tasks
}

static void bumping(float *out, const float *in, int n) {
  for (const float *end = in + n; in != end;) *out++ = 2 * *in++;  // expect: guarded, tasks
}

static void embed(float *out, const float *table, const int *tokens, int n, int width) {
  for (int t = 0; t < n; t++)  // expect: guarded, tasks
    for (int i = 0; i < width; i++) out[t * width + i] = table[tokens[t] * width + i];
}

static void unembed(float *table, const float *in, const int *tokens, int n, int width) {
  for (int t = 0; t < n; t++)  // expect: sparse, tasks
    for (int i = 0; i < width; i++) table[tokens[t] * width + i] += in[t * width + i];
}

int main(void) {
  enum { ROWS = 37, COLS = 21, SIZE = ROWS * ROWS };
  float *arena = floats(3 * SIZE), *a = arena, *b = a + SIZE, *c = b + SIZE;
  int tokens[ROWS];
  for (int i = 0; i < ROWS; i++) tokens[i] = i * i % 11;  // expect: parallel, tasks
  Matrix from = {ROWS, COLS, COLS + 3, a}, to = {ROWS, COLS, COLS, b};
  through_fields(&to, &from);
  printf("%d\n", old_style(c, b, ROWS, COLS));
  transpose(a, b, ROWS, COLS);
  smooth_rows(b, a, ROWS, COLS);
  show("arena", arena, 3 * SIZE * sizeof *arena);
  lower_triangle(ROWS, (float (*)[ROWS])c, b);
  mirror((float (*)[ROWS])c, ROWS, 5);
  add_in_place(c, c, b, ROWS, COLS);
  bumping(a, c, 300);
  embed(b, a, tokens, ROWS, COLS);
  unembed(c, b, tokens, ROWS, COLS);
  show("arena", arena, 3 * SIZE * sizeof *arena);
  return 0;
}
