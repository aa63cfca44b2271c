/* A small recurrent network whose sizes stand in struct fields. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int rows, cols;
  float* data;
} Matrix;

Matrix make(int rows, int cols) {
  Matrix m = {rows, cols, malloc(sizeof(float) * rows * cols)};
  if (!m.data) exit(1);
  for (int i = 0; i < rows * cols; i++) m.data[i] = (i * 7 % 13 - 6) * 0.04f;
  return m;
}

void multiply(Matrix* out, const Matrix* a, const Matrix* b) {
  for (int r = 0; r < a->rows; r++) {
    for (int c = 0; c < b->cols; c++) {
      float sum = 0;
      for (int k = 0; k < a->cols; k++) {
        sum += a->data[r * a->cols + k] * b->data[k * b->cols + c];
      }
      out->data[r * out->cols + c] = sum;
    }
  }
}

void squash(Matrix* out, const Matrix* in, float input) {
  for (int i = 0; i < in->rows * in->cols; i++) {
    float x = in->data[i] + input;
    out->data[i] = x / (1 + x * x);
  }
}

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 6;
  Matrix weight = make(n, n), state = make(n, 1), next = make(n, 1);
  double total = 0;
  for (int step = 0; step < 8000000; step++) {
    multiply(&next, &weight, &state);
    squash(&state, &next, (step & 7) * 0.1f);
    total += state.data[0];
  }
  printf("%a\n", total);
  return 0;
}
