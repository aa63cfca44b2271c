typedef struct {
  float *data;
} Span;

float weight = 0.75f;

float blend(float a, float b) { return a * weight + b; }

float first(Span span) { return span.data[0]; }

void axpy(float *y, const float *x, int n) {
  for (int i = 0; i < n; i++) y[i] = blend(x[i], y[i]);  // expect: guarded, tasks
}
