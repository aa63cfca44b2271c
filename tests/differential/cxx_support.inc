// What generated C++ programs are made of, and the code that runs them.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

template <class T>
using Vector = std::vector<T>;

template <class T>
constexpr T kRate = T(1) / 3;

static unsigned long long hash;
static int current_seed;

// A NaN's sign and payload are outside the promise.
__attribute__((noinline)) static void Record(double value) {
  if (std::isnan(value)) value = 12345;
  unsigned long long bits;
  std::memcpy(&bits, &value, sizeof bits);
  hash = (hash ^ bits) * 1099511628211ull;
  hash ^= hash >> 31;
}

template <class T>
T Finite(T v) {
  return std::isfinite(v) ? v : 1;
}

template <class T>
T Squash(const T& v, T limit = 4) {
  if (v > limit) return limit;
  return v / (1 + std::abs(v));
}

template <class T, class U>
void Accumulate(T& sum, U term) {
  sum += term;
}

template <class T>
struct Gain {
  T factor;
  T operator()(T v) const { return v * factor; }
};

template <class T>
struct Pair {
  Pair(T first = 0, T second = 1) : first(first), second(second) {}
  Pair operator+(Pair other) const { return {first + other.first, second - other.second}; }
  void Scale(T factor) { first *= factor; }
  T Norm() const { return std::sqrt(first * first + second * second); }
  T first, second;
};

template <class T>
class View {
 public:
  View(T* data, size_t size) : data_(data), size_(size) {}
  T& operator[](size_t i) const { return data_[i]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  View Part(size_t first, size_t count) const { return View(data_ + first, count); }

 private:
  T* data_;
  size_t size_;
};

template <class T>
struct Matrix {
  Matrix(int rows, int cols) : shape{rows, cols}, cells(rows * cols) {}
  int rows() const { return shape[0]; }
  int cols() const { return shape[1]; }
  T& operator()(int r, int c) {
    assert(r < rows() && c < cols());
    return cells[r * cols() + c];
  }
  void operator+=(const Matrix& other) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] += other.cells[i];
  }
  template <class F>
  Matrix Apply(F f) const {
    Matrix result(rows(), cols());
    std::transform(cells.begin(), cells.end(), result.cells.begin(), f);
    return result;
  }
  std::array<int, 2> shape;
  Vector<T> cells;
};

template <class T, class F>
void Map(Vector<T>& values, F f) {
  for (T& v : values) v = f(v);
}

template <class T, class U>
void Axpy(Vector<T>& y, const Vector<T>& x, const U& factor) {
  for (size_t i = 0; i < y.size(); i++) y[i] += factor * x[i];
}

template <class T>
struct Witness {
  const Vector<T>& watched;
  ~Witness() {
    for (T v : watched) Record(v);
  }
};

template <class T>
struct Data {
  Data(int n, int m)
      : size(n * m + n + m + 8),
        vectors(4, Vector<T>(size + 3)),
        rows(n + 1),
        left(n, m),
        right(n, m),
        owned(new T[size]),
        pairs(size),
        index(size) {
    for (int i = 0; i < 3; i++) vectors[i].resize(size);
    for (int i = 0; i <= n; i++) rows[i].resize(m + 1 + (n == 7 ? i % 2 : 0));
    unsigned state = n + 1;
    const auto next = [&] { return (state = state * 1664525u + 1013904223u) >> 8; };
    Visit([&](T& v) { v = T(int(next() % 4001) - 2000) / 777; });
    for (size_t i = 0; i < size; i++) index[i] = n % 2 ? next() % size : size - 1 - i;
  }
  template <class F>
  void Visit(F visit) {
    for (Vector<Vector<T>>* group : {&vectors, &rows})
      for (Vector<T>& values : *group) std::for_each(values.begin(), values.end(), visit);
    for (Matrix<T>* matrix : {&left, &right})
      std::for_each(matrix->cells.begin(), matrix->cells.end(), visit);
    for (size_t i = 0; i < size; i++) visit(owned[i]), visit(pairs[i].first), visit(pairs[i].second);
    visit(gain);
  }

  size_t size;
  Vector<Vector<T>> vectors, rows;
  Matrix<T> left, right;
  std::unique_ptr<T[]> owned;
  Vector<Pair<T>> pairs;
  Vector<int> index;
  T gain = 0;
};

template <class T>
struct Layer {
  virtual ~Layer() = default;
  virtual void Step(const Vector<T>& b, View<T> w) = 0;
};

template <class Net, class T>
void StepOnce(Data<T>& d, Vector<T>& a, const Vector<T>& b, View<T> w, int n, int m) {
  const std::unique_ptr<Layer<T>> layer = std::make_unique<Net>(d, a, n, m);
  layer->Step(b, w);
}

// Calls `work` with several sizes, and with arguments that are apart or overlap.
template <class T>
void Vary(void (*work)(Data<T>&, Vector<T>&, const Vector<T>&, View<T>, int, int)) {
  const int sizes[][2] = {{0, 3}, {1, 1}, {4, 0}, {7, 5}, {18, 37}, {35, 16}};
  for (const auto& [n, m] : sizes) {
    for (int aliasing = 0; aliasing < 3; aliasing++) {
      Data<T> d(n, m);
      Vector<T>& a = d.vectors[0];
      T* const viewed = aliasing == 1 ? a.data() : d.vectors[3].data() + aliasing;
      work(d, a, aliasing == 2 ? a : d.vectors[1], View<T>(viewed, d.size), n, m);
      d.Visit([](T& v) { Record(v); });
      std::printf("seed %d, %d by %d, aliasing %d: %016llx\n", current_seed, n, m, aliasing, hash);
      hash = 0;
    }
  }
}

static void Check(int seed, void (*run)()) {
  current_seed = seed;
  run();
}
