// Logistic regression by full-batch gradient descent.
#include <algorithm>
#include <cmath>
#include <vector>

#include "data.h"

class Classifier {
 public:
  explicit Classifier(int features) : weights_(features), gradient_(features) {}

  double Step(const std::vector<float>& data,
              const std::vector<float>& labels) {
    const int count = labels.size(), features = weights_.size();
    std::fill(gradient_.begin(), gradient_.end(), 0.0f);
    float* gradient = gradient_.data();
    double loss = 0;
#pragma omp parallel for reduction(+ : loss, gradient[ : features])
    for (int i = 0; i < count; ++i) {
      const float* x = &data[i * features];
      float score = 0;
      for (int j = 0; j < features; ++j) score += weights_[j] * x[j];
      const float error = 1 / (1 + std::exp(-score)) - labels[i];
      loss += error * error;
      for (int j = 0; j < features; ++j) gradient[j] += error * x[j];
    }
    for (int j = 0; j < features; ++j) weights_[j] -= gradient[j] / count;
    return loss / count;
  }

  const std::vector<float>& weights() const { return weights_; }

 private:
  std::vector<float> weights_, gradient_;
};

int main() {
  const int count = 5000, features = 300;
  std::vector<float> data(count * features), labels(count);
  for (float& x : data) x = uniform();
  for (int i = 0; i < count; ++i)
    labels[i] = data[i * features] > data[i * features + 7];
  Classifier classifier(features);
  double loss = 0;
  for (int step = 0; step < 600; ++step) loss = classifier.Step(data, labels);
  printf("loss %f\n", loss);
  print_hash("weights", classifier.weights().data(), features * sizeof(float));
}
