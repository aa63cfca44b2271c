/* Loops for which a compiler has several instructions, in the floating-point
 * states that tell those apart. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 200000 };
float x[N], limit[N], y[N];
unsigned whole[N];

#define LOOP(name, statement)                  \
  __attribute__((noinline)) void name(int n) { \
    for (int i = 0; i < n; i++) statement;     \
  }
LOOP(floors, y[i] = floorf(x[i]))
LOOP(nearest, y[i] = rintf(x[i]))
LOOP(chosen, y[i] = x[i] < limit[i] ? x[i] : limit[i])
LOOP(least, y[i] = fminf(x[i], limit[i]))
LOOP(converted, whole[i] = (unsigned)x[i])
LOOP(marked, if (x[i] < 0) whole[i] = 1)

__attribute__((noinline)) void fill(float value) {
  for (int i = 0; i < N; i++) x[i] = value, limit[i] = 1;
}

static void run(void (*loop)(int), float value) {
  fill(value);
  feclearexcept(FE_ALL_EXCEPT);
  loop(N);
  const int flags = fetestexcept(FE_ALL_EXCEPT);
  unsigned bits;
  memcpy(&bits, &y[N / 2], sizeof bits);
  printf("%08x %u %#x\n", bits, whole[N / 2], flags);
}

int main(void) {
  run(floors, 1.5f);
  run(converted, 3);
  run(converted, 3e9f);
  fesetround(FE_DOWNWARD);
  run(floors, 0.5f);
  run(nearest, -1.25f);
  fesetround(FE_TONEAREST);
#ifdef __x86_64__
  const unsigned modes = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(modes | 0x8040);
  run(chosen, 1e-40f);
  run(least, 1e-40f);
  __builtin_ia32_ldmxcsr(modes);
#endif
#ifdef __clang__
  feenableexcept(FE_INVALID);
  run(marked, NAN);
#endif
  return 0;
}
