/* Headers, several files, a byte-order mark and CRLF line ends. */
#include <stdio.h>
#include "sub/ops.h"
#include "sub/../sub/ops.h"

float shared[N];
static float own[N];
void allocate_and_fill(int step);
float warn(int at);

int main(void) {
  for (int i = 0; i < N; i++) own[i] = i;  // expect: parallel, tasks
  allocate_and_fill(3);
  add(shared, \
      own);
  printf("%g %g %s:%d\n", shared[N - 1], warn(N - 2), __FILE__, __LINE__);
  where();
#define T float
#include "sub/twice.inc"
#undef T
#define T int
#include "sub/twice.inc"
  printf("%g\n", own[N - 1]);
}