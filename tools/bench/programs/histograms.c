/* Gradient boosting of stumps, from a histogram of gradients for each feature.
 */
#include "data.h"

enum { ROWS = 100000, FEATURES = 28, BINS = 64, ROUNDS = 100 };

static unsigned char bins[ROWS][FEATURES];
static float label[ROWS], score[ROWS], residual[ROWS];
static double sums[FEATURES][BINS];
static int counts[FEATURES][BINS];

static void count(void) {
  memset(sums, 0, sizeof sums);
  memset(counts, 0, sizeof counts);
#pragma omp parallel for reduction(+ : sums, counts)
  for (int i = 0; i < ROWS; i++) {
    for (int f = 0; f < FEATURES; f++) {
      sums[f][bins[i][f]] += residual[i];
      counts[f][bins[i][f]]++;
    }
  }
}

int main(void) {
  for (int i = 0; i < ROWS; i++) {
    for (int f = 0; f < FEATURES; f++) bins[i][f] = (uniform() + 1) * 31.9f;
    label[i] = (bins[i][3] > 20) + 0.02f * bins[i][11] - (bins[i][17] < 9);
  }
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) residual[i] = label[i] - score[i];
    count();
    int feature = 0, cut = 0;
    double best = -1, step = 0;
    for (int f = 0; f < FEATURES; f++) {
      double sum = 0;
      int rows = 1;
      for (int b = 0; b < BINS; b++) {
        sum += sums[f][b];
        rows += counts[f][b];
        if (sum * sum / rows > best)
          best = sum * sum / rows, feature = f, cut = b, step = sum / rows;
      }
    }
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
      if (bins[i][feature] <= cut) score[i] += 0.3f * (float)step;
    }
  }
  print_hash("scores", score, sizeof score);
}
