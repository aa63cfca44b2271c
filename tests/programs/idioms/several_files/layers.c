#include "layers.h"

float gain = 1.5f;
static float leak[1] = {0.1f};

float activate(float x) { return x > 0 ? gain * x : leak[0] * x; }

void layer(float *out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] - in[n - 1 - i];  // expect: guarded, tasks
  leak[0] += 0.01f;
}
