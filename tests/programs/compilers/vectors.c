// Loops that run in vectors as they stand, at every length and against unreadable
// pages. Memory, flags and errno must be the serial build's.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "../idioms/show.h"

#define EACH for (int i = 0; i < n; i++)
// `b` has n elements. ALL_LOOPS has the others' counts.
#define LOOP(name, Out, In) \
  static void name(Out* restrict out, const In* restrict a, const In* restrict b, int n)

static float zero;

LOOP(rectify, float, float) { EACH out[i] = a[i] > 0 ? a[i] : 0; }
LOOP(leak, float, float) { EACH out[i] = a[i] > 0 ? a[i] : 0.01f * a[i]; }
LOOP(both_arms, float, float) {
  EACH if (a[i] > 0) out[i] = b[i];
  else out[i] = 0;
}
LOOP(clip_in_place, float, float) { EACH if (out[i] < 0) out[i] = 0; }
LOOP(safe_quotient, float, float) { EACH if (b[i] != 0) out[i] = a[i] / b[i]; }
LOOP(safe_root, float, float) { EACH out[i] = a[i] >= 0 && b[i] < 9 ? sqrtf(a[i]) : -1; }
LOOP(any_root, float, float) { EACH out[i] += sqrtf(a[i] + 30) > 2 ? 1 : 2; }
// No lane takes the arm, which would divide by zero.
LOOP(never_taken, float, float) { EACH out[i] = a[i] > 1e9f ? b[i] + 1 / zero : a[i]; }
LOOP(adam, float, float) {
  EACH {
    const float mean = 0.9f * out[i] + 0.1f * a[i];
    out[i] = mean / (sqrtf(b[i] * b[i]) + 1e-8f);
  }
}
LOOP(clip, float, float) { EACH out[i] = fminf(fmaxf(0, a[i]), 0.5f); }
LOOP(extremes, float, float) { EACH out[i] = fmaxf(a[i], b[i]) + copysignf(1, b[i]); }
LOOP(in_doubles, float, float) { EACH out[i] = a[i] * 0.1 + (b[i] > 0.25 ? b[i] : 0.0); }
LOOP(nested_arms, float, float) {
  EACH {
    float value = a[i];
    if (value > 0 || b[i] > 0.5f) {
      const float square = value * value;
      if (!(square < 0.25f)) value = 1 / square;
      out[i] = value;
    } else if (b[i] < 0) {
      out[i] += logf(-b[i]);
    }
  }
}
LOOP(ramp, float, float) { EACH out[i] = a[i] * i + (float)(3 * i % 7); }
LOOP(reversed, float, float) { EACH out[n - 1 - i] = a[i] - b[n - 1 - i]; }
LOOP(pairs, float, float) { EACH out[i] = a[2 * i] * a[2 * i + 1] + b[i]; }
LOOP(triples, float, uint8_t) {
  EACH out[i] = 0.3f * a[3 * i] + 0.6f * a[3 * i + 1] + 0.1f * a[3 * i + 2];
}
LOOP(fours, double, double) { EACH out[i] = a[4 * i + 3] * b[i] + a[4 * i] / 3; }
LOOP(rotate, float, float) {
  EACH {
    const float x = out[2 * i], y = out[2 * i + 1];
    out[2 * i] = x * a[i] - y * b[i];
    out[2 * i + 1] = x * b[i] + y * a[i];
  }
}
LOOP(window, float, float) {
  for (int i = 0; i < n - 2; i++) {
    float sum = 0;
    for (int k = 0; k < 3; k++) sum += a[i + k] * b[k];
    out[i] = sum;
  }
}
LOOP(pixels, float, uint8_t) { EACH out[i] = a[i] / 255.0f; }
LOOP(quantise, int8_t, float) { EACH out[i] = (int8_t)(a[i] * 3); }
LOOP(bytes, uint8_t, uint8_t) { EACH out[i] = (a[i] + b[i] + 1) >> 1 ^ (a[i] & 15) << 3; }
LOOP(halves, int8_t, int8_t) { EACH out[i] = (a[i] + b[i] + 1) / 2 + a[i] / 7 + (uint8_t)b[i] / 200; }
LOOP(some_bytes, int8_t, int8_t) { EACH if (a[i] > b[i]) out[i] = a[i] - b[i]; }
LOOP(shifts, uint32_t, uint32_t) { EACH out[i] = b[i] < 32 ? a[i] << b[i] : a[i] / 7; }
LOOP(divisions, int, int16_t) { EACH out[i] = b[i] != 0 ? (a[i] * 3 + 1) / b[i] : a[i] % 5; }
LOOP(longs, long, int) { EACH out[i] = (long)a[i] * b[i] + i; }

#define REDUCE(name, Sum, In, first, step) \
  LOOP(name, Sum, In) {                    \
    Sum sum = first;                       \
    EACH step;                             \
    out[0] = sum;                          \
  }
REDUCE(dot, int, int8_t, 5, sum += a[i] * b[i])
REDUCE(short_dot, unsigned, int16_t, 0, sum += a[i] * b[i])
REDUCE(manhattan, int, uint8_t, 0, sum += abs(a[i] - b[i]))
REDUCE(euclid, int, uint8_t, 0, {
  const int gap = a[i] - b[i];
  sum += gap * gap;
})
REDUCE(total, long, int16_t, 0, sum += a[i])
REDUCE(count, int, float, 0, if (a[i] > b[i]) sum++)
REDUCE(largest, int, int, -7, if (a[i] > sum) sum = a[i])
REDUCE(parity, uint8_t, uint8_t, 3, sum ^= a[i])

// The inner sum runs in a register tile, with expf in it.
LOOP(mixture, float, float) {
  if (n < 24) return;
  for (int i = 0; i < n; i++) {  // op
    float density = 0;
    for (int c = 0; c < 4; c++) {
      float distance = 0;
      for (int f = 0; f < 21; f++) distance += a[i + f] * b[c + f] * 0.01f;
      density += expf(-distance);
    }
    out[i] = density;
  }
}

enum { SPAN = 1 << 16 };

// Gives `bytes` that end, or else start, at an unreadable page.
static void* place(int area, size_t bytes, int is_at_end) {
  static char* areas[3];
  if (!areas[area]) {
    areas[area] = (char*)mmap(0, 3 * SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + SPAN;
    if (mprotect(areas[area], SPAN, PROT_READ | PROT_WRITE)) exit(1);
  }
  return areas[area] + (is_at_end ? SPAN - bytes : 0);
}

static unsigned next(void) {
  static unsigned state = 1;
  return (state = state * 1664525u + 1013904223u) >> 7;
}

#define FILL(data, count)                                                                    \
  for (int k = 0; k < (count); k++) {                                                        \
    const unsigned bits = next();                                                            \
    const int is_real = (__typeof__(*data))0.5 != 0;                                         \
    if (is_real) data[k] = bits % 9 == 0 ? 0 : bits % 9 == 1 ? -0.0 : (int)(bits % 6001 - 3100) / 99.0; \
    else data[k] = bits % 5 == 0 ? bits % 3 : bits * 2654435761u;                            \
  }
#define CHECK(name, Out, In, out_count, a_count)                                   \
  for (int n = 0; n <= 200;          n += n < 70 ? 1 : 65) {                       \
    Out* out = place(0, (out_count) * sizeof *out, n % 3);                         \
    In* a = place(1, (a_count) * sizeof *a, n % 3);                                \
    In* b = place(2, n * sizeof *b, n % 3);                                        \
    FILL(out, out_count) FILL(a, a_count) FILL(b, n)                               \
    feclearexcept(FE_ALL_EXCEPT), errno = 0;                                       \
    name(out, a, b, n);                                                            \
    printf("%d %x %d ", n, fetestexcept(FE_ALL_EXCEPT), errno);                    \
    show(#name, out, (out_count) * sizeof *out);                                   \
  }

#define ALL_LOOPS(X)                                                                       \
  X(rectify, float, float, n, n) X(leak, float, float, n, n)                               \
  X(both_arms, float, float, n, n) X(clip_in_place, float, float, n, n)                    \
  X(safe_quotient, float, float, n, n) X(safe_root, float, float, n, n)                    \
  X(any_root, float, float, n, n) X(never_taken, float, float, n, n)                       \
  X(adam, float, float, n, n) X(clip, float, float, n, n) X(extremes, float, float, n, n)  \
  X(in_doubles, float, float, n, n) X(nested_arms, float, float, n, n)                     \
  X(ramp, float, float, n, n) X(reversed, float, float, n, n)                              \
  X(pairs, float, float, n, 2 * n) X(triples, float, uint8_t, n, 3 * n)                    \
  X(fours, double, double, n, 4 * n) X(rotate, float, float, 2 * n, n)                     \
  X(window, float, float, n, n) X(pixels, float, uint8_t, n, n)                            \
  X(quantise, int8_t, float, n, n) X(bytes, uint8_t, uint8_t, n, n)                        \
  X(halves, int8_t, int8_t, n, n)                                                          \
  X(some_bytes, int8_t, int8_t, n, n) X(shifts, uint32_t, uint32_t, n, n)                  \
  X(divisions, int, int16_t, n, n) X(longs, long, int, n, n) X(dot, int, int8_t, 1, n)     \
  X(short_dot, unsigned, int16_t, 1, n) X(manhattan, int, uint8_t, 1, n)                   \
  X(euclid, int, uint8_t, 1, n) X(total, long, int16_t, 1, n) X(count, int, float, 1, n)   \
  X(largest, int, int, 1, n) X(parity, uint8_t, uint8_t, 1, n)                             \
  X(mixture, float, float, n, n + 20)

int main(void) { ALL_LOOPS(CHECK) }
