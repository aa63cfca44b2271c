/* Trains two padded convolutions and a pooling layer on a squared error. */
#include "data.h"

typedef struct {
  int inputs, outputs, size, kernel;
  float *weight, *gradient, *out, *delta;
} Convolution;

enum { BATCH = 8, SIZE = 32, STEPS = 8 };

static Convolution make(int inputs, int outputs, int size, int kernel) {
  int weights = inputs * outputs * kernel * kernel;
  int values = BATCH * outputs * size * size;
  Convolution layer = {inputs,
                       outputs,
                       size,
                       kernel,
                       random_floats(weights, 0.1f),
                       zeros(weights, 4),
                       zeros(values, 4),
                       zeros(values, 4)};
  return layer;
}

static void forward(const Convolution* l, const float* in) {
  int n = l->size, k = l->kernel, pad = k / 2;
#pragma omp parallel for collapse(2)
  for (int b = 0; b < BATCH; b++) {
    for (int f = 0; f < l->outputs; f++) {
      for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
          float sum = 0;
          for (int c = 0; c < l->inputs; c++) {
            for (int i = 0; i < k; i++) {
              for (int j = 0; j < k; j++) {
                int row = y + i - pad, column = x + j - pad;
                if (row < 0 || row >= n || column < 0 || column >= n) continue;
                sum += in[((b * l->inputs + c) * n + row) * n + column] *
                       l->weight[((f * l->inputs + c) * k + i) * k + j];
              }
            }
          }
          l->out[((b * l->outputs + f) * n + y) * n + x] = sum > 0 ? sum : 0;
        }
      }
    }
  }
}

static void weight_gradient(const Convolution* l, const float* in) {
  int n = l->size, k = l->kernel, pad = k / 2;
#pragma omp parallel for collapse(2)
  for (int f = 0; f < l->outputs; f++) {
    for (int c = 0; c < l->inputs; c++) {
      for (int i = 0; i < k; i++) {
        for (int j = 0; j < k; j++) {
          float sum = 0;
          for (int b = 0; b < BATCH; b++) {
            for (int y = 0; y < n; y++) {
              for (int x = 0; x < n; x++) {
                int row = y + i - pad, column = x + j - pad;
                if (row >= 0 && row < n && column >= 0 && column < n) {
                  sum += l->delta[((b * l->outputs + f) * n + y) * n + x] *
                         in[((b * l->inputs + c) * n + row) * n + column];
                }
              }
            }
          }
          l->gradient[((f * l->inputs + c) * k + i) * k + j] = sum;
        }
      }
    }
  }
}

static void input_gradient(const Convolution* l, float* delta) {
  int n = l->size, k = l->kernel, pad = k / 2;
  memset(delta, 0, BATCH * l->inputs * n * n * sizeof(float));
#pragma omp parallel for
  for (int b = 0; b < BATCH; b++) {
    for (int f = 0; f < l->outputs; f++) {
      for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
          float d = l->delta[((b * l->outputs + f) * n + y) * n + x];
          for (int c = 0; c < l->inputs; c++) {
            for (int i = 0; i < k; i++) {
              for (int j = 0; j < k; j++) {
                int row = y + i - pad, column = x + j - pad;
                if (row < 0 || row >= n || column < 0 || column >= n) continue;
                delta[((b * l->inputs + c) * n + row) * n + column] +=
                    d * l->weight[((f * l->inputs + c) * k + i) * k + j];
              }
            }
          }
        }
      }
    }
  }
}

static void descend(const Convolution* l) {
  int count = l->inputs * l->outputs * l->kernel * l->kernel;
  for (int i = 0; i < count; i++) l->weight[i] -= 1e-5f * l->gradient[i];
}

int main(int argc, char** argv) {
  int steps = argc > 1 ? atoi(argv[1]) : STEPS;
  enum { HALF = SIZE / 2, PLANES = BATCH * 16 };
  Convolution first = make(3, 16, SIZE, 5), second = make(16, 32, HALF, 3);
  float* images = random_floats(BATCH * 3 * SIZE * SIZE, 1);
  float* targets = random_floats(BATCH * 32 * HALF * HALF, 1);
  float* pooled = zeros(PLANES * HALF * HALF, 4);
  float* pooled_delta = zeros(PLANES * HALF * HALF, 4);
  for (int step = 0; step < steps; step++) {
    forward(&first, images);
#pragma omp parallel for
    for (int y = 0; y < PLANES * HALF; y++) {
      for (int x = 0; x < HALF; x++) {
        const float* corner = first.out + 2 * y * SIZE + 2 * x;
        pooled[y * HALF + x] =
            (corner[0] + corner[1] + corner[SIZE] + corner[SIZE + 1]) / 4;
      }
    }
    forward(&second, pooled);
    float loss = 0;
#pragma omp parallel for reduction(+ : loss)
    for (int i = 0; i < BATCH * 32 * HALF * HALF; i++) {
      float error = second.out[i] - targets[i];
      second.delta[i] = second.out[i] > 0 ? error : 0;
      loss += error * error;
    }
    weight_gradient(&second, pooled);
    input_gradient(&second, pooled_delta);
#pragma omp parallel for
    for (int y = 0; y < PLANES * SIZE; y++) {
      for (int x = 0; x < SIZE; x++) {
        float d = pooled_delta[y / 2 * HALF + x / 2] / 4;
        first.delta[y * SIZE + x] = first.out[y * SIZE + x] > 0 ? d : 0;
      }
    }
    weight_gradient(&first, images);
    descend(&first);
    descend(&second);
    printf("loss %f\n", loss);
  }
  print_hash("weights", first.weight, 3 * 16 * 25 * sizeof(float));
}
