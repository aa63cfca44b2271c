// Source that stands between the analyzer and a loop, and library calls that
// stand between ops.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::HasSubstr;

class ReachTest : public Sandbox {
 protected:
  // Gives what the build says, the program's output, and whether it had tasks.
  std::string BuildAndRun(const std::string& command) const {
    return Output("SLUICE_CC=gcc SLUICE_CXX=g++ " + command +
                  " -O2 -mno-avx -o a 2>&1 && " + RunCounting("tasks"));
  }
};

TEST_F(ReachTest, AnErrorOfClangsCostsOnlyItsFunction) {
  Write("a.c", R"(#include <stdio.h>
static float x[1000];
static int count = 10;
static void nested(void) {
  int more(int by) { return count *= by; }
  x[0] = x[999] + more(100);
}
int main(void) {
  for (int i = 0; i < 1000; i++) x[i] = i;
  nested();
  for (int i = 0; i < count; i++) x[i] *= 2;
  printf("%g %g\n", x[0], x[999]);
})");
  EXPECT_EQ(BuildAndRun("sluice-cc a.c"), "3998 1998\ntasks\n");
  EXPECT_THAT(Output("SLUICE_CC=gcc sluice analyze a.c 2>&1"),
              HasSubstr("a.c:4: 'nested' runs as written"));
}

TEST_F(ReachTest, ARejectedFunctionMayInstantiateATemplate) {
  Write("a.cc", R"(#include <cstdio>
template <class T> void Fill(T *x) { for (int i = 0; i < 1000; i++) x[i] = T(i) / 2; }
int whole[1000];
float real[1000];
void Hidden(int n) { int sized[n] = {1}; Fill(whole); whole[0] = sized[0]; }
int main() {
  Fill(real);
  Hidden(3);
  for (int i = 0; i < 1000; i++) real[i] += whole[i];
  std::printf("%g %g\n", real[0], real[999]);
})");
  EXPECT_EQ(BuildAndRun("sluice-c++ a.cc"), "1 998.5\ntasks\n");
}

// The linker keeps one copy of each function, and here it is the plain one.
TEST_F(ReachTest, AHeadersLambdaKeepsItsLayoutInOtherObjects) {
  Write("each.h",
        R"(template <class F> __attribute__((noinline)) void Each(int n, F f) {
  for (int i = 0; i < n; i++) f(i);
}
__attribute__((always_inline)) inline void Mix(float *y, const float *x, float a, double b) {
  Each(1000, [&](int i) { y[i] = b + a * x[i]; });
})");
  Write("plain.cc",
        "#include \"each.h\"\nvoid Plain(float *y) { Mix(y, y, 1, 1); }");
  Write("a.cc", R"(#include <cstdio>
#include "each.h"
void Plain(float *);
float x[1000], y[1000];
int main() { Plain(x); Mix(y, x, 2, 5); std::printf("%g\n", y[999]); })");
  Output("g++ -O2 -c plain.cc");
  EXPECT_EQ(BuildAndRun("sluice-c++ plain.o a.cc"), "7\ntasks\n");
}

TEST_F(ReachTest, AHeadersLambdaKeepsItsNameAndItsTemplatesState) {
  Write("plain.cc", "#include \"each.h\"\nvoid Plain() { Step(1, 2); }");
  Write("a.cc",
        "#include \"each.h\"\nvoid Plain();\nint main() { Plain(); Step(1, 2); "
        "}");
  for (const std::string variant : {"FUNCTION", "MEMBER", "LOCATION", "NAME"}) {
    Write("each.h", "#define " + variant + R"( 1
#include <cstdio>
#include <source_location>
template <class F> struct Count { static inline int calls; };
template <class F> void Call(F f) {
  f();
#if FUNCTION
  static int calls;
  std::printf("%d", ++calls);
#elif MEMBER
  std::printf("%d", ++Count<F>::calls);
#endif
}
__attribute__((always_inline)) inline void Step(int a, int b) {
#if LOCATION
  Call([&] { std::printf("%d %s", a + b, std::source_location::current().function_name()); });
#elif NAME
  Call([&, name = __func__] { std::printf("%d %s", a + b, name); });
#else
  Call([&] { a += b; });
#endif
})");
    const std::string flags = " -std=c++20 plain.o a.cc";
    const std::string expected =
        Output("g++ -std=c++20 -c plain.cc && g++" + flags + " && ./a.out");
    EXPECT_EQ(BuildAndRun("sluice-c++" + flags), expected) << variant;
  }
}

TEST_F(ReachTest, ReadsEigenWhereverItLies) {
  for (const std::string library : {"Eigen", "Other"}) {
    Write("system/" + library + "/Core", R"(namespace lib {
inline void Ramp(float *x, int n) { for (int i = 0; i < n; i++) x[i] = i; }
})");
    Write("a.cc", "#include <" + library + R"(/Core>
#include <cstdio>
float x[1000];
int main() { lib::Ramp(x, 1000); std::printf("%g\n", x[999]); })");
    EXPECT_EQ(BuildAndRun("sluice-c++ -isystem system a.cc"),
              library == "Eigen" ? "999\ntasks\n" : "999\n");
  }
}

// The library here cheats, and looks whether the loop before it has ended.
TEST_F(ReachTest, ACallOfBlasWaitsOnlyForItsOperands) {
  Write("blas.c", R"(extern float other[];
int overlaps;
void cblas_sgemv(int order, int op, int m, int n, float alpha, const float *a, int lda,
                 const float *x, int incx, float beta, float *y, int incy) {
  overlaps += other[0] < a[0];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++) y[j * incy] += a[i * lda + j] * x[i * incx];
})");
  Write("system/cblas.h",
        "void cblas_sgemv(int, int, int, int, float, const float *, int, const "
        "float *, int, float, float *, int);");
  Write("a.c", R"(#include <cblas.h>
#include <stdio.h>
extern int overlaps;
float a[9000], x[900], y[900], other[100000];
int main(void) {
  for (int pass = 1; pass <= 30; pass++) {
    for (int i = 0; i < 9000; i++) a[i] = pass;
    for (int i = 0; i < 900; i++) x[i] = 1;
    for (int i = 0; i < 900; i++) y[i] *= 2;
    for (int i = 0; i < 99999; i++) other[i] = pass;
    cblas_sgemv(101, 112, 10, 300, 1, a, 900, x, 90, 1, y, 3);
    for (int i = 0; i < 900; i++) y[i] /= 2;
    for (int i = 0; i < 900; i++) x[i] = 0;
  }
  printf("%g %d\n", y[897], overlaps > 0);
})");
  Output("cc -c blas.c");
  EXPECT_EQ(BuildAndRun("sluice-cc -isystem system a.c blas.o"),
            "2325 1\ntasks\n");
}

}  // namespace
}  // namespace sluice::tools
