/* Where C leaves the order of evaluation open, the compiler's choice stands. */
#include <stdio.h>

enum { N = 1000 };
struct pair { int first, second; };
static int x[N], y[N];

static void show(int value) {
  unsigned long sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 31 + x[i] + 7 * y[i];
  printf("%lu %d\n", sum, value);
}

static int get(const int *a, int i) { return a[i]; }
static int mix(int a, int b) { return 100 * a + b; }
static int refill(int *a) {
  for (int i = 0; i < N; i++) a[i] = 3 * i;  // expect: parallel, tasks
  return 1;
}

int main(void) {
  int width, kept;
  for (int i = 0; i < N; i++) x[i] = i;
  for (int i = 0; i < N; i++) y[i] = mix(x[i]++, get(x, i));  // expect: unknown
  show(0);
  for (int i = 0; i < N; i++) y[i] = mix(get(x, i), (x[i] = 5, 1));  // expect: unknown
  show(0);
  for (int i = 0; i < N; i++) y[i] = x[i] = get(x, i) + i;  // expect: parallel, tasks
  show(0);
  for (int i = 0; i < N; i++) {  // expect: parallel, tasks
    int k = i;
    struct pair p = {k, k++};
    y[i] = mix(p.first, p.second);
  }
  show(0);
  int sum = refill(x) + (kept = x[N - 1]);
  show(sum + kept);

  /* A bound in a cast or a pointer's type is a use of its variables. */
  for (width = 0; width < 100; width++) x[width] = width;
  printf("%d\n", ((int(*)[width])x)[1][0]);
  int rows = 99;
  int(*table)[rows++] = (void *)x;
  for (int i = 0; i < rows; i++) y[i] = -1;
  show(table[1][0]);
}
