/* Matrices as tables of row pointers. */
#include <math.h>

#include "show.h"

static float **matrix(int rows, int columns) {
  float **m = malloc(rows * sizeof *m);
  for (int i = 0; i < rows; i++) m[i] = floats(columns);
  return m;
}

static float ***volume(int planes, int rows, int columns) {
  float ***v = malloc(planes * sizeof *v);
  for (int p = 0; p < planes; p++) v[p] = matrix(rows, columns);
  return v;
}

static void show_matrix(const char *name, float **m, int rows, int columns) {
  for (int i = 0; i < rows; i++) show(name, m[i], columns * sizeof(float));
}

static void product(float **c, float **a, float **b, int n, int m, int depth) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) {
      c[i][j] = 0;
      for (int k = 0; k < depth; k++) c[i][j] += a[i][k] * b[k][j];
    }
}

static void smooth(float **to, float **from, int n, int m) {
  for (int i = 1; i < n - 1; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) to[i][j] = (from[i - 1][j] + from[i + 1][j]) / 2;
}

static void running(float **a, int n, int m) {
  for (int i = 1; i < n; i++)  // expect: serial, tasks
    for (int j = 0; j < m; j++) a[i][j] += a[i - 1][j] / 2;
}

static void convolve(float ***out, float ***in, float ***w, int planes, int n) {
  for (int p = 0; p < planes; p++)  // expect: guarded, tasks
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float sum = 0;
        for (int dy = 0; dy < 5; dy++)
          for (int dx = 0; dx < 5; dx++) {
            int row = y + dy - 2, column = x + dx - 2;
            if (row >= 0 && row < n && column >= 0 && column < n)
              sum += in[p][row][column] * w[p][dy][dx];
          }
        out[p][y][x] = sum;
      }
}

typedef struct {
  int count;
  float *weights;
  float output;
} Neuron;

static void fire(Neuron *neurons, const float *x, int n) {
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    neurons[i].output = 0;
    for (int k = 0; k < neurons[i].count; k++) neurons[i].output += neurons[i].weights[k] * x[k];
  }
}

static void decay(Neuron *neurons, int n) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int k = 0; k < neurons[i].count; k++) neurons[i].weights[k] *= neurons[i].output;
}

static void gather(float **to, float **from, const int *order, int n, int m) {
  for (int i = 0; i < n; i++)  // expect: guarded, tasks
    for (int j = 0; j < m; j++) to[i][j] = tanhf(from[order[i]][j]);
}

static void scatter(float **to, float **from, const int *order, int n, int m) {
  for (int i = 0; i < n; i++)  // expect: sparse
    for (int j = 0; j < m; j++) to[order[i]][j] += from[i][j];
}

/* Rows that are not wanted hold null, or a pointer to nowhere. */
static void some(float ***v, const int *wanted, int n, int m) {
  for (int i = 0; i < n; i++)
    if (wanted[i])
      for (int j = 0; j < m; j++) v[i][0][j] += 1;
}

int main(void) {
  enum { N = 37, M = 45, K = 29 };
  float **a = matrix(N, K), **b = matrix(K, M), **c = matrix(N, M), **d = matrix(N, M);
  product(c, a, b, N, M, K);
  smooth(d, c, N, M);
  running(d, N, M);
  show_matrix("apart", d, N, M);

  /* The same row twice, rows that overlap, and a row shared with an input. */
  float *kept = d[7];
  d[7] = d[30];
  smooth(d, c, N, M);
  running(d, N, M);
  d[7] = kept;
  d[8] = kept + 3;
  running(d, N, M - 3);
  d[8] = c[20];
  smooth(d, c, N, M);
  smooth(c, c, N, M);
  product(c, c, b, N, M, K);
  show_matrix("shared", c, N, M);
  show_matrix("shared", d, N, M);

  int order[N], wanted[N];
  for (int i = 0; i < N; i++) order[i] = i * 7 % 11, wanted[i] = i % 3 == 0;
  float **e = matrix(N, M);
  gather(e, c, order, N, M);
  scatter(c, e, order, N, M);
  show_matrix("indexed", c, N, M);

  float ***in = volume(3, 19, 19), ***out = volume(3, 19, 19), ***w = volume(3, 5, 5);
  convolve(out, in, w, 3, 19);
  /* Two planes that share their table. */
  out[2] = out[0];
  convolve(out, out, w, 3, 19);
  for (int p = 0; p < 3; p++) show_matrix("planes", out[p], 19, 19);

  Neuron neurons[N];
  for (int i = 0; i < N; i++) neurons[i] = (Neuron){i % K, i % K ? floats(i % K) : 0, 0};
  fire(neurons, a[0], N);
  decay(neurons, N);
  fire(neurons, &neurons[0].output, 2);
  for (int i = 0; i < N; i++) show("neuron", neurons[i].weights, neurons[i].count * sizeof(float));

  float ***holes = volume(N, 1, M);
  some(holes, wanted, N, M);
  holes[1] = 0;
  holes[2] = (float **)0x100000000000;
  some(holes, wanted, N, M);
  for (int i = 0; i < N; i += 3) show_matrix("holes", holes[i], 1, M);
}
