// Applies each math function to an array that fits in the cache. For the one
// that is named, prints a hash of the results and the nanoseconds for each.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kCount = 1 << 15, kPasses = 31 };

static float xf[kCount], yf[kCount], outf[kCount];
static double x[kCount], y[kCount], out[kCount];

#define BOTH(name, of_floats, of_doubles)                 \
  static void run_##name##f(void) {                       \
    for (int i = 0; i < kCount; i++) outf[i] = of_floats; \
  }                                                       \
  static void run_##name(void) {                          \
    for (int i = 0; i < kCount; i++) out[i] = of_doubles; \
  }
#define UNARY(name) BOTH(name, name##f(xf[i]), name(x[i]))

UNARY(exp)
UNARY(exp2)
UNARY(expm1)
UNARY(log)
UNARY(log2)
UNARY(log1p)
BOTH(pow, powf(xf[i], yf[i]), pow(x[i], y[i]))
UNARY(tanh)
UNARY(erf)
UNARY(sin)
UNARY(cos)
BOTH(sincos, sinf(xf[i]) + cosf(xf[i]), sin(x[i]) + cos(x[i]))

#define ROWS(name, low, high) \
  {#name "f", run_##name##f, low, high}, { #name, run_##name, low, high }

static const struct {
  const char* name;
  void (*run)(void);
  double low, high;
} kFunctions[] = {
    ROWS(exp, -20, 5),  ROWS(exp2, -20, 5), ROWS(expm1, -5, 5),
    ROWS(log, 0, 1),    ROWS(log2, 0, 1),   ROWS(log1p, 0, 4),
    ROWS(pow, 0, 4),    ROWS(tanh, -4, 4),  ROWS(erf, -3, 3),
    ROWS(sin, -50, 50), ROWS(cos, -50, 50), ROWS(sincos, -50, 50)};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * time.tv_sec + time.tv_nsec;
}

static int by_size(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) -
         (*(const double*)a < *(const double*)b);
}

static uint64_t mix(uint64_t hash, const void* bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    hash = hash * 31 + ((const unsigned char*)bytes)[i];
  return hash;
}

int main(int argc, char** argv) {
  for (size_t f = 0; f < sizeof kFunctions / sizeof *kFunctions; f++) {
    if (argc == 1) puts(kFunctions[f].name);
    if (argc == 1 || strcmp(argv[1], kFunctions[f].name) != 0) continue;
    const double low = kFunctions[f].low, high = kFunctions[f].high;
    for (int i = 0; i < kCount; i++) {
      xf[i] = x[i] = low + (high - low) * drand48();
      yf[i] = y[i] = 6 * drand48() - 3;
    }
    double times[kPasses];
    for (int pass = 0; pass < kPasses; pass++) {
      const double start = now();
      kFunctions[f].run();
      times[pass] = now() - start;
    }
    qsort(times, kPasses, sizeof *times, by_size);
    printf("%016lx %.4f\n", mix(mix(0, outf, sizeof outf), out, sizeof out),
           times[kPasses / 2] / kCount);
  }
}
