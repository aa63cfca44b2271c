// Loops that conflict only through index data.
#include <math.h>

#include "show.h"

enum { COUNT = 3000, ROWS = 90, RANK = 20 };

typedef struct {
  int user, item;
  float value;
} Rating;

static int* indices(int count, int limit) {
  static unsigned state = 7;
  int* data = malloc(count * sizeof *data);
  if (!data) exit(1);
  for (int i = 0; i < count; i++) {
    state = state * 1664525u + 1013904223u;
    data[i] = (int)((state >> 8) % limit * ((state >> 20) % limit) / limit);
  }
  return data;
}

static double shuffled(const Rating* r, const int* order, int n, float** p,
                       float** q, int rank) {
  double loss = 0;
  for (int k = 0; k < n; k++) {  // expect: sparse, tasks
    const Rating* own = &r[order[k]];
    float error = own->value;
    for (int f = 0; f < rank; f++) error -= p[own->user][f] * q[own->item][f];
    error = tanhf(error);
    loss += error * error;
    for (int f = 0; f < rank; f++) {
      p[own->user][f] += 0.001f * error * q[own->item][f];
      q[own->item][f] += 0.001f * error * p[own->user][f];
    }
  }
  return loss;
}

static void embedding_gradient(float* table, const float* rows,
                               const int* token, int n, int size) {
  for (int k = 0; k < n; k++)  // expect: sparse, tasks
    for (int f = 0; f < size; f++)
      table[token[k] * size + f] += rows[k * size + f];
}

static void edges(float* x, const int* from, const int* to, int n, int size) {
  for (int k = 0; k < n; k++) {  // expect: sparse, tasks
    for (int f = 0; f < size; f++) {
      const float flow = (x[from[k] * size + f] - x[to[k] * size + f]) / 8;
      x[from[k] * size + f] -= flow;
      x[to[k] * size + f] += flow;
    }
  }
}

static void histogram(float* bins, const int* bin, const float* weight, int n) {
  for (int k = 0; k < n; k++) {  // expect: sparse, tasks
    bins[bin[k]] += weight[k];
  }
}

static void centres(float* sums, int* members, const float* points,
                    const int* cluster, int n, int size) {
  for (int k = 0; k < n; k++) {  // expect: sparse, tasks
    members[cluster[k]]++;
    for (int f = 0; f < size; f++)
      sums[cluster[k] * size + f] += points[k * size + f];
  }
}

static void transposed_product(float* y, const int* start, const int* column,
                               const float* value, const float* x, int n) {
  for (int r = 0; r < n; r++)  // expect: sparse, tasks
    for (int j = start[r]; j < start[r + 1]; j++)
      y[column[j]] += value[j] * x[r];
}

static unsigned sampled(float* w, const int* word, int n, int size,
                        unsigned seed) {
  for (int k = 0; k < n; k++) {  // expect: serial, tasks
    seed = seed * 1664525u + 1013904223u;
    const int other = (seed >> 8) % ROWS;
    for (int f = 0; f < size; f++)
      w[other * size + f] -= w[word[k] * size + f] / 64;
  }
  return seed;
}

static void chases(float* x, int* next, int n) {
  for (int k = 0; k < n; k++) {  // expect: serial
    x[next[k]] += 1;
    next[next[k]] = k % ROWS;
  }
}

int main(void) {
  int *user = indices(COUNT, ROWS), *item = indices(COUNT, ROWS),
      *order = indices(COUNT, COUNT);
  float *p = floats(ROWS * RANK), *q = floats(ROWS * RANK),
        *data = floats(COUNT * RANK);
  static Rating ratings[COUNT];
  static float *p_rows[ROWS], *q_rows[ROWS];
  static int members[ROWS], start[COUNT / 3 + 1];
  for (int k = 0; k < COUNT; k++)
    ratings[k] = (Rating){user[k], item[k], data[k]};
  for (int i = 0; i < ROWS; i++)
    p_rows[i] = p + i * RANK, q_rows[i] = q + (ROWS - 1 - i) * RANK;
  for (int r = 0; r < COUNT / 3; r++) start[r + 1] = start[r] + r % 6;
  for (int epoch = 0; epoch < 5; epoch++) {
    if (epoch == 3) order[COUNT - 1] = user[COUNT - 1] = item[COUNT - 1] = 1;
    const int n = epoch == 4 ? 0 : COUNT;
    printf("%a\n", shuffled(ratings, order, n, p_rows, q_rows, RANK));
    embedding_gradient(p, data, user, n, RANK);
    edges(q, user, item, n, RANK);
    histogram(p, item, data, n);
    centres(q, members, data, item, n, RANK);
    transposed_product(p, start, user, data, q, n / 3);
    printf("%u\n", sampled(q, item, n, RANK, epoch));
    show("p", p, ROWS * RANK * sizeof *p);
    show("q", q, ROWS * RANK * sizeof *q);
  }
  chases(p, user, COUNT);
  show("chased", p, ROWS * sizeof *p);
  show("members", members, sizeof members);
  return 0;
}
