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

typedef struct {
  int width;
  float* data;
} Rows;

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

/* Both stay zero, and the pointers that they would count null. */
static int heads, neighbours;

static void attend(int n, const Rows* adapter, const int* nearest) {
  for (int i = 0; i < n; i++) {
    for (int h = 0; h < heads; h++)
      for (int c = 0; c < adapter->width; c++) out[i] += adapter->data[h + c];
  }
  for (int i = 0; i < n; i++) {
    float sum = data[i];
    for (int j = 0; j < neighbours; j++)
      sum += data[nearest[i * neighbours + j]];
    out[i] = sum;
  }
}

static void print(void) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 0.999 + out[i];
  printf("%a\n", sum);
}

int main(int argc, char** argv) {
  if (argc > 5) heads = 4, neighbours = 8;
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
  const Rows* volatile adapter = NULL;
  const int* volatile nearest = NULL;
  attend(N - argc, adapter, nearest);
  print();
}
