/* Loops, and whole functions, that macros give. */
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 60 };
static float a[N][N], b[N][N], c[N][N];

#define EXTENT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define EACH(v, array) for (int v = 0; v < EXTENT(array); v++)
#define MULTIPLY(to, left, right)                           \
  do {                                                      \
    EACH(i, to) EACH(j, to[0]) EACH(k, right)               \
        (to)[i][j] += (left)[i][k] * (right)[k][j];         \
  } while (0)
#define APPLY(array, value) { EACH(i, array) EACH(j, array[0]) array[i][j] = (value); }
#define DEFINE_MAP(name, formula)                           \
  static void map_##name(float* x, int n) {                 \
    for (int i = 0; i < n; i++) x[i] = formula;             \
  }

DEFINE_MAP(squash, tanhf(x[i]))  // expect: parallel, tasks

/* These mean something else if they are expanded twice, or as Clang does. */
static float scale(float x, float by) { return x * by; }
#define scale(x, by) scale(x, (by) + 1)
#define TEXT(x) #x
#define VALUE_TEXT(x) TEXT(x)
#define LABELLED(array) { puts(VALUE_TEXT(FLT_MAX)); APPLY(array, array[i][j] + 1) }
#define CHECKED(array) { APPLY(array, array[i][j] / 2) assert(EXTENT(array) > 1); }

static void show(int line) {
  double sum = 0;
  for (volatile int i = 0; i < N * N; i++) sum = sum * 0.99 + c[i / N][i % N];
  printf("%d %a\n", line, sum);
}

int main(void) {
  APPLY(a, (i * 7 + j) % 13 * 1e8f / RAND_MAX)  // expect: parallel, tasks
  APPLY(b,  // expect: parallel, tasks
        fminf((i - j) * M_PI / 100, FLT_MAX))
  MULTIPLY(c, a, b);  // expect: parallel, tasks
  show(__LINE__);
  map_squash(c[0], N * N);
  APPLY(c, scale(c[i][j], 2))
  APPLY(c, c[i][j] +
               __LINE__)
  APPLY(c, c[i][j] * __LINE__ + powf(a[i][j], 2) + expf(b[i][j]) + logf(2))
  APPLY(c, isnan(a[i][j]) ? 0 : c[i][j] + a[i][j])
  LABELLED(c)
  CHECKED(c)
  show(__LINE__);
}
