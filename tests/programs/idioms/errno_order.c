// errno holds what the last failing math call left, wherever that ran.
#include <errno.h>
#include <math.h>

#include "show.h"

enum { N = 3000 };

static void logs(float *out, const float *in) {
  for (int i = 0; i < N; i++) out[i] = logf(in[i]);  // expect: guarded, tasks
}

static void roots(float *out, const float *in) {
  for (int i = 0; i < N; i++) out[i] = sqrtf(in[i]);  // expect: guarded, tasks
}

int main(void) {
  static float in[N], out[N];
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < N; i++) in[i] = 1 + i;
    if (round < 2) in[100 + round * 2800] = 0, in[2900 - round * 2800] = -1;
    errno = 0;
    logs(out, in);
    printf("log: %d\n", errno);
    errno = 0;
    roots(out, in);
    printf("sqrt: %d\n", errno);
  }
  show("out", out, sizeof out);
  return 0;
}
