#include "../cxx_show.h"
#include "shared.h"

extern "C" {
struct Span {
  float* data;
};
extern float weight;
float blend(float a, float b);
float first(Span span);
void axpy(float* y, const float* x, int n);
}

int main() {
  Tensor a{std::vector<float>(500)}, b = a;
  for (int i = 0; i < 500; i++) a.data[i] = blend(i, 1);  // expect: guarded, tasks
  Normalise(a);
  axpy(b.data.data(), a.data.data(), 500);
  weight = 2;
  b.Scale(3, 1);
  for (int i = 0; i < 500; i++) a.data[i] = Activation(b.data[i]);  // expect: guarded, tasks
  for (int i = 0; i < 500; i++) b.data[i] += first({&a.data[i]});   // expect: unknown
  Show("a", a.data);
  Show("b", b.data);
}
