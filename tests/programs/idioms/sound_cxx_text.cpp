// One text may stand for several functions, and some of C++'s operands have an order.
#include <algorithm>
#include <array>
#include <complex>
#include <string>
#include <tuple>
#include <valarray>
#include <vector>

#include "cxx_show.h"

using Vector = std::vector<float>;

template <class T>
void Double(std::vector<T>& v, T more) {
  size_t i = 0;
  for (; i < v.size(); i++) v[i] = v[i] + v[i] + more;  // expect: unknown, tasks
  Show("count", i + 0);
}

template <class F>
void Map(Vector& v, F f) {
  for (float& x : v) x = f(x);  // expect: guarded, tasks
}

template <class F>
void Apply(Vector& v, F f) {
  for (float& x : v) x = f(x);  // expect: guarded
}

// Its lambdas share one text, and only one of them is trivial to copy.
template <class T>
void AddFirst(Vector& v, T values) {
  Apply(v, [values](float x) { return x + values[0]; });
}

template <float (*kFunction)(float)>
void Through(Vector& v) {
  for (float& x : v) x = kFunction(x);  // expect: guarded
}
static float Half(float x) { return x / 2; }
static float Third(float x) { return x / 3; }

template <class... Terms>
void AddAll(Vector& v, Terms... terms) {
  for (float& x : v) x = (x + ... + terms);
}

template <class T>
struct Traits {
  static void Step(Vector& v) {
    for (float& x : v) x += sizeof(T);  // expect: guarded, tasks
  }
};
template <class T>
struct Traits<T*> {
  static void Step(Vector& v) {
    for (float& x : v) x -= sizeof(T);  // expect: guarded, tasks
  }
};

constexpr std::array<int, 100> Squares(int from) {
  std::array<int, 100> table{};
  for (int i = 0; i < 100; i++) table[i] = (from + i) * (from + i);  // expect: parallel, tasks
  return table;
}
constexpr auto kSquares = Squares(1);
constexpr auto kOdd = [] {
  std::array<int, 100> table{};
  for (int i = 0; i < 100; i++) table[i] = 2 * i + 1;
  return table;
}();

namespace {
float gain = 2;
}
class Secret {
 public:
  static constexpr float kShift = 0.5f;
  static const int kLimit = 77;
  void Run(Vector& v, int by = 3) {
    for (int i = 0; i < 100; i++) v[i] += hidden_[i % 2];
    for (int i = 0; i < 100; i++) v[i] += std::min(i, kLimit + 0) * kShift * gain + by;  // expect: guarded, tasks
    const auto step = [=](int i) { return own_ * i + by; };
    for (int i = 0; i < 100; i++) v[i] -= step(i);  // expect: guarded, tasks
  }

 private:
  static inline float hidden_[2] = {1, 2};
  float own_ = 1.5f;
};

static int Next(int& state) { return state = state * 5 % 97; }

int main(int argc, char**) {
  Vector x(300, 1.5f);
  std::vector<int> counts(100, 2);
  std::vector<std::string> words(40, "ab");
  std::vector<std::complex<float>> waves(100, {1, 2});
  Double(x, 0.25f);
  Double(counts, 3);
  Double(words, std::string("!"));
  Double(waves, {0.5f, 1});
  Show("words", words[39]);
  Show("waves", waves);

  // The captures are first named in another order than they are evaluated in.
  char small = argc;
  double wide = 0.125;
  float middle = 3;
  const int constant = 4;
  const auto mixed = [&, small](float v) { return v * wide + (middle - small) / constant; };
  Map(x, mixed);
  wide = 2;
  Map(x, mixed);
  Map(x, [=](float v) { return std::max(constant, 1) * middle + wide * v + small; });
  AddFirst(x, std::array<float, 1>{2});
  AddFirst(x, Vector{7});
  Through<Half>(x);
  Through<Third>(x);
  AddAll(x, 1.0f, 2.0f);
  Traits<char>::Step(x);
  Traits<double>::Step(x);
  Traits<short*>::Step(x);
  Secret().Run(x);
  const auto table = Squares(argc + 1);
  for (int i = 0; i < 100; i++) counts[i] += kSquares[i] - kOdd[i] + table[i];  // expect: guarded, tasks
  Show("x", x);

  int state = 1;
  for (int i = 0; i < 99; i++) counts[state] = Next(state);  // expect: unknown
  for (int i = 0; i < 98;) x[i] = i++;                       // expect: unknown
  for (int i = 0; i < 99; i++) {                             // expect: unknown
    int& alias = ++state;
    alias *= 1 + (i % 40 == 0);
    x[i] += state;
  }
  std::vector<std::tuple<int, float>> pairs(200, {1, 2.0f});
  for (auto& [count, mean] : pairs) mean += count;  // expect: guarded, tasks
  for (int i = 0; i < 200; i++) {                     // expect: guarded, tasks
    if (const float mean = std::get<1>(pairs[i]); mean > i) x[i] = mean;
    else float unused = x[i] *= 2;
  }
  std::valarray<float> a(1.5f, 200), b(x.data(), 200);
  a += b;  // expect: guarded, tasks
  const std::vector<Vector> shape(2, Vector(100));
  for (size_t i = 0; i < shape.at(1).size(); i++) x[i] += a[i];  // expect: guarded, tasks
  Show("counts", counts);
  Show("x", x);
}
