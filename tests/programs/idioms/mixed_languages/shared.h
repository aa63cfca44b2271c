// Each C++ file has its own copy of these inline functions, and the linker keeps one.
#pragma once

#include <vector>

struct Tensor {
  std::vector<float> data;

  __attribute__((noinline)) void Scale(float factor, float shift) {
    const auto step = [&](float v) { return v * factor + shift; };
    for (float& v : data) v = step(v);
    for (float& v : data) v += shift;
  }
};

void Normalise(Tensor& tensor);
float Activation(float v);
