// Math calls that a compiler computes or replaces under some flags and not
// under others. It is C and C++.
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 20000 };
float v[N], f[N];
double gain[N][10], d[N];

static void show(const char *name) {
  unsigned long hash = 0;
  for (volatile int i = 0; i < N; i++) {
    const double both[2] = {f[i], d[i]};
    unsigned long words[2];
    memcpy(words, both, sizeof words);
    hash = (hash * 31 + words[0]) * 1099511628211UL + words[1] + (hash >> 40);
  }
  printf("%s %016lx\n", name, hash);
}

static inline float power(float x, float p) { return powf(x, p); }

__attribute__((noinline)) void adam(float beta, int t) {
  for (int i = 0; i < N; i++) f[i] = v[i] / (1 - powf(beta, t));  // op with GCC
}

int main(void) {
  for (int i = 0; i < N; i++) {
    v[i] = 1e-3f + i * 0.37f;
    for (int k = 0; k < 10; k++) gain[i][k] = (i * 7 + k * 3) % 5;
  }
  for (int i = 0; i < N; i++) f[i] = powf(v[i], 0.5f);  // op
  for (int i = 0; i < N; i++) d[i] = pow(v[i] / 7777.0, 2);  // op
  show("literal exponents");
  for (int i = 0; i < N; i++) f[i] = powf(i / 77777.0f, 2);  // op
  show("square");
  for (int i = 0; i < N; i++) f[i] = power(i / 77777.0f, 2);
  show("inlined exponent");
  for (int i = 0; i < N; i++) f[i] = v[i] * tanhf(0.3f);
  show("literal argument");
  for (int i = 0; i < N; i++) d[i] = v[i] / 7.0 + tanhf(0.3f) + sinhf(0.7f);
  show("two literals");
  for (int i = 0; i < N; i++) f[i] = v[i] * logf(2.0f);  // op
  for (int i = 0; i < N; i++) d[i] = pow(2, v[i] / 1000.0) + pow(10, v[i] / 3000.0);
  show("literal bases");
  for (int i = 0; i < N; i++) {
    double s = 0;
    for (int k = 0; k < 10; k++) s += gain[i][k] / log10(k + 2);
    d[i] = s;
  }
  show("unrolled");
  for (int i = 0; i < N; i++) f[i] = tanhf(v[i] > 9 ? 0.3f : v[i]);
  for (int i = 0; i < N; i++) d[i] = sin(v[i] / 3000.0) - cos(v[i] / 3000.0);  // op
  show("one path, and a pair");
  for (int t = 1; t < 100; t++) {
    adam(0.9f, t);
    if (t < 4) show("step");
  }
}
