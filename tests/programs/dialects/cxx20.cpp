// Spans, concepts and abbreviated templates.
#include <algorithm>
#include <concepts>
#include <span>
#include <vector>

#include "../idioms/cxx_show.h"

struct Shape {
  size_t rows = 50, cols = 20;
};

static float Dot(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

static void Product(std::span<float> out, std::span<const float> weights, std::span<const float> in) {
  for (size_t r = 0; r < out.size(); ++r) out[r] = Dot(weights.subspan(r * in.size(), in.size()), in);  // expect: guarded, tasks
}

static void Bump(auto& values, std::floating_point auto by) {
  for (auto at = values.begin(); at < values.end(); ++at) *at += by;  // expect: guarded, tasks
}

int main() {
  const Shape shape{.rows = 64};
  std::vector<float> weights(shape.rows * shape.cols), in(shape.cols, 0.3f), out(shape.rows);
  for (float step = 0.01f; float& w : weights) w = step * (&w - weights.data());  // expect: guarded, tasks
  Product(out, weights, in);
  std::span view(out);
  Bump(view, 0.1f);
  Bump(out, 0.1);
  for (auto at = out.begin(); at != out.end(); ++at) {  // expect: guarded, tasks
    if (*at > 20) [[unlikely]] {
      *at = 20;
    }
  }
  Show("out", out);
}
