/* Minibatch SGD on a perceptron of four equally wide layers.
 *
 *   wide_mlp WIDTH BATCH STEPS */
#include "data.h"

enum { LAYERS = 4 };

static void forward(const float* w, const float* in, float* out, int n,
                    int batch) {
  for (int b = 0; b < batch; b++) {
    for (int o = 0; o < n; o++) {
      float sum = 0;
      for (int i = 0; i < n; i++) sum += in[b * n + i] * w[o * n + i];
      out[b * n + o] = sum > 0 ? sum : 0;
    }
  }
}

static void weight_gradient(float* grad, const float* in, const float* delta,
                            int n, int batch) {
  for (int o = 0; o < n; o++) {
    for (int i = 0; i < n; i++) {
      float sum = 0;
      for (int b = 0; b < batch; b++) sum += delta[b * n + o] * in[b * n + i];
      grad[o * n + i] = sum;
    }
  }
}

static void input_gradient(const float* w, const float* in, const float* delta,
                           float* earlier, int n, int batch) {
  for (int b = 0; b < batch; b++) {
    for (int i = 0; i < n; i++) {
      float sum = 0;
      for (int o = 0; o < n; o++) sum += delta[b * n + o] * w[o * n + i];
      earlier[b * n + i] = in[b * n + i] > 0 ? sum : 0;
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int n = atoi(argv[1]), batch = atoi(argv[2]), steps = atoi(argv[3]);
  float *w[LAYERS], *h[LAYERS + 1], *delta[LAYERS + 1];
  float* grad = zeros(n * n, sizeof(float));
  float* target = random_floats(batch * n, 1);
  for (int l = 0; l <= LAYERS; l++) {
    if (l < LAYERS) w[l] = random_floats(n * n, 0.05f);
    h[l] = random_floats(batch * n, 1);
    delta[l] = zeros(batch * n, sizeof(float));
  }
  for (int step = 0; step < steps; step++) {
    for (int l = 0; l < LAYERS; l++) forward(w[l], h[l], h[l + 1], n, batch);
    for (int i = 0; i < batch * n; i++)
      delta[LAYERS][i] = (h[LAYERS][i] - target[i]) / batch;
    for (int l = LAYERS - 1; l >= 0; l--) {
      weight_gradient(grad, h[l], delta[l + 1], n, batch);
      if (l > 0) input_gradient(w[l], h[l], delta[l + 1], delta[l], n, batch);
      for (int i = 0; i < n * n; i++) w[l][i] -= 0.001f * grad[i];
    }
  }
  for (int l = 0; l < LAYERS; l++) print_hash("w", w[l], n * n * sizeof(float));
}
