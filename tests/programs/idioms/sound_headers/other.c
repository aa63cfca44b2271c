#include "sub/ops.h"

extern float shared[];
static float own[N];

void allocate_and_fill(int step) {
  for (int i = 0; i < N; i++) own[i] = i * step;  // expect: parallel, tasks
  add(shared, own);
}

float warn(int at) { return own[at] + shared[at]; }
