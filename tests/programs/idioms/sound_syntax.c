/* Statements of odd shapes, around which text is spliced. */
#include <alloca.h>
#include <stdio.h>
#include <string.h>

#define N 500
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define SCALE(a, k) do { EACH(i, N) (a)[i] *= (k); } while (0)
#define TWO(a) (a)[0] += 1; EACH(i, N) (a)[i] += 2
#define WITH_SEMICOLON(a) EACH(i, N) (a)[i] += 3;
#define SAME(x) x
#define TWICE(x) x x
#define NOTHING
#define UNROLLED _Pragma("GCC unroll 4")
#define BEGIN {
#define END }
#define AT(i) a[i]

static float x[N], y[N];

static void show(void) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum += (x[i] + 3 * y[i]) * (i + 1);
  printf("%.17g\n", sum);
}

static void branches(float *a, int k) {
  if (k > 0) for (int i = 0; i < N; i++) a[i] += i;  // expect: parallel, tasks
  else for (int i = 0; i < N; i++) a[i] -= 1;
  if (k > 5) for (int i = 0; i < N; i++) if (i & 1) a[i] = 1; else a[i] = 2;
  else a[3] += a[400];
  if (a[499] > 0) if (k > 5) a[1] = 0; else EACH(i, N) a[i] += 1;
  do for (int i = 0; i < N; i++) a[i] /= 2; while (a[499] > 10);
  while (a[498] < 20) EACH(i, N) a[i] += 4;
  for (; a[497] < 50; a[497] += a[496]) { EACH(i, N) a[i] += 1; continue; }
  a[0]++;a[1]++;for(int i=0;i<N;i++)a[i]++;a[2]++;{;};
}

static void macros(float *a) {
  SCALE(a, 0.5f);
  AT(499) += AT(3);
  NOTHING EACH(i, N) AT(i) += 1 NOTHING;
  SAME(a[498] *= 2);
  EACH(i, N) BEGIN a[i] += 1; END
  SAME({ EACH(i, N) a[i] -= 3; a[497] = 0; })
}

static void unspliceable(float *a, int k) {
  EACH(i, N) a[i] += 1;
  TWO(a);
  if (k > 5) TWO(a);
  WITH_SEMICOLON(a)
  TWICE({ EACH(i, N) a[i] += a[i] / 8; a[400] = 1; })
}

static void pragmas(float *a) {
#pragma GCC ivdep
  for (int i = 0; i < N; i++) a[i] += 1;  // expect: parallel, tasks
  UNROLLED for (int i = 0; i < N; i++) a[i] += 2;
  _Pragma("GCC unroll 2") for (int i = 1; i < N; i++) a[i] += a[i - 1] / 4;
  if (a[5] > 0)
#pragma GCC unroll 2
#pragma GCC ivdep
    for (int i = 0; i < N; i++) a[i] += __LINE__;
#pragma GCC unroll 2
  for (int r = 0; r < 40; r++)
#pragma GCC unroll 2
    for (int i = 0; i < N; i++) a[i] += (getchar, r);
#pragma GCC unroll 2
  for (int r = 0; r < 40; r++) {
    fflush(stdout);
#if N > 100
    for (int i = 0; i < N; i++)
#else
    for (int i = 0; i < 2; i++)
#endif
      a[i] += __LINE__;
  }
#pragma GCC unroll 2
  for (int r = 0; r < 40; r++) {
    fflush(stdout);
    #pragma omp parallel for
    for (int i = 0; i < N; i++) a[i] += __LINE__;
  }
  for (int r = 0; r < 40 + (fflush(stdout), 0); r++)
#pragma GCC ivdep
    for (int i = 0; i < N; i++) a[i] += __LINE__;
}

static void labels(float *a, int k) {
  switch (k) {
    case 1: EACH(i, N) a[i] += 1;
    default: a[499] += a[498];
      if (k > 5) case 7: EACH(i, N) a[i] += 5;
  }
  EACH(i, N) a[i] += 1;
  a[7] = ({ float t = a[499]; EACH(i, N) a[i] -= 1; t; });
}

static float declarations(float *a, int n) {
  __attribute__((aligned(64))) float first[N], second[n];
  EACH(i, n) first[i] = second[i] = a[i] * 2;
  __extension__ float u = first[499], v = u + second[498];
  __typeof__(second) third;
  EACH(i, n) third[i] = first[i] + v;
  struct { int rows; float *data; } view = {n, third}, *alias = &view;
  register int j;
  for (j = 0; j < view.rows; j++) alias->data[j] += 1;
  enum { n2 = 3 };
  { int n = 7; EACH(i, N) a[i] += third[i] + n + n2; }
  return u + j;
}

static void temporaries(float *a) {
  float *scratch = alloca(N * sizeof *a), *literal = (float[N]){1, 2};
  EACH(i, N) scratch[i] = a[i] + literal[i];
  EACH(i, N) a[i] = scratch[N - 1 - i];
}

static float old_style(a, scale, n) float *a; float scale; short n;
{
  int i;
  for (i = 0; i < n; i++) a[i] *= scale;  // expect: parallel, tasks
  return a[n - 1];
}

static void clobber_stack(void) {
  volatile char junk[16 * N];
  EACH(i, 16 * N) junk[i] = 1;
}

int main(int argc, char **argv) {
  branches(x, argc); show();
  macros(x); show();
  unspliceable(x, argc); show();
  pragmas(y); show();
  labels(x, argc); show();
  float kept = declarations(x, N);
  clobber_stack();
  temporaries(y);
  clobber_stack();
  kept += old_style(x, 0.1, N);
  show();
  printf("%a\n", kept);
}
