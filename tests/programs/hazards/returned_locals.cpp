// Compilers build a returned local in its caller's place, and programs count on
// that: these classes show each copy, and one would free its numbers twice.
#include <cstdio>
#include <vector>

struct Counted {
  explicit Counted(int n) : at(n) {}
  Counted(const Counted& other) : at(other.at) { std::puts("copied"); }
  ~Counted() { std::puts("destroyed"); }
  std::vector<float> at;
};

struct Shallow {
  explicit Shallow(int n) : at(new float[n]) {}
  ~Shallow() { delete[] at; }
  float* at;
};

Counted Ramp(int n) {
  Counted r(n);
  for (int i = 0; i < n; i++) r.at[i] = i * 0.5f;  // expect: guarded, tasks
  return r;
}

Shallow Doubled(const Counted& x, int n) {
  Shallow r(n);
  for (int i = 0; i < n; i++) r.at[i] = x.at[i] * 2;  // expect: guarded, tasks
  return r;
}

float Depth(int levels) {
  return levels == 0 ? 0 : Ramp(900).at[levels] + Depth(levels - 1);
}

int main(int argc, char**) {
  const int n = 5000 * argc;
  const Counted x = Ramp(n);
  const Shallow y = Doubled(x, n);
  std::printf("%g %g\n", y.at[n - 1], Depth(2));
}
