#include "shared.h"

float Activation(float v) { return v > 0 ? v : v / 8; }

void Normalise(Tensor& tensor) {
  tensor.Scale(0.5f, -40);
  for (std::size_t i = 0; i < tensor.data.size(); i++) tensor.data[i] /= 1 + i % 3;  // expect: guarded, tasks
}
