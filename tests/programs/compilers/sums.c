// Float sums that GCC's vectoriser gets wrong: terms out of memory order, in a
// kernel and in host code, and a sum that starts at -0 and skips every term.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  float y, x;
} Point;

__attribute__((noinline)) float distance(const Point *a, const Point *b, int n) {
  float s = 0;
  for (int p = 0; p < n; p++) {
    s += (a[p].x - b[p].x) * (a[p].x - b[p].x);
    s += (a[p].y - b[p].y) * (a[p].y - b[p].y);
  }
  return s;
}

void luma(const float *images, float *out, int count, int pixels) {
  for (int t = 0; t < count; t++) {  // op
    const float *im = images + t * pixels * 3;
    float s = 0;
    for (int p = 0; p < pixels; p++) {
      s += 0.299f * im[3 * p + 2];
      s += 0.587f * im[3 * p + 1];
      s += 0.114f * im[3 * p];
    }
    out[t] = s;
  }
}

float x[2][20000], bias[2] = {-0.5f, -0.25f}, keep[2], spiked[2];

__attribute__((noinline)) void spikes(int rows, int n) {
  for (int r = 0; r < rows; r++) {  // op
    float s = bias[r] * keep[r];
    for (int i = 0; i < n; i++)
      if (x[r][i] > 2) s += x[r][i];
    spiked[r] = s;
  }
}

int main(int argc, char **argv) {
  static float images[64 * 64 * 3], out[64];
  for (int i = 0; i < 64 * 64 * 3; i++) images[i] = rand() % 256;
  luma(images, out, 63 + argc, 63 + argc);
  spikes(argc + 1, 20000 * argc);
  printf("%a %a %a %g %g\n", out[0], out[63],
         distance((Point *)images, (Point *)images + 64, 63 + argc), spiked[0],
         spiked[1]);
}
