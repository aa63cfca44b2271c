/* Generates tokens from a transformer, one at a time, with cached keys and
 * values. Nearly all the work is matrix-vector products. */
#include <math.h>

#include "data.h"

enum { WIDTH = 256, HEADS = 4, HEAD = WIDTH / HEADS, HIDDEN = 1024 };
enum { LAYERS = 4, VOCABULARY = 4000, TOKENS = 400 };

typedef struct {
  float *query, *key, *value, *mix, *up, *down;
  float *keys, *values;
} Layer;

static void multiply(float* y, const float* w, const float* x, int rows,
                     int columns) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int c = 0; c < columns; c++) sum += w[r * columns + c] * x[c];
    y[r] = sum;
  }
}

static void normalise(float* y, const float* x) {
  float squares = 0;
  for (int i = 0; i < WIDTH; i++) squares += x[i] * x[i];
  float scale = 1 / sqrtf(squares / WIDTH + 1e-5f);
  for (int i = 0; i < WIDTH; i++) y[i] = x[i] * scale;
}

static void attend(float* y, const Layer* layer, const float* query,
                   int length) {
#pragma omp parallel for
  for (int h = 0; h < HEADS; h++) {
    float scores[TOKENS];
    float most = -1e30f, total = 0;
    for (int t = 0; t < length; t++) {
      float dot = 0;
      for (int i = 0; i < HEAD; i++) {
        dot += query[h * HEAD + i] * layer->keys[t * WIDTH + h * HEAD + i];
      }
      scores[t] = dot / 8;
      if (scores[t] > most) most = scores[t];
    }
    for (int t = 0; t < length; t++) {
      scores[t] = expf(scores[t] - most);
      total += scores[t];
    }
    for (int i = 0; i < HEAD; i++) y[h * HEAD + i] = 0;
    for (int t = 0; t < length; t++) {
      float share = scores[t] / total;
      for (int i = 0; i < HEAD; i++) {
        y[h * HEAD + i] += share * layer->values[t * WIDTH + h * HEAD + i];
      }
    }
  }
}

int main(void) {
  static float x[WIDTH], normal[WIDTH], query[WIDTH], mixed[WIDTH],
      change[WIDTH];
  static float hidden[HIDDEN], logits[VOCABULARY];
  float* embedding = random_floats(VOCABULARY * WIDTH, 0.1f);
  Layer layers[LAYERS];
  for (int l = 0; l < LAYERS; l++) {
    layers[l].query = random_floats(WIDTH * WIDTH, 0.1f);
    layers[l].key = random_floats(WIDTH * WIDTH, 0.1f);
    layers[l].value = random_floats(WIDTH * WIDTH, 0.1f);
    layers[l].mix = random_floats(WIDTH * WIDTH, 0.1f);
    layers[l].up = random_floats(HIDDEN * WIDTH, 0.1f);
    layers[l].down = random_floats(WIDTH * HIDDEN, 0.05f);
    layers[l].keys = zeros(TOKENS * WIDTH, sizeof(float));
    layers[l].values = zeros(TOKENS * WIDTH, sizeof(float));
  }
  int token = 1;
  for (int at = 0; at < TOKENS; at++) {
    memcpy(x, embedding + token * WIDTH, sizeof x);
    for (int l = 0; l < LAYERS; l++) {
      const Layer* layer = &layers[l];
      normalise(normal, x);
      multiply(query, layer->query, normal, WIDTH, WIDTH);
      multiply(layer->keys + at * WIDTH, layer->key, normal, WIDTH, WIDTH);
      multiply(layer->values + at * WIDTH, layer->value, normal, WIDTH, WIDTH);
      attend(mixed, layer, query, at + 1);
      multiply(change, layer->mix, mixed, WIDTH, WIDTH);
      for (int i = 0; i < WIDTH; i++) x[i] += change[i];
      normalise(normal, x);
      multiply(hidden, layer->up, normal, HIDDEN, WIDTH);
      for (int i = 0; i < HIDDEN; i++) hidden[i] = fmaxf(hidden[i], 0);
      multiply(change, layer->down, hidden, WIDTH, HIDDEN);
      for (int i = 0; i < WIDTH; i++) x[i] += change[i];
    }
    normalise(normal, x);
    multiply(logits, embedding, normal, VOCABULARY, WIDTH);
    token = 0;
    for (int v = 1; v < VOCABULARY; v++) {
      if (logits[v] > logits[token]) token = v;
    }
  }
  print_hash("logits", logits, sizeof logits);
}
