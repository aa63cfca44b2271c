// As C++20, GCC puts `weight` in the base's tail padding and Clang does not.
#include <cstdarg>
#include <cstdio>
#include <vector>

struct Sample {
  Sample() = default;
  double x;
  int label;
};
struct Weighted : Sample {
  float weight;
};

class Scaler {
 public:
  void Apply(std::vector<float>& values) const {
    for (float& value : values) value = value * factor_ + shift_;  // op
  }

 private:
  char shift_ = 1;
  float factor_ = 3;
};

// The type behind va_list has a layout, and no name.
void say(const char* format, ...) {
  va_list rest;
  va_start(rest, format);
  std::vprintf(format, rest);
  va_end(rest);
}

int main() {
  struct Local : Sample {
    float weight;
  };
  std::vector<Weighted> data(10000);
  std::vector<Local> local(data.size());
  for (size_t i = 0; i < data.size(); ++i) {
    std::sscanf("2 1 0.5 3 4", "%lf %d %f %lf %f", &data[i].x, &data[i].label,
                &data[i].weight, &local[i].x, &local[i].weight);
  }
  std::vector<float> out(data.size());
  for (size_t i = 0; i < out.size(); ++i) out[i] = data[i].x * data[i].weight;
  for (size_t i = 0; i < out.size(); ++i) out[i] += local[i].x * local[i].weight;
  Scaler().Apply(out);
  std::printf("%g %g %g\n", out[0], out[1], out[2]);
}
