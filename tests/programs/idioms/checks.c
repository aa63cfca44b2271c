/* Assertions, exits, switches, calls through pointers and static locals. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "show.h"

enum { N = 300, CLASSES = 7 };
enum activation { LINEAR, RELU, LEAKY, LOGISTIC, CLIPPED, BROKEN };

static float x[N], y[N], table[CLASSES];
static int label[N];

static void die(const char* why) {
  printf("%s\n", why);
  show("y", y, sizeof y);
  exit(3);
}

static float at(const float* data, int count, int i) {
  assert(data != NULL);
  assert(i >= 0 && i < count);
  return data[i];
}

static float activate(float v, enum activation kind) {
  switch (kind) {
    case LINEAR:
      return v;
    case LEAKY:
      if (v > 0) break;
      v *= 0.1f;
      break;
    case CLIPPED:
      if (v > 0.5f) v = 0.5f;
      /* falls through */
    case RELU:
      return v > 0 ? v : 0;
    case LOGISTIC: {
      const float e = expf(-v);
      return 1 / (1 + e);
    }
    default:
      die("unknown activation");
  }
  return v;
}

static float twice(float v) { return 2 * v; }
static float square(float v) { return v * v; }
static float noisy(float v) { return v + (float)(rand() % 3); }

static void map(float (*f)(float), int n) {
  for (int i = 0; i < n; i++) y[i] = f(x[i]); // expect: guarded, tasks
}

static void look_up(int n) {
  for (int i = 0; i < n; i++) { // expect: guarded, tasks
    if (label[i] < 0 || label[i] >= CLASSES) die("bad label");
    y[i] += table[label[i]] * at(x, N, i);
  }
}

int main(void) {
  static float kept[N];
  for (int i = 0; i < N; i++) x[i] = sinf((float)i), label[i] = i % CLASSES;
  for (int i = 0; i < CLASSES; i++) table[i] = 1.0f / (float)(i + 1);
  for (int kind = LINEAR; kind < BROKEN; kind++) {
    for (int i = 0; i < N; i++) y[i] = activate(x[i], kind); // expect: guarded, tasks
    show("y", y, sizeof y);
  }
  float (*const functions[])(float) = {twice, square, noisy, sqrtf};
  for (int f = 0; f < 3; f++) {
    map(functions[f], N);
    show("y", y, sizeof y);
  }
  for (int i = 0; i < N; i++) { // expect: parallel, tasks
    switch (i % 3) {
      case 0:
        continue;
      case 1:
        kept[i] = x[i];
    }
    kept[i] += 1;
  }
  show("kept", kept, sizeof kept);
  for (int i = 0; i < N; i++) { // expect: serial
    y[i] = y[i] * 0.5f;
    assert(y[i] < 1e9f);
  }
  look_up(N);
  label[N / 2] = 1 << 30;
  look_up(N);
  return 0;
}
