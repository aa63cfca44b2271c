// A matrix template, layers with virtual methods, and small value classes.
#include <cassert>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "cxx_show.h"

namespace nn {

template <class T>
class Matrix {
 public:
  Matrix(int rows, int cols, T seed = 1) : rows_(rows), cols_(cols), data_(rows * cols) {
    for (int i = 0; i < rows * cols; ++i) data_[i] = seed * (i % 13 - 6) / 4;  // expect: guarded, tasks
  }
  T& operator()(int r, int c) {
    assert(r >= 0 && r < rows() && c < cols());
    return data_[r * cols_ + c];
  }
  const T& operator()(int r, int c) const { return data_[r * cols_ + c]; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  const std::vector<T>& data() const { return data_; }

  friend Matrix operator*(const Matrix& a, const Matrix& b) {
    if (a.cols() != b.rows()) throw std::invalid_argument("shapes");
    Matrix c(a.rows(), b.cols(), 0);
    for (int i = 0; i < a.rows(); ++i)  // expect: guarded, tasks
      for (int j = 0; j < b.cols(); ++j)
        for (int k = 0; k < a.cols(); ++k) c(i, j) += a(i, k) * b(k, j);
    return c;
  }
  template <class F>
  Matrix Map(F f) const;

 private:
  int rows_, cols_;
  std::vector<T> data_;
};

template <class Number>
template <class Function>
Matrix<Number> Matrix<Number>::Map(Function f) const {
  Matrix result = *this;
  for (auto& v : result.data_) v = f(v);  // expect: guarded, tasks
  return result;
}

struct Layer {
  virtual ~Layer() = default;
  virtual void Forward(Matrix<float>& x) = 0;
};

struct Scale final : Layer {
  explicit Scale(float factor) : factor(factor) {}
  void Forward(Matrix<float>& x) override {
    for (int r = 0; r < x.rows(); r++)  // expect: guarded, tasks
      for (int c = 0; c < x.cols(); c++) x(r, c) = Apply(x(r, c));
  }
  float Apply(float v, float shift = 0.5f) const { return factor * v + shift; }
  float factor;
};

struct Square {
  template <class T>
  T operator()(T v) const { return v * v; }
};
struct Negate {
  float operator()(float v) const { return -v; }
};

enum class Mode { kKeep, kLeak };
float slope = 0.1f;
float Leaky(float v) { return v > 0 ? v : slope * v; }

}  // namespace nn

struct Point {
  float x = 0, y = 1;
  Point() = default;
  Point(float x, float y) : x(x), y(y) {}
  Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
  Point& operator*=(float k) {
    x *= k;
    y *= k;
    return *this;
  }
};
struct Tagged {
  int tag = 7;
};
struct Particle : Tagged, Point {};

static std::pair<float, float> Polar(Point p) { return {std::hypot(p.x, p.y), std::atan2(p.y, p.x)}; }

template <nn::Mode kMode, int kStep>
void Activate(std::vector<float>& v) {
  for (size_t i = 0; i < v.size(); i += kStep) {  // expect: guarded, tasks
    if constexpr (kMode == nn::Mode::kLeak) v[i] = nn::Leaky(v[i]);
    else v[i] += 1;
  }
}

int main(int argc, char**) {
  using nn::Matrix;
  Matrix<float> a(40, 33), b(33, 21, 0.3f);
  const Matrix<double> wide = Matrix<double>(9, 50) * Matrix<double>(50, 11, 0.7);
  Matrix<float> c = a * b;
  float gain = 0.5f * argc, bias = 3;
  c = c.Map([](float v) { return v + 1; }).Map([](float v) { return v / 3; });
  c = c.Map([&](float v) { return bias - gain * v; }).Map([=](auto v) { return gain * v + bias; });
  c = c.Map(nn::Square()).Map(nn::Negate()).Map(nn::Leaky);
  Show("c", c.data());
  Show("wide", wide.Map(nn::Square()).data());

  std::vector<std::unique_ptr<nn::Layer>> layers;
  for (float factor : {0.5f, -1.25f}) layers.push_back(std::make_unique<nn::Scale>(factor));
  for (const auto& layer : layers) layer->Forward(c);  // expect: unknown
  Show("layers", c.data());

  std::vector<Particle> particles(500);
  std::vector<float> radii(500);
  for (int i = 0; i < 500; i++) {  // expect: guarded, tasks
    Point p = particles[i] + Point(i, -0.5f * i) + Point();
    p *= gain;
    const auto [radius, angle] = Polar(p);
    radii[i] = radius - angle * particles[i].tag;
    static_cast<Point&>(particles[i]) = p;
  }
  Activate<nn::Mode::kLeak, 1>(radii);
  Activate<nn::Mode::kKeep, 1>(radii);
  Activate<nn::Mode::kKeep, 3>(radii);
  const auto decay = [&](auto& values, int from) {
    for (size_t i = from; i < values.size(); i++) values[i] = values[i] * gain + bias;  // expect: guarded, tasks
  };
  std::vector<double> doubles(radii.begin(), radii.end());
  decay(radii, 1);
  decay(doubles, 2);
  Show("particles", particles);
  Show("radii", radii);
  Show("doubles", doubles);
}
