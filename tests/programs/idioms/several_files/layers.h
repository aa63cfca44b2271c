#pragma once

extern float gain;
float activate(float x);
void layer(float *out, const float *in, int n);

static inline void halve(float *x, int n) {
  for (int i = 0; i < n; i++) x[i] *= 0.5f;
}
