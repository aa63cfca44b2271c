// One iteration really faults. All that earlier ones have printed must appear,
// with the start of its own line, and nothing from later ones.
#include <math.h>
#include <stdio.h>

enum { N = 400 };
static double values[N];
static double *pointers[N];

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 0; i < N; i++) values[i] = 1.0 / (i + 1), pointers[i] = values + i;
  pointers[333] = NULL;
  for (int i = 0; i < N; i++) {  // expect: speculative
    printf("%d:", i);
    printf(" %a\n", exp(*pointers[i]));
  }
  return 0;
}
