// Loops that no kernel can run, and whose iterations run ahead as tasks.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "show.h"

enum { N = 240, D = 12 };

typedef struct {
  int index;
  float value;
} Entry;

typedef struct Node {
  int feature;
  float threshold;
  struct Node *low, *high;
} Node;

typedef struct {
  int size;
  float *data;
} Vector;

static float merge(const Entry *a, const Entry *b) {
  float sum = 0;
  while (a->index >= 0 && b->index >= 0) {
    if (a->index == b->index) {
      sum += a->value * b->value;
      a++, b++;
    } else if (a->index < b->index) {
      a++;
    } else {
      b++;
    }
  }
  return sum;
}

static Node *grow(int depth) {
  Node *node = calloc(1, sizeof *node);
  node->feature = rand() % D;
  node->threshold = rand() % 200 / 100.0f - 1;
  if (depth == 0) return node;
  node->low = grow(depth - 1);
  node->high = grow(depth - 1);
  return node;
}

static float predict(const Node *node, const float *row) {
  if (node->low == NULL) return node->threshold;
  return predict(row[node->feature] < node->threshold ? node->low : node->high, row);
}

static Vector *scaled(const float *row, float factor) {
  Vector *result = malloc(sizeof *result);
  result->size = D;
  result->data = malloc(D * sizeof *result->data);
  for (int k = 0; k < D; k++) result->data[k] = row[k] * factor;
  return result;
}

static void release(Vector *vector) {
  free(vector->data);
  free(vector);
}

static int compare(const void *a, const void *b) {
  return (((const Entry *)a)->value > ((const Entry *)b)->value) -
         (((const Entry *)a)->value < ((const Entry *)b)->value);
}

int main(void) {
  float *x = floats(N * D), *out = floats(N), *gradient = floats(D);
  static Entry rows[N][D + 1];
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    int count = 0;
    for (int k = 0; k < D; k++) {
      if (rand() % 3) rows[i][count++] = (Entry){k, x[i * D + k]};
    }
    rows[i][count].index = -1;
  }
  for (int i = 0; i < N; i++) out[i] = merge(rows[i], rows[7]);  // expect: speculative, tasks
  show("merge", out, N * sizeof *out);

  const Node *tree = grow(5);
  double total = 0;
  for (int i = 0; i < N; i++) total += predict(tree, x + i * D);  // expect: speculative, tasks
  show("tree", &total, sizeof total);

  static Vector *kept[N];
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    Vector *twice = scaled(x + i * D, 2);
    kept[i] = scaled(twice->data, out[i]);
    for (int k = 0; k < D; k++) gradient[k] += twice->data[k];
    release(twice);
    if (i % 60 == 0) printf("row %d of %s: %g\n", i, "x", kept[i]->data[1]);
  }
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    out[i] = tanhf(kept[i]->data[i % D]);
    release(kept[i]);
  }
  show("blocks", out, N * sizeof *out);
  show("gradient", gradient, D * sizeof *gradient);

  errno = 0;
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    unsigned seed = i;
    int exponent;
    out[i] = lgamma(1 + fabs(x[i]));
    out[i] += frexp(x[i], &exponent);
    out[i] += exponent + rand_r(&seed) % 5;
    if (i == 100) out[i] = isnan(log(-1 - fabs(x[i])));
  }
  printf("errno %d\n", errno);
  errno = 0;
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double unused = sqrt(i % 50 == 49 ? -1 - fabs(x[i]) : i);
    out[i] += lgamma(1 + fabs(x[i]));
    (void)unused;
  }
  printf("errno %d\n", errno);
  show("library", out, N * sizeof *out);

  int found = 0, best = 0;
  for (found = 0; found < N; found++) {  // expect: speculative, tasks
    if (merge(rows[found], rows[found]) > merge(rows[best], rows[best])) best = found;
    if (found > 200 && x[found] > 0.5f) break;
  }
  printf("%d %d, then %d\n", found, best, rand());

  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    Entry order[D];
    for (int k = 0; k < D; k++) order[k] = (Entry){k, (int)(x[i * D + k] * 2)};
    qsort(order, D, sizeof *order, compare);
    out[i] = order[1].index * 100 + order[D / 2].index;
  }
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    struct {
      Entry key;
      float row[D];
    } records[7];
    for (int k = 0; k < 7; k++) {
      records[k].key = (Entry){k, (int)(x[i * D + k] * 2)};
      memcpy(records[k].row, x + (i + k) % N * D, sizeof records[k].row);
    }
    qsort(records, 7, sizeof *records, compare);
    out[i] += records[2].key.index + records[5].row[3];
  }
  show("ties", out, N * sizeof *out);
  return 0;
}
