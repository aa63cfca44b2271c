/* Generates tokens from a transformer whose weights are mapped from a file, as
 * a language model's usually are. Every token reads all of them, in order.
 *
 *   decoder WEIGHTS [TOKENS [LAYERS]]
 *
 * If the file does not exist, it is filled with random weights: 12 MiB for each
 * layer, and 16 MiB more. */
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDTH = 512, HEADS = 8, HEAD = WIDTH / HEADS, HIDDEN = 2048 };
enum { VOCABULARY = 8192, MOST_TOKENS = 256, MOST_LAYERS = 4096 };

typedef struct {
  float query[WIDTH * WIDTH], key[WIDTH * WIDTH], value[WIDTH * WIDTH];
  float mix[WIDTH * WIDTH], up[HIDDEN * WIDTH], down[WIDTH * HIDDEN];
} Layer;

typedef struct {
  float embedding[VOCABULARY * WIDTH];
  Layer layers[];
} Model;

static void fail(const char* path) {
  perror(path);
  exit(1);
}

static void make_weights(const char* path, size_t bytes) {
  FILE* file = fopen(path, "wbx");
  if (file == NULL) fail(path);
  uint32_t state = 1;
  for (size_t done = 0; done < bytes; done += WIDTH * sizeof(float)) {
    float row[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
      state = state * 1664525 + 1013904223;
      row[i] = ((float)(state >> 8) / (1 << 24) - 0.5f) * 0.2f;
    }
    if (fwrite(row, sizeof row, 1, file) != 1) fail(path);
  }
  if (fclose(file) != 0) fail(path);
}

static const Model* map_weights(const char* path, int layers) {
  const size_t bytes = sizeof(Model) + layers * sizeof(Layer);
  if (access(path, F_OK) != 0) make_weights(path, bytes);
  const int file = open(path, O_RDONLY);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0) fail(path);
  if ((size_t)status.st_size != bytes) {
    fprintf(stderr, "%s does not hold a model of %d layers\n", path, layers);
    exit(1);
  }
  const Model* model = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (model == MAP_FAILED) fail(path);
  close(file);
  return model;
}

static void multiply(float* y, const float* w, const float* x, int rows,
                     int columns) {
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int c = 0; c < columns; c++) sum += w[r * columns + c] * x[c];
    y[r] = sum;
  }
}

static void normalise(float* y, const float* x) {
  float squares = 0;
  for (int i = 0; i < WIDTH; i++) squares += x[i] * x[i];
  const float scale = 1 / sqrtf(squares / WIDTH + 1e-5f);
  for (int i = 0; i < WIDTH; i++) y[i] = x[i] * scale;
}

static void attend(float* y, const float* query, const float* keys,
                   const float* values, int length) {
  for (int h = 0; h < HEADS; h++) {
    float scores[MOST_TOKENS];
    float most = -1e30f, total = 0;
    for (int t = 0; t < length; t++) {
      float dot = 0;
      for (int i = 0; i < HEAD; i++)
        dot += query[h * HEAD + i] * keys[t * WIDTH + h * HEAD + i];
      scores[t] = dot / 8;
      if (scores[t] > most) most = scores[t];
    }
    for (int t = 0; t < length; t++) {
      scores[t] = expf(scores[t] - most);
      total += scores[t];
    }
    for (int i = 0; i < HEAD; i++) y[h * HEAD + i] = 0;
    for (int t = 0; t < length; t++) {
      const float share = scores[t] / total;
      for (int i = 0; i < HEAD; i++)
        y[h * HEAD + i] += share * values[t * WIDTH + h * HEAD + i];
    }
  }
}

static void run_layer(float* x, const Layer* layer, float* keys, float* values,
                      int at) {
  static float normal[WIDTH], query[WIDTH], mixed[WIDTH], change[WIDTH];
  static float hidden[HIDDEN];
  normalise(normal, x);
  multiply(query, layer->query, normal, WIDTH, WIDTH);
  multiply(keys + at * WIDTH, layer->key, normal, WIDTH, WIDTH);
  multiply(values + at * WIDTH, layer->value, normal, WIDTH, WIDTH);
  attend(mixed, query, keys, values, at + 1);
  multiply(change, layer->mix, mixed, WIDTH, WIDTH);
  for (int i = 0; i < WIDTH; i++) x[i] += change[i];
  normalise(normal, x);
  multiply(hidden, layer->up, normal, HIDDEN, WIDTH);
  for (int i = 0; i < HIDDEN; i++) hidden[i] = hidden[i] > 0 ? hidden[i] : 0;
  multiply(change, layer->down, hidden, WIDTH, HIDDEN);
  for (int i = 0; i < WIDTH; i++) x[i] += change[i];
}

int main(int argc, char** argv) {
  const int tokens = argc > 2 ? atoi(argv[2]) : 32;
  const int layers = argc > 3 ? atoi(argv[3]) : 20;
  if (argc < 2 || argc > 4 || tokens < 1 || tokens > MOST_TOKENS ||
      layers < 1 || layers > MOST_LAYERS) {
    fprintf(stderr,
            "usage: decoder WEIGHTS [TOKENS (to %d) [LAYERS (to %d)]]\n",
            MOST_TOKENS, MOST_LAYERS);
    return 2;
  }
  const Model* model = map_weights(argv[1], layers);
  const size_t history = (size_t)tokens * WIDTH;
  float* keys = calloc(layers * history, sizeof(float));
  float* values = calloc(layers * history, sizeof(float));
  if (keys == NULL || values == NULL) fail("calloc");

  static float x[WIDTH], normal[WIDTH], logits[VOCABULARY];
  int token = 1;
  for (int at = 0; at < tokens; at++) {
    memcpy(x, model->embedding + token * WIDTH, sizeof x);
    for (int l = 0; l < layers; l++) {
      run_layer(x, &model->layers[l], keys + l * history, values + l * history,
                at);
    }
    normalise(normal, x);
    multiply(logits, model->embedding, normal, VOCABULARY, WIDTH);
    token = 0;
    for (int v = 1; v < VOCABULARY; v++) {
      if (logits[v] > logits[token]) token = v;
    }
    printf("%d %a\n", token, logits[token]);
  }
  free(keys);
  free(values);
}
