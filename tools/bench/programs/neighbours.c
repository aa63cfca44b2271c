/* Classifies images of bytes by their nearest neighbours. */
#include "data.h"

enum { PIXELS = 784, KNOWN = 4000, QUERIES = 500 };

static unsigned char known[KNOWN][PIXELS], queries[QUERIES][PIXELS];
static int nearest[QUERIES];

int main(void) {
  int i, q, k;
  for (k = 0; k < KNOWN; k++) {
    for (i = 0; i < PIXELS; i++) known[k][i] = (uniform() + 1) * 127;
  }
  for (q = 0; q < QUERIES; q++) {
    for (i = 0; i < PIXELS; i++) queries[q][i] = (uniform() + 1) * 127;
  }
#pragma omp parallel for private(i, k)
  for (q = 0; q < QUERIES; q++) {
    int best = 1 << 30;
    for (k = 0; k < KNOWN; k++) {
      int distance = 0;
      for (i = 0; i < PIXELS; i++) {
        int gap = queries[q][i] - known[k][i];
        distance += gap * gap;
      }
      if (distance < best) best = distance, nearest[q] = k;
    }
  }
  print_hash("nearest", nearest, sizeof nearest);
}
