// Loops over the standard containers, views and smart pointers.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "cxx_show.h"

using Vector = std::vector<float>;
constexpr int kRows = 70, kCols = 45;

static void Softmax(Vector& rows) {
  for (int r = 0; r < kRows; ++r) {  // expect: guarded, tasks
    const auto first = rows.begin() + r * kCols, last = first + kCols;
    const float top = *std::max_element(first, last);
    std::transform(first, last, first, [top](float v) { return std::exp(v - top); });
    const float sum = std::accumulate(first, last, 0.0f);
    for (auto at = first; at != last; ++at) *at /= sum;
  }
}

static void Smooth(const Vector& in, Vector& out, size_t width) {
  for (size_t r = 0; r < in.size() / width; r++) {  // expect: guarded, tasks
    Vector squares(width), ones(width, 1.5f);
    for (size_t c = 0; c < squares.size(); c++) squares[c] = in[r * width + c] * in[r * width + c];
    Vector copy = squares;
    for (float& v : copy) v += 1;
    const float total = std::inner_product(copy.begin(), copy.end(), ones.begin(), 0.0f);
    for (size_t c = 0; c < width; c++) out[r * width + c] = squares[width - 1 - c] / total;
  }
}

template <class Iterator>
static Iterator Halve(Iterator first, Iterator last, Iterator out) {
  while (first != last) *out++ = *first++ / 2;  // expect: guarded, tasks
  return out;
}

int main() {
  Vector x(kRows * kCols), y(x.size());
  for (size_t i = 0; i < x.size(); i++) x[i] = std::sin(0.1f * i);  // expect: guarded, tasks
  for (auto& v : x) v = std::max(v, -0.5f);                         // expect: guarded, tasks
  for (int i = 0; i < kRows * kCols; i++) y.at(i) = std::abs(x.at(i));  // expect: guarded, tasks
  const float rate = x[7];
  std::transform(x.begin(), x.end(), y.begin(), x.begin(),  // expect: guarded, tasks
                 [&](float w, float g) { return w - rate * g; });
  std::fill(y.begin(), y.end(), 0.25f);  // expect: guarded, tasks
  Show("halved", Halve(x.begin(), x.end() - 9, y.begin()) - y.begin());
  Softmax(x);
  Show("softmax", x);
  Smooth(x, y, kCols);
  Show("smooth", y);
  for (int i = 0; i < kRows; i++) std::swap(x[i], y[2 * i]);  // expect: guarded, tasks
  for (int r = 0; r < kRows; r++)                             // expect: guarded, tasks
    std::copy(&x[r * kCols], &x[r * kCols] + kCols, y.begin() + (kRows - 1 - r) * kCols);
  Show("flipped", y);

  std::vector<int> best(kRows);
  for (int r = 0; r < kRows; r++) {  // expect: guarded, tasks
    const float* row = y.data() + r * kCols;
    best[r] = std::max_element(row, row + kCols) - row;
  }
  Show("best", best);
  for (int r = 0; r < kRows; r++) {  // expect: guarded, tasks
    const float top = y[r * kCols];
    assert(!std::isnan(top) && "not a number");
    x[r] = top;
  }
  Show("tops", x);

  std::array<std::array<double, kCols>, kRows> grid{};
  auto owned = std::make_unique<double[]>(kRows);
  const std::shared_ptr<Vector> shared = std::make_shared<Vector>(x);
  for (size_t r = 0; r < grid.size(); r++) {  // expect: guarded, tasks
    for (size_t c = 0; c < grid[r].size(); c++) grid[r][c] = std::clamp((*shared)[r + c], 0.01f, 0.03f);
    owned[r] = std::isnan(grid[r][0]) ? 0 : std::pow(grid[r][1], 2);
  }
  Show("grid", grid);
  Show("owned", owned[kRows - 1]);

  std::vector<Vector> weights(kRows, Vector(kCols));
  for (int r = 0; r < kRows; r++)  // expect: guarded, tasks
    for (int c = 0; c < kCols; c++) weights[r][c] = x[r] * y[c];
  for (size_t r = 0; r < weights.size(); r++) {  // expect: guarded, tasks
    y[r] = 0;
    for (size_t c = 0; c < weights[r].size(); c++) y[r] += weights[r][c] * x[c];
  }
  for (Vector& row : weights)  // expect: guarded, tasks
    for (float& w : row) w *= 0.9f;
  Show("product", y);
  Show("weights", weights[kRows / 2]);
}
