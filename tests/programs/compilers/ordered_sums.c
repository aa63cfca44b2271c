/* Long sums, which are added in lanes wherever that cannot show: with ties,
 * exponents that change, odd values and every rounding mode. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "../idioms/show.h"

enum { N = 70001, KINDS = 12 };
static float x[N], y[N];
static double wide[N];

#define SUM(name, type, statement)                         \
  __attribute__((noinline)) double name(int n, double first) { \
    type sum = first;                                      \
    for (int i = 0; i < n; i++) { statement; }             \
    return sum;                                            \
  }
SUM(squares, float, sum += x[i] * x[i])  // op
SUM(sizes, float, sum -= fabsf(x[i]))  // op
SUM(signed_terms, float, sum += copysignf(fabsf(x[i]), y[i]))  // op
SUM(of_doubles, double, sum = fabs(wide[i]) + sum)  // op
SUM(into_double, double, sum += x[i] * x[i])  // op
SUM(some, float, if (y[i] > 0) sum += fabsf(x[i]))  // op
SUM(none, float, if (y[i] > 99) sum += fabsf(x[i]))  // op
SUM(stored, float, y[i] = expf(y[i] - 1); sum += y[i]; y[i] -= 1.5f)  // op
SUM(greatest, float, y[i] = y[i] / 3 + 1; if (y[i] > sum) sum = y[i]; y[i] -= 1)  // op

__attribute__((noinline)) double two(int n, double first) {
  float a = first, b = 1;
  for (int i = 0; i < n; i++) a += x[i] * x[i], b += fabsf(y[i]);
  return a - b;
}

static void fill(int kind) {
  float *random = floats(2 * N);
  for (int i = 0; i < N; i++) {
    const float r = random[i];
    x[i] = kind == 0 ? 1 : kind == 1 ? (int)(r * 8) / 16.0f : kind == 2 ? r * 1e-20f : kind == 3 ? r * 1e17f
         : kind == 4 ? r * 1e-39f : kind == 5 ? 0 : kind == 6 ? (i % 3 ? 0.5f : 0.25f) : r;
    y[i] = random[N + i] / 37;
    wide[i] = kind % 2 ? x[i] : x[i] / 3.0;
  }
  if (kind == 7) wide[N / 2] = x[N / 2] = INFINITY;
  if (kind == 8) wide[N - 9] = x[N - 9] = NAN;
  if (kind == 9) wide[N / 3] = x[N / 3] = 9000;
  free(random);
}

int main(void) {
  double (*const sums[])(int, double) = {squares, sizes, signed_terms, of_doubles, into_double,
                                         some,    none,  stored,       greatest,   two};
  const double firsts[] = {-0.0, 12582912, 8388607, -40000.5, 3e38, 6755399441055744.0};
  const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  for (int kind = 0; kind < KINDS; kind++) {
    fill(kind);
    for (int s = 0; s < 10; s++)
      for (int f = 0; f < 6; f++) {
        fesetround(modes[kind < 10 ? (f == 5) * (kind % 4) : (f + kind) % 4]);
        feclearexcept(FE_ALL_EXCEPT);
        const double sum = sums[s](N - 37 * f, firsts[f]);
        const int flags = fetestexcept(FE_ALL_EXCEPT);
        fesetround(FE_TONEAREST);
        printf("%d %d %a %#x\n", kind, s, isnan(sum) ? 0 : sum, flags);
      }
    show("y", y, sizeof y);
  }
  return 0;
}
