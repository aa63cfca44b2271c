/* Trains a multinomial logistic regression on made-up sparse rows, by
 * stochastic gradient descent.
 *
 *   sparse_logistic [ROWS [EPOCHS]] */
#include <math.h>

#include "synthetic.h"

enum { CLASSES = 16, MOST_FEATURES = 16 };

/* Compressed sparse rows. */
typedef struct {
  int count, *start, *column, *label;
  float* value;
} Rows;

static double train(const Rows* rows, float* weights) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int r = 0; r < rows->count; r++) {
    float score[CLASSES] = {0}, total = 0;
    for (int j = rows->start[r]; j < rows->start[r + 1]; j++) {
      const float* w = weights + (long)rows->column[j] * CLASSES;
      for (int c = 0; c < CLASSES; c++) score[c] += w[c] * rows->value[j];
    }
    for (int c = 0; c < CLASSES; c++) {
      score[c] = expf(score[c]);
      total += score[c];
    }
    loss -= logf(score[rows->label[r]] / total);
    for (int c = 0; c < CLASSES; c++)
      score[c] = 0.1f * ((c == rows->label[r]) - score[c] / total);
    for (int j = rows->start[r]; j < rows->start[r + 1]; j++) {
      float* w = weights + (long)rows->column[j] * CLASSES;
      for (int c = 0; c < CLASSES; c++) w[c] += score[c] * rows->value[j];
    }
  }
  return loss / rows->count;
}

int main(int argc, char** argv) {
  const int count = argument(argc, argv, 1, 500000);
  const int epochs = argument(argc, argv, 2, 6);
  const int groups = count / CLASSES + 1;
  const long most = (long)count * MOST_FEATURES;
  Rows rows = {count, checked(calloc(count + 1, sizeof(int))),
               checked(calloc(most, sizeof(int))),
               checked(calloc(count, sizeof(int))), random_floats(most, 0, 1)};
  for (int r = 0, end = 0; r < count; r++) {
    rows.label[r] = (int)(uniform() * CLASSES);
    for (int n = 1 + (int)(uniform() * MOST_FEATURES); n > 0; n--) {
      const int hint = uniform() < 0.5 ? rows.label[r] : skewed(CLASSES);
      rows.column[end++] = skewed(groups) * CLASSES + hint;
    }
    rows.start[r + 1] = end;
  }
  float* weights = random_floats((long)groups * CLASSES * CLASSES, 0, 0);
  printf("%d rows of %d features\n", count, groups * CLASSES);
  for (int epoch = 1; epoch <= epochs; epoch++) {
    fflush(stdout);
    printf("epoch %d: loss %.9f\n", epoch, train(&rows, weights));
  }
  return 0;
}
