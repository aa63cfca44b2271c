/* A perceptron with two hidden layers, trained one sample at a time with the
 * gradients summed over a batch. */
#include <math.h>

#include "data.h"

enum { INPUTS = 400, FIRST = 200, SECOND = 100, CLASSES = 10 };
enum { SAMPLES = 2048, BATCH = 64, EPOCHS = 8 };

static float x[SAMPLES][INPUTS];
static int label[SAMPLES];
static float w1[FIRST][INPUTS], w2[SECOND][FIRST], w3[CLASSES][SECOND];
static float g1[FIRST][INPUTS], g2[SECOND][FIRST], g3[CLASSES][SECOND];

static void fill(float* data, int count, float range) {
  for (int i = 0; i < count; i++) data[i] = uniform() * range;
}

static void descend(float* w, float* g, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; i++) {
    w[i] -= 0.05f / BATCH * g[i];
    g[i] = 0;
  }
}

static float train_batch(int start) {
  float loss = 0;
#pragma omp parallel for reduction(+ : loss, g1, g2, g3)
  for (int s = start; s < start + BATCH; s++) {
    float h1[FIRST], h2[SECOND], out[CLASSES], d1[FIRST], d2[SECOND];
    for (int j = 0; j < FIRST; j++) {
      float sum = 0;
      for (int i = 0; i < INPUTS; i++) sum += w1[j][i] * x[s][i];
      h1[j] = sum > 0 ? sum : 0;
    }
    for (int j = 0; j < SECOND; j++) {
      float sum = 0;
      for (int i = 0; i < FIRST; i++) sum += w2[j][i] * h1[i];
      h2[j] = sum > 0 ? sum : 0;
    }
    float total = 0;
    for (int c = 0; c < CLASSES; c++) {
      float sum = 0;
      for (int i = 0; i < SECOND; i++) sum += w3[c][i] * h2[i];
      out[c] = expf(sum);
      total += out[c];
    }
    loss -= logf(out[label[s]] / total);
    for (int c = 0; c < CLASSES; c++) out[c] = out[c] / total - (c == label[s]);

    for (int i = 0; i < SECOND; i++) d2[i] = 0;
    for (int c = 0; c < CLASSES; c++) {
      for (int i = 0; i < SECOND; i++) {
        g3[c][i] += out[c] * h2[i];
        d2[i] += out[c] * w3[c][i];
      }
    }
    for (int i = 0; i < FIRST; i++) d1[i] = 0;
    for (int j = 0; j < SECOND; j++) {
      float d = h2[j] > 0 ? d2[j] : 0;
      for (int i = 0; i < FIRST; i++) {
        g2[j][i] += d * h1[i];
        d1[i] += d * w2[j][i];
      }
    }
    for (int j = 0; j < FIRST; j++) {
      float d = h1[j] > 0 ? d1[j] : 0;
      for (int i = 0; i < INPUTS; i++) g1[j][i] += d * x[s][i];
    }
  }
  return loss;
}

int main(int argc, char** argv) {
  int epochs = argc > 1 ? atoi(argv[1]) : EPOCHS;
  fill((float*)x, SAMPLES * INPUTS, 1);
  fill((float*)w1, FIRST * INPUTS, 0.08f);
  fill((float*)w2, SECOND * FIRST, 0.1f);
  fill((float*)w3, CLASSES * SECOND, 0.1f);
  for (int s = 0; s < SAMPLES; s++) label[s] = (int)((x[s][0] + 1) * 4.99f);
  for (int epoch = 0; epoch < epochs; epoch++) {
    float loss = 0;
    for (int start = 0; start < SAMPLES; start += BATCH) {
      loss += train_batch(start);
      descend((float*)w1, (float*)g1, FIRST * INPUTS);
      descend((float*)w2, (float*)g2, SECOND * FIRST);
      descend((float*)w3, (float*)g3, CLASSES * SECOND);
    }
    printf("loss %f\n", loss / SAMPLES);
  }
  print_hash("w1", w1, sizeof w1);
}
