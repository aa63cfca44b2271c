/* Ops that stream the same rows one after another, which the runtime fuses. */
#include <errno.h>
#include <math.h>

#include "show.h"

static void blur(float *to, const float *from, int height, int width, int up, int down) {
  for (int y = up; y < height - down; y++)  // expect: guarded, tasks
    for (int x = 0; x < width; x++)
      to[y * width + x] = (from[(y - up) * width + x] + from[(y + down) * width + x]) * 0.6f;
}

static void decay(float *to, const float *from, int count) {
  for (int i = count - 2; i > 0; i--) to[i] = from[i - 1] - from[i + 1] / 3;
}

static void roots(float *to, const float *from, int count) {
  for (int i = 0; i < count; i++) to[i] = sqrtf(from[i]) > 1 ? 200 : 0;
}

static void powers(float *to, const float *from, int count) {
  for (int i = 0; i < count; i++) to[i] = expf(from[i]) > 2;
}

static double descend(float *gradient, const float *x, const float *w, int count, int width) {
  double loss = 0;
  for (int i = 0; i < count; i++) {  // expect: reduction, tasks
    float score = 0;
    for (int j = 0; j < width; j++) score += w[j] * x[i * width + j];
    loss += score * score;
    for (int j = 0; j < width; j++) gradient[j] += score * x[i * width + j];
  }
  return loss;
}

int main(void) {
  const int sizes[][2] = {{0, 3}, {1, 1}, {5, 7}, {31, 33}, {127, 16}, {401, 3}, {1201, 1000}};
  for (int s = 0; s < 7; s++) {
    const int height = sizes[s][0], width = sizes[s][1], count = height * width;
    float *a = floats(count), *b = floats(count), *w = floats(width), *g = floats(width);
    for (int step = 0; step < 12; step++) {
      blur(b, a, height, width, step % 3, 1);
      blur(a, b, height, width, 1, step % 4);
    }
    for (int step = 0; step < 5; step++) {
      decay(b, a, count);
      decay(a, b, count);
    }
    show("a", a, count * sizeof *a);
    printf("%a\n", descend(g, a, w, height, width));
    show("g", g, width * sizeof *g);
    errno = 0;
    roots(b, a, count);
    powers(a, b, count);
    printf("errno %d\n", errno);
    show("a", a, count * sizeof *a);
  }
}
