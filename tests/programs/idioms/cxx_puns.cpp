// Helpers that reach a float's bits through a union or through memcpy.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

static float Widen(std::uint16_t half) {
  const union {
    std::uint32_t bits;
    float real;
  } both = {static_cast<std::uint32_t>(half) << 16};
  return both.real;
}

static std::uint16_t Narrow(float value) {
  std::uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Only a part of this one is ever replaced.
static double Truncate(double value) {
  union {
    double real;
    std::uint32_t words[2];
  } both = {value};
  both.words[0] = 0;
  return both.real;
}

int main() {
  const int n = 301;
  std::vector<std::uint16_t> weights(n * n);
  std::vector<float> x(n, 0.3f), y(n);
  for (int i = 0; i < n * n; i++)  // expect: guarded, tasks
    weights[i] = Narrow(Truncate((i % 977 - 488) / 31.0));
  for (int i = 0; i < n; i++) {  // expect: guarded, tasks
    float sum = 0;
    for (int j = 0; j < n; j++) sum += x[j] * Widen(weights[i * n + j]);
    y[i] = sum;
  }
  for (const float value : y) std::printf("%a\n", value);
}
