/* A graph convolution and its backward pass, over a list of edges. */
#include "data.h"

enum { NODES = 20000, EDGES = 300000, WIDTH = 32 };

static int from[EDGES], to[EDGES];
static float weight[EDGES];

static void propagate(float* out, const float* in, const int* source,
                      const int* target) {
  memset(out, 0, sizeof(float) * NODES * WIDTH);
#pragma omp parallel for reduction(+ : out[ : NODES * WIDTH])
  for (int e = 0; e < EDGES; e++) {
    for (int i = 0; i < WIDTH; i++)
      out[target[e] * WIDTH + i] += weight[e] * in[source[e] * WIDTH + i];
  }
}

int main(void) {
  for (int e = 0; e < EDGES; e++) {
    from[e] = (uniform() + 1) / 2 * (NODES - 1);
    to[e] = (uniform() + 1) / 2 * (NODES - 1);
    weight[e] = (uniform() + 1) / 15;
  }
  float* x = random_floats(NODES * WIDTH, 1);
  float* wanted = random_floats(NODES * WIDTH, 1);
  float* h = zeros(NODES * WIDTH, sizeof(float));
  float* change = zeros(NODES * WIDTH, sizeof(float));
  for (int step = 0; step < 60; step++) {
    propagate(h, x, from, to);
#pragma omp parallel for
    for (int i = 0; i < NODES * WIDTH; i++) h[i] -= wanted[i];
    propagate(change, h, to, from);
#pragma omp parallel for
    for (int i = 0; i < NODES * WIDTH; i++) x[i] -= 0.1f * change[i];
  }
  print_hash("features", x, sizeof(float) * NODES * WIDTH);
}
