/* Sizes that seem to have one value, and that change where the analyzer does
 * not look. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 4000 };

typedef struct {
  float* data;
  int width;
} Points;

static float data[N * 8], out[N];
static int taps = 3;
extern int other_name __attribute__((alias("taps")));

static void lengths(const Points* points) {
  for (int i = 0; i < N; i++) {
    float sum = 0;
    for (int k = 0; k < points->width; k++)
      sum += points->data[i * points->width + k];
    out[i] = sum;
  }
}

static void smooth(void) {
  for (int i = 0; i < N; i++) {
    for (int k = 0; k < taps; k++) out[i] += data[i + k];
  }
}

static void print(void) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 0.999 + out[i];
  printf("%a\n", sum);
}

int main(void) {
  for (int i = 0; i < N * 8; i++) data[i] = (float)(i % 91) / 7;
  Points points = {data, 2};
  for (int size = 2; size < 6; size++) {
    memcpy((char*)((uintptr_t)&points + sizeof(float*)), &size, sizeof size);
    other_name = size;
    lengths(&points);
    print();
    smooth();
    print();
  }
}
