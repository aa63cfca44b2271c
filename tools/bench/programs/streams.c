/* Times a matrix-vector product whose weights are larger than the caches.
 *
 *   streams BITS ROWS COLUMNS
 *
 * The weights have 32 bits, 16 (bfloat16), or 8 or 4 with a scale for each
 * group. It prints the median call's seconds on standard error. */
#include <stdint.h>

#include "data.h"
#include "timing.h"

enum { GROUP = 32 };

static void of_floats(float* y, const float* w, const float* x, int rows,
                      int n) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int c = 0; c < n; c++) sum += w[(size_t)r * n + c] * x[c];
    y[r] = sum;
  }
}

static float widen(uint16_t half) {
  uint32_t bits = (uint32_t)half << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void of_halves(float* y, const uint16_t* w, const float* x, int rows,
                      int n) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int c = 0; c < n; c++) sum += widen(w[(size_t)r * n + c]) * x[c];
    y[r] = sum;
  }
}

static void of_bytes(float* y, const int8_t* w, const float* scales,
                     const int8_t* x, int rows, int n) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int g = 0; g < n / GROUP; g++) {
      int dot = 0;
      for (int i = 0; i < GROUP; i++)
        dot += w[(size_t)r * n + g * GROUP + i] * x[g * GROUP + i];
      sum += dot * scales[r * (n / GROUP) + g];
    }
    y[r] = sum;
  }
}

static void of_nibbles(float* y, const uint8_t* w, const float* scales,
                       const float* x, int rows, int n) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int g = 0; g < n / GROUP; g++) {
      float dot = 0;
      for (int i = 0; i < GROUP / 2; i++) {
        uint8_t pair = w[(size_t)r * (n / 2) + g * (GROUP / 2) + i];
        dot += ((pair & 15) - 8) * x[g * GROUP + 2 * i];
        dot += ((pair >> 4) - 8) * x[g * GROUP + 2 * i + 1];
      }
      sum += dot * scales[r * (n / GROUP) + g];
    }
    y[r] = sum;
  }
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  int bits = atoi(argv[1]), rows = atoi(argv[2]);
  int n = atoi(argv[3]);
  size_t count = (size_t)rows * n;
  float* w = random_floats(count * bits / 32, 1);
  /* Each half of a float is then a bfloat16 of about its size. */
  if (bits == 16) {
    uint16_t* halves = (uint16_t*)memset(w, 0, count * 2);
    for (size_t i = 0; i < count; i++) halves[i] = 0x3c00 + i * 40503 % 512;
  }
  float* scales = random_floats(count / GROUP, 1);
  float* x = random_floats(n, 1);
  int8_t* bytes = zeros(n, 1);
  for (int c = 0; c < n; c++) bytes[c] = x[c] * 127;
  float* y = zeros(rows, sizeof(float));
  for (double end = now() + 0.2; now() < end;) {
    start_call();
    if (bits == 32) of_floats(y, w, x, rows, n);
    if (bits == 16) of_halves(y, (uint16_t*)w, x, rows, n);
    if (bits == 8) of_bytes(y, (int8_t*)w, scales, bytes, rows, n);
    if (bits == 4) of_nibbles(y, (uint8_t*)w, scales, x, rows, n);
    end_call();
  }
  print_median_call();
  print_hash("y", y, rows * sizeof(float));
}
