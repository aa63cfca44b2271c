// One iteration stores to constant memory. The fault must come from that
// iteration, after all that earlier ones have printed.
#include <math.h>
#include <stdio.h>

enum { N = 400 };
static const double constant = 1;
static double values[N];
static double *pointers[N];

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 0; i < N; i++) values[i] = i, pointers[i] = values + i;
  pointers[333] = (double *)&constant;
  for (int i = 0; i < N; i++) {  // expect: speculative
    printf("%d\n", i);
    *pointers[i] = exp(i);
  }
  printf("%a\n", values[7]);
  return 0;
}
