/* Classifies batches of 8 rows with a network whose weights never change. */
#include "data.h"

enum { BATCH = 8, INPUTS = 784, HIDDEN = 1024, CLASSES = 10 };

static void dense(float* out, const float* in, const float* weight, int inputs,
                  int outputs) {
#pragma omp parallel for collapse(2)
  for (int j = 0; j < outputs; j++) {
    for (int b = 0; b < BATCH; b++) {
      float sum = 0;
      for (int i = 0; i < inputs; i++)
        sum += in[b * inputs + i] * weight[j * inputs + i];
      out[b * outputs + j] = sum > 0 ? sum : 0;
    }
  }
}

int main(int argc, char** argv) {
  int batches = argc > 1 ? atoi(argv[1]) : 2000;
  float* images = random_floats(64 * BATCH * INPUTS, 1);
  float* first = random_floats(HIDDEN * INPUTS, 0.05f);
  float* second = random_floats(HIDDEN * HIDDEN, 0.05f);
  float* third = random_floats(CLASSES * HIDDEN, 0.05f);
  float* a = zeros(BATCH * HIDDEN, sizeof(float));
  float* b = zeros(BATCH * HIDDEN, sizeof(float));
  float scores[BATCH * CLASSES];
  int counts[CLASSES] = {0};
  for (int n = 0; n < batches; n++) {
    dense(a, images + n % 64 * BATCH * INPUTS, first, INPUTS, HIDDEN);
    dense(b, a, second, HIDDEN, HIDDEN);
    dense(scores, b, third, HIDDEN, CLASSES);
    for (int row = 0; row < BATCH; row++) {
      int best = 0;
      for (int c = 1; c < CLASSES; c++) {
        if (scores[row * CLASSES + c] > scores[row * CLASSES + best]) best = c;
      }
      counts[best]++;
    }
  }
  print_hash("counts", counts, sizeof counts);
  print_hash("scores", scores, sizeof scores);
}
