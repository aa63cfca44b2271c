/* Loops that are only partly independent: sums, extremes and scratch buffers. */
#include <math.h>
#include <string.h>

#include "show.h"

enum { N = 70, IN = 37, HIDDEN = 21, OUT = 5 };

static float log_loss(const float *p, const int *skip, int n) {
  float loss = 0.5f;
  for (int i = 0; i < n; i++)  // expect: reduction, tasks
    if (!skip[i]) loss -= logf(fabsf(p[i]) + 1);
  return loss;
}

static double activate(float *y, const float *x, int n, int m) {
  double energy;
  int i, j;
  for (i = 0, energy = 1; i < n; i++)  // expect: reduction, tasks
    for (j = 0; j < m; j++) {
      float v = tanhf(x[i * m + j]);
      y[i * m + j] = v;
      energy += v * v;
    }
  return energy + i;
}

static void integers(const float *x, int n) {
  int positive = 3, least = 9;
  unsigned long product = 1;
  unsigned char bits = 0x80;
  for (int i = 0; i < n; i++) {  // expect: reduction, tasks
    int v = (int)(x[i] * 100);
    if (v > 0) positive++;
    least = least < v ? least : v;
    product *= (unsigned long)(v | 1);
    bits ^= v;
  }
  printf("%d %d %lu %d\n", positive, least, product, bits);
}

static float largest(const float *x, int n, float best) {
  for (int i = 0; i < n; i++)  // expect: reduction, tasks
    if (x[i] > best) best = x[i];
  return best;
}

static int nearest(const float *centres, const float *x, int n, int m) {
  int index = -1;
  float best = INFINITY;
  for (int c = 0; c < n; c++) {  // expect: serial, tasks
    float distance = 0;
    for (int j = 0; j < m; j++) distance += (x[j] - centres[c * m + j]) * (x[j] - centres[c * m + j]);
    if (distance < best) best = distance, index = c;
  }
  return index;
}

static unsigned dropout(float *y, const float *x, int n, unsigned seed) {
  for (int i = 0; i < n; i++) {  // expect: serial, tasks
    seed = seed * 1664525u + 1013904223u;
    int kept = seed >> 31;
    y[i] = kept ? expf(x[i]) * sinf(x[i]) : 0;
  }
  return seed;
}

static void regress(float *gradient, const float *w, const float *x, int n, int m) {
  for (int i = 0; i < n; i++) {  // expect: reduction, tasks
    float z = 0;
    for (int j = 0; j < m; j++) z += w[j] * x[i * m + j];
    float error = 1 / (1 + expf(-z)) - (i & 1);
    for (int j = 0; j < m; j++) gradient[j] += error * x[i * m + j];
  }
}

typedef struct {
  float *w1, *w2, *g1, *g2, *hidden, *delta;
  int in, width;
} Net;

/* One sample at a time, through buffers that every sample reuses. */
static float batch(Net *net, const float *x, int n, int filled) {
  float loss = 0;
  for (int s = 0; s < n; s++) {  // expect: reduction, tasks
    const float *in = x + s * net->in;
    float out[OUT];
    for (int h = 0; h < filled; h++) {
      float sum = 0;
      for (int i = 0; i < net->in; i++) sum += net->w1[h * net->in + i] * in[i];
      if (sum > 0) net->hidden[h] = sum;
      else net->hidden[h] = 0;
    }
    for (int o = 0; o < OUT; o++) {
      out[o] = 0;
      for (int h = 0; h < net->width; h++) out[o] += net->w2[o * net->width + h] * net->hidden[h];
    }
    loss += out[s % OUT] * out[s % OUT];
    memset(net->delta, 0, net->width * sizeof(float));
    for (int o = 0; o < OUT; o++)
      for (int h = 0; h < net->width; h++) {
        net->g2[o * net->width + h] += out[o] * net->hidden[h];
        net->delta[h] += out[o] * net->w2[o * net->width + h];
      }
    for (int h = 0; h < net->width; h++) {
      float d = net->delta[h];
      for (int i = 0; i < net->in; i++) net->g1[h * net->in + i] += d * in[i];
    }
  }
  return loss;
}

static void attend(float *y, float *scores, const float *x, int n, int m) {
  for (int t = 0; t < n; t++) {  // expect: guarded, tasks
    for (int u = 0; u <= t; u++) scores[u] = expf(x[t * m] * x[u * m] / 999);
    for (int j = 0; j < m; j++) {
      y[t * m + j] = 0;
      for (int u = 0; u <= t; u++) y[t * m + j] += scores[u] * x[u * m + j];
    }
  }
}

/* The buffer carries its last element from one iteration to the next. */
static void leak(float *y, float *buffer, const float *x, int n, int m, int stride) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j += 1) buffer[j * stride] = x[i * m + j];
    for (int j = 0; j <= m; j++) buffer[j] = y[i * (m + 1) + j] = buffer[j] * 2 + 1;
  }
}

/* Rows whose length is a sum. */
static void valid(float *y, const float *x, int planes, int n, int k) {
  int out = n - k + 1;
  for (int p = 0; p < planes; p++)  // expect: guarded, tasks
    for (int i = 0; i < out; i++)
      for (int j = 0; j < out; j++) y[(p * out + i) * out + j] = x[(p * n + i + k - 1) * n + j];
}

int main(void) {
  float *x = floats(N * IN), *y = floats(N * (IN + 1)), *w = floats(IN), *g = floats(2 * N);
  int skip[N];
  for (int i = 0; i < N; i++) skip[i] = i % 5 == 0;
  printf("%a %a\n", log_loss(x, skip, N), log_loss(x, skip, 0));
  printf("%a\n", activate(y, x, N, IN));
  integers(x, N * IN);
  float zeros[200];
  for (int first = 0; first < 2; first++) {
    for (int i = 0; i < 200; i++) zeros[i] = i < 50 ? -1.0f : i == 90 ? NAN : (i == 50) == first ? 0.0f : -0.0f;
    printf("%a %a %a\n", largest(zeros, 200, -9), largest(zeros, 200, -0.0f), largest(x, N * IN, 0));
  }
  printf("%d\n", isnan(largest(zeros, 200, NAN)) != 0);
  printf("%d %d\n", nearest(x, w, N, IN), nearest(x, w, 0, IN));
  printf("%u\n", dropout(y, x, N * IN, 7));
  regress(g, w, x, N, IN);
  regress(w, w, x, N, IN);
  show("y", y, N * IN * sizeof *y);
  show("w", w, IN * sizeof *w);

  Net net = {floats(HIDDEN * IN), floats(OUT * HIDDEN), floats(HIDDEN * IN), floats(OUT * HIDDEN),
             floats(HIDDEN), floats(HIDDEN), IN, HIDDEN};
  printf("%a\n", batch(&net, x, N, HIDDEN));
  printf("%a\n", batch(&net, x, N - 1, HIDDEN));
  /* Part of the buffer keeps older values. */
  printf("%a\n", batch(&net, x, N, HIDDEN - 2));
  show("hidden", net.hidden, HIDDEN * sizeof(float));
  show("delta", net.delta, HIDDEN * sizeof(float));
  show("g1", net.g1, HIDDEN * IN * sizeof(float));
  show("g2", net.g2, OUT * HIDDEN * sizeof(float));

  attend(y, g, x, N, IN);
  show("y", y, N * IN * sizeof *y);
  show("scores", g, 2 * N * sizeof *g);
  leak(y, g, x, N, IN, 1);
  show("y", y, N * IN * sizeof *y);
  leak(y, g, x, N, IN, 2);
  show("y", y, N * IN * sizeof *y);
  valid(y, x, 3, 20, 5);
  show("y", y, N * IN * sizeof *y);
}
