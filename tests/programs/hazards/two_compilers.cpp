// Tasks are built by LLVM, and the reference by the host compiler. Each loop
// here holds something that the two would do differently.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <vector>

constexpr int kCount = 300;
double out[kCount];

// It is recursive, so that no loop which calls it is an op.
int Steps(unsigned x) { return x < 2 ? 0 : 1 + Steps(x % 2 ? 3 * x + 1 : x / 2); }

void Show(const char* name) {
  double sum = 0;
  for (double each : out) sum = sum * 0.99 + each;
  std::printf("%s %a\n", name, sum);
}

double Mix(int a, int b) { return 2.0 * a + b; }
struct Member {
  double value = Mix(rand() % 100, rand() % 100);
};
struct Drawn {
  Drawn() : value(rand() % 100) {}
  int value;
};
struct Aggregate {
  int value = rand() % 100;
};
double Argument(double value = Mix(rand() % 100, rand() % 100)) { return value; }
double Arguments(Drawn a = Drawn(), Drawn b = Drawn()) { return Mix(a.value, b.value); }
double Both(Aggregate a, Aggregate b) { return Mix(a.value, b.value); }

int cursor, slots[4];
int& NextSlot() { return slots[++cursor % 4]; }

void Orders() {
  for (int i = 0; i < kCount; ++i) {
    const Member member;
    out[i] = Steps(i) + member.value;
  }
  Show("initialiser");
  for (int i = 0; i < kCount; ++i) {
    const double value = i % 3 == 0 ? Argument() : i % 3 == 1 ? Arguments() : Both({}, {});
    out[i] = Steps(i) + value;
  }
  Show("defaults");
  const std::vector<double> row = {1, 2, 3, 4, 5, 6, 7, 8};
  for (int i = 0; i < kCount; ++i) {
    out[i] = std::transform_reduce(row.begin(), row.end(), 0.0, std::plus<>(),
                                   [](double x) { return x * (rand() % 2); });
  }
  Show("library");
  for (int i = 0; i < kCount; ++i) {
    NextSlot() += cursor;
    out[i] = Steps(i) + slots[1];
  }
  Show("compound");
}

static double scale = 1;

void Handler() {
  try {
    if (rand() >= 0) throw std::runtime_error("no settings");
  } catch (const std::exception&) {
    scale = 0.5;
  }
  for (int i = 0; i < kCount; ++i) out[i] = Steps(i) * scale;  // expect: speculative, tasks
  Show("handler");
}

double Gain(int kind, double x) {
  switch (kind) {
    case 0:
      static double gains[2] = {1, 2};
      gains[1] = 3;
      return gains[x > 5] * x;
    case 1:
      return -x;
  }
  return 0;
}

class Weights {
 public:
  void Fill() {
    for (double& each : *this) each = Gain(rand() % 2, Steps(9));
  }

 private:
  double* begin() { return out; }
  double* end() { return out + kCount; }
};

int main() {
  Orders();
  Handler();
  Weights().Fill();
  Show("private range");
#if __cpp_constexpr == 201603L && __cpp_nontype_template_args >= 201411L
  std::puts("the host compiler's features");
#endif
}
