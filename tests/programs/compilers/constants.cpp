// The ways by which an optimiser learns an argument of a math call.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <optional>
#include <utility>

enum { N = 20000 };
float x[N], y[N], weights[4] = {0.5f, 0.25f, 1, 0.125f};

static void show(const char* name) {
  unsigned long hash = 0;
  for (volatile int i = 0; i < N; i = i + 1) {
    unsigned word;
    std::memcpy(&word, &y[i], sizeof word);
    hash = (hash + word) * 1099511628211UL + (hash >> 40);
  }
  std::printf("%s %016lx\n", name, hash);
}

struct Focal {
  float gamma = 2;
};
struct Pair {
  float alpha, gamma;
};

static void by_pointer(float* gamma) { *gamma = 2; }
static void by_reference(float& gamma) { gamma = 2; }
static void fill(float* gammas) { gammas[1] = 2; }
static std::pair<float, float> both() { return {0.25f, 2.0f}; }
static void raise_to(float gamma) {
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
static void apply(void (*function)(float)) { function(2); }

void member() {
  const Focal focal;
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], focal.gamma);
}
void pointer() {
  float gamma;
  by_pointer(&gamma);
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void reference() {
  float gamma;
  by_reference(gamma);
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void array() {
  float gammas[2];
  fill(gammas);
  const float gamma = gammas[1];
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void pair() {
  const float gamma = both().second;
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void optional() {
  const float gamma = std::optional<float>().value_or(2);
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void binding() {
  const auto [alpha, bound] = Pair{1, 2};
  const float gamma = bound;
  for (int i = 0; i < N; i++) y[i] = std::pow(x[i], gamma);
}
void chosen(int degree) {
  switch (degree) {
    case 2:
      for (int i = 0; i < N; i++) y[i] = powf(x[i], degree);
  }
}
void table() {
  static const float kScales[2] = {0.7f, 0.3f}, kPowers[2] = {1.5f, 2};
  for (int i = 0; i < N; i++) {
    float sum = 0;
    for (int d = 0; d < 2; d++) sum += x[i] * sinhf(kScales[d]);
    y[i] = sum;
  }
  for (int i = 0; i < N; i++) {
    for (int d = 0; d < 2; d++) y[i] += powf(x[i], kPowers[d]);
  }
}
void polynomial() {
  for (int i = 0; i < N; i++) {
    float sum = 0;
    for (int d = 0; d < 4; d++) sum += weights[d] * powf(x[i], d);
    y[i] = sum;
  }
}
void positions(int width) {
  for (int t = 0; t < N / width; t++) {  // op with GCC
    for (int i = 0; i < width / 2; i++) {
      const float angle = t / powf(10000.f, 2.0f * i / width);
      y[t * width + 2 * i] = sinf(angle);
      y[t * width + 2 * i + 1] = cosf(angle);
    }
  }
}

int main(int argc, char**) {
  for (int i = 0; i < N; i++) x[i] = (i + 1) / 77777.0f;  // op
  member(), show("member");
  pointer(), show("pointer");
  reference(), show("reference");
  array(), show("array");
  pair(), show("pair");
  optional(), show("optional");
  binding(), show("binding");
  apply(raise_to), show("function pointer");
  chosen(argc + 1), show("switch");
  table(), show("table");
  polynomial(), show("polynomial");
  positions(200 * argc), show("positions");
}
