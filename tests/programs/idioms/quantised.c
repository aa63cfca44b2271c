/* Matrix-vector products whose weights come in groups of narrow integers. */
#include <stdint.h>

#include "show.h"

enum { MOST_ROWS = 37, MOST_COLUMNS = 4032, BLOCK = 32 };

typedef struct {
  int8_t* values;
  float* scales;
} Grouped;

typedef struct {
  float scale;
  int8_t values[BLOCK];
} Bytes;

typedef struct {
  float scale;
  uint8_t pairs[BLOCK / 2];
} Nibbles;

static int group;

static void in_groups(float* y, const Grouped* w, const Grouped* x, int rows,
                      int n) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    float sum = 0;
    int32_t dot = 0;
    for (int j = 0; j <= n - group; j += group) {
      for (int k = 0; k < group; k++)
        dot += x->values[j + k] * w->values[r * n + j + k];
      sum += (float)dot * w->scales[(r * n + j) / group] * x->scales[j / group];
      dot = 0;
    }
    y[r] = sum;
  }
}

static void in_blocks(double* y, const Bytes* w, const Bytes* x, int rows,
                      int blocks) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    double sum = 0;
    for (int b = 0; b < blocks; b++) {
      int dot = r;
      for (int k = 0; k < BLOCK; k++)
        dot += w[r * blocks + b].values[k] * x[b].values[k];
      sum += dot * (w[r * blocks + b].scale * x[b].scale);
    }
    y[r] = sum;
  }
}

static void of_nibbles(float* y, const Nibbles* w, const Bytes* x, int rows,
                       int blocks) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    float sum = 0;
    for (int b = 0; b < blocks; b++) {
      const Nibbles* own = &w[r * blocks + b];
      int dot = 0, offset = 0;
      for (int k = 0; k < BLOCK / 2; k++) {
        const int low = own->pairs[k] & 15, high = own->pairs[k] >> 4;
        dot += (low - 8) * x[b].values[k] + (high - 8) * x[b].values[k + 16];
        offset -= low;
      }
      sum += dot * own->scale + offset * x[b].scale;
    }
    y[r] = sum;
  }
}

static void distances(float* y, const uint8_t* w, const uint8_t* x, int rows,
                      int parts) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    float sum = 0;
    for (int p = 0; p < parts; p++) {
      int distance = 0;
      for (int k = 0; k < 40; k++)
        distance += abs(w[(r * parts + p) * 40 + k] - x[p * 40 + k]);
      sum += distance / 3.0f;
    }
    y[r] = sum;
  }
}

/* Its sums wrap. */
static void of_shorts(float* y, const uint16_t* w, int rows, int parts) {
  for (int r = 0; r < rows; r++) {  // expect: guarded, tasks
    float sum = 0;
    for (int p = 0; p < parts; p++) {
      unsigned total = 0;
      for (int k = 0; k < group; k++)
        total += w[(r * parts + p) * group + k] * (70000u + k);
      sum += total;
    }
    y[r] = sum;
  }
}

int main(void) {
  static int8_t bytes[MOST_ROWS * MOST_COLUMNS];
  static uint16_t shorts[MOST_ROWS * 640];
  static Bytes blocks[MOST_ROWS * 20];
  static Nibbles nibbles[MOST_ROWS * 20];
  static float y[MOST_ROWS];
  static double wide[MOST_ROWS];
  float* scales = floats(MOST_ROWS * MOST_COLUMNS);
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = i % 997 < 70 ? -128 : (int8_t)(i * 2654435761u >> 13);
  for (int i = 0; i < MOST_ROWS * 640; i++) shorts[i] = i * 40503u;
  for (int i = 0; i < MOST_ROWS * 20; i++) {
    blocks[i].scale = nibbles[i].scale = scales[i];
    for (int k = 0; k < BLOCK; k++)
      blocks[i].values[k] = nibbles[i].pairs[k / 2] = bytes[i * BLOCK + k];
  }
  const Grouped w = {bytes, scales}, x = {bytes + 5, scales + 3};
  const int groups[] = {1, 7, 16, 32, 48, 64}, rows[] = {2, 5, 16, MOST_ROWS};
  for (int r = 0; r < 4; r++) {
    for (int g = 0; g < 6; g++) {
      group = groups[g];
      in_groups(y, &w, &x, rows[r], MOST_COLUMNS);
      show("groups", y, sizeof y);
      in_groups(y, &w, &x, rows[r], 50);
      show("ragged groups", y, sizeof y);
      of_shorts(y, shorts, rows[r], 4 + g);
      show("shorts", y, sizeof y);
    }
    for (int count = 0; count <= 20; count += 10) {
      in_blocks(wide, blocks, blocks + 1, rows[r], count);
      show("blocks", wide, sizeof wide);
      of_nibbles(y, nibbles, blocks, rows[r], count);
      show("nibbles", y, sizeof y);
      distances(y, (uint8_t*)bytes, (uint8_t*)bytes + 9, rows[r], count);
      show("distances", y, sizeof y);
    }
  }
}
