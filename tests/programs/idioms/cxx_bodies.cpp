// C++ loops that no kernel can run, and whose iterations run ahead as tasks.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <unordered_map>
#include <vector>

constexpr int kRows = 200;
using Row = std::vector<double>;

Row operator*(Row row, double factor) {
  for (double& each : row) each *= factor;
  return row;
}

struct Layer {
  virtual ~Layer() = default;
  virtual Row Forward(const Row& in) const = 0;
};
struct Scale : Layer {
  Row Forward(const Row& in) const override { return in * 0.3; }
};
struct Squash : Layer {
  Row Forward(const Row& in) const override {
    Row out;
    for (double each : in) out.push_back(std::tanh(each));
    return out;
  }
};

struct Kernel {
  double Linear(const Row& a) const { return a[0] * a[1]; }
  double Radial(const Row& a) const { return std::exp(-gamma * a[2] * a[2]); }

  double gamma = 0.7;
  double (Kernel::*function)(const Row&) const = &Kernel::Linear;
};

void Show(const char* name, const Row& values) {
  double sum = 0;
  for (double each : values) sum = sum * 0.75 + each;
  std::printf("%s %a\n", name, sum);
}

int main(int argc, char**) {
  std::mt19937 engine(7);
  std::normal_distribution<double> normal;
  std::vector<Row> rows(kRows);
  for (Row& row : rows) {  // expect: speculative, tasks
    for (int k = 0; k < 9; ++k) row.push_back(normal(engine));
  }
  Row out(kRows);
  for (int i = 0; i < kRows; ++i) {  // expect: speculative, tasks
    std::minstd_rand narrow(i + 1);
    std::mt19937_64 wide(i);
    out[i] = std::uniform_real_distribution<double>()(narrow);
    out[i] += std::uniform_real_distribution<float>()(wide);
  }
  Show("engines", out);

  std::vector<std::unique_ptr<Layer>> layers;
  layers.push_back(std::make_unique<Scale>());
  layers.push_back(std::make_unique<Squash>());
  double loss = 0;
  for (int i = 0; i < kRows; ++i) {  // expect: speculative, tasks
    Row row = rows[i];
    for (const auto& layer : layers) row = layer->Forward(row);
    loss += out[i] = row[i % 9];
    if (i % 50 == 0) std::cout << "row " << i << ": " << row[0] << std::endl;
  }
  Show("virtual", out);
  Show("loss", {loss});

  Kernel kernel;
  if (argc > 0) kernel.function = &Kernel::Radial;
  for (int i = 0; i < kRows; ++i) out[i] = (kernel.*kernel.function)(rows[i]);  // expect: speculative, tasks
  Show("member", out);

  std::map<int, double> shared;
  for (int i = 0; i < kRows; i += 3) shared[i * 7 % 50] = rows[i][0];
  for (int i = 0; i < kRows; ++i) {  // expect: speculative, tasks
    std::set<int> keys;
    std::unordered_map<int, int> counts;
    std::list<int> queue;
    for (int k = 0; k < 30; ++k) {
      const int key = (i * 13 + k * k) % 50;
      if (!keys.insert(key).second) keys.erase(key);
      ++counts[key % 17];
      queue.push_front(key);
    }
    queue.pop_back();
    out[i] = counts[3] + queue.back();
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
      const auto found = shared.lower_bound(*key);
      if (found != shared.end()) out[i] = out[i] * 0.9 + found->second;
    }
  }
  Show("containers", out);

  Row medians;
  for (const Row& row : rows) {  // expect: speculative, tasks
    Row sorted = row;
    std::sort(sorted.begin(), sorted.end(),
              [](double a, double b) { return std::fabs(a) < std::fabs(b); });
    medians.push_back(sorted[4]);
  }
  Show("sorted", medians);
  std::cout << engine() << '\n';
}
