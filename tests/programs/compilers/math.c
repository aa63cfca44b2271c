// Math calls in vector lanes, at many lengths, on ordinary and special values and in several
// floating-point states. Memory, flags and errno must be the serial build's.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "../idioms/show.h"

#define EACH for (int i = 0; i < n; i++)
#define LOOP(name, T) static void name(T* restrict out, const T* restrict a, const T* restrict b, int n)
#define BOTH(name, of_floats, of_doubles)                  \
  LOOP(name##_floats, float) { EACH out[i] = of_floats; } \
  LOOP(name##_doubles, double) { EACH out[i] = of_doubles; }
#define UNARY(name) BOTH(name, name##f(a[i]), name(a[i]))

UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(tanh) UNARY(erf) UNARY(sin) UNARY(cos)
BOTH(cube, powf(a[i], 3), pow(a[i], 3))
// No lane that the test keeps out may raise a flag.
BOTH(guarded, a[i] < 80 && a[i] > -80 ? expf(a[i]) : 0, a[i] < 700 && a[i] > -700 ? exp(a[i]) : 0)
BOTH(never, isgreater(a[i], 1e35f) && isless(a[i], 1e36f) ? expf(a[i]) : 1,
     isgreater(a[i], 1e35) && isless(a[i], 1e36) ? cos(a[i]) : 1)
BOTH(rotate, b[i] * cosf(a[i]) - sinf(a[i]), b[i] * cos(a[i]) - sin(a[i]))

LOOP(gelu, float) {
  EACH out[i] = 0.5f * a[i] * (1 + tanhf(0.79788456f * (a[i] + 0.044715f * a[i] * a[i] * a[i])));  // op
}
LOOP(sigmoid, float) {
  EACH out[i] = a[i] >= 0 ? 1 / (1 + expf(-a[i])) : expf(a[i]) / (1 + expf(a[i]));
}
// Half a vector of floats, beside a whole one of doubles.
LOOP(mixed, float) { EACH out[i] = expf(a[i]) * tanh(b[i]); }

// Each of these can set errno to two values, of which the last must stay.
UNARY(log) UNARY(log2) UNARY(log1p)
BOTH(pow, powf(a[i], b[i]), pow(a[i], b[i]))
BOTH(entropy, a[i] > 0 ? a[i] * logf(a[i]) : 0, a[i] > 0 ? a[i] * log(a[i]) : 0)
BOTH(softplus, log1pf(expf(a[i])) + sqrtf(b[i]), log1p(exp(a[i])) + log(b[i]))

static unsigned next(void) {
  static unsigned state = 1;
  return (state = state * 1664525u + 1013904223u) >> 7;
}

enum { ORDINARY, EXACT, ONE_SPECIAL, MANY_SPECIAL, KINDS };

static double value(int kind, int is_chosen) {
  static const double special[] = {0, -0.0, 1, -1, 2, 0.5, 1e-10, -1e-20, 1e-40, 1e-310, 88.5, 89, -90, -103.5,
                                   -200, 130, -149, 600, -720, -1e4, 1e9, 1e30, INFINITY, -INFINITY, NAN};
  if (kind == EXACT) return 0;
  if (kind == ONE_SPECIAL ? is_chosen : kind == MANY_SPECIAL && next() % 2)
    return special[next() % (sizeof special / sizeof *special)];
  return (int)(next() % 60001 - 10000) / 9999.0;
}

#ifdef READS_ERRNO
#define ERRNO errno
#define CLEAR_ERRNO errno = 0
#else
#define ERRNO 0
#define CLEAR_ERRNO
#endif

// Dividing it raises inexact in the vector unit, which feraiseexcept need not.
static volatile float third;

#define DEFINE_CHECK(T)                                                                            \
  static void check_##T(const char* name, void (*loop)(T*, const T*, const T*, int)) {            \
    static T out[3000], a[3000], b[3000];                                                          \
    for (int round = 0; round < 90; round++) {                                                     \
      const int n = round < 70 ? round / 2 : 150 * (round - 69), chosen = next() % (n + 1);        \
      const int kind = next() % KINDS;                                                             \
      for (int k = 0; k < n; k++) a[k] = value(kind, k == chosen), b[k] = value(kind, 0);          \
      feclearexcept(FE_ALL_EXCEPT);                                                                \
      if (round % 2) third = 1, third /= 3;                                                        \
      CLEAR_ERRNO;                                                                                 \
      loop(out, a, b, n);                                                                          \
      printf("%d %x %d ", n, fetestexcept(FE_ALL_EXCEPT), ERRNO);                                  \
      for (int k = 0; k < n; k++) out[k] = isnan(out[k]) ? 7 : out[k];                             \
      show(name, out, n * sizeof *out);                                                            \
    }                                                                                              \
  }
DEFINE_CHECK(float)
DEFINE_CHECK(double)

#define CHECK(name) check_float(#name, name);
#define CHECK_BOTH(name) CHECK(name##_floats) check_double(#name, name##_doubles);

static void check_all(void) {
  CHECK_BOTH(exp) CHECK_BOTH(exp2) CHECK_BOTH(expm1) CHECK_BOTH(tanh) CHECK_BOTH(erf)
  CHECK_BOTH(sin) CHECK_BOTH(cos) CHECK_BOTH(cube) CHECK_BOTH(guarded) CHECK_BOTH(never)
  CHECK_BOTH(rotate) CHECK(gelu) CHECK(sigmoid) CHECK(mixed)
  CHECK_BOTH(log) CHECK_BOTH(log2) CHECK_BOTH(log1p) CHECK_BOTH(pow) CHECK_BOTH(entropy)
  CHECK_BOTH(softplus)
}

int main(void) {
  check_all();
  fesetround(FE_UPWARD);
  CHECK_BOTH(exp) CHECK_BOTH(tanh)
  fesetround(FE_TONEAREST);
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  CHECK_BOTH(exp) CHECK_BOTH(sin)
#endif
}
