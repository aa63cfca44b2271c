// Inexact builds: close to the serial build, and always the same.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::HasSubstr;

constexpr char kInexactProgram[] = R"(#include <math.h>
#include <stdio.h>
enum { N = 203, M = 301 };
float w[N][M], x[M], y[N], z[N][N];
int main(void) {
  for (int j = 0; j < M; j++) x[j] = sinf(j);
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) w[i][j] = expf(-(i * j % 17) / 9.0f);
  for (int i = 0; i < N; i++) {
    float sum = 1;
    for (int j = 0; j < M; j++) sum -= w[i][j] * x[j] / 3;
    y[i] = fmaxf(tanhf(sum), -0.5f);
  }
  for (int i = 0; i < N; i++)
    for (int k = 0; k < N; k++)
      for (int j = 0; j < M; j++) z[i][k] += w[i][j] * w[k][j];
  for (int i = 0; i < N; i++) printf("%.9g %.9g\n", y[i], z[i][N - 1 - i] / M);
})";

class FastTest : public Sandbox {
 protected:
  FastTest() { Write("a.c", kInexactProgram); }

  static void ExpectClose(const std::string& exact, const std::string& fast) {
    std::istringstream expected(exact);
    std::istringstream actual(fast);
    int count = 0;
    for (double a = 0, b = 0; expected >> a && actual >> b; ++count)
      EXPECT_NEAR(a, b, 1e-4);
    EXPECT_EQ(count, 2 * 203);
  }
};

TEST_F(FastTest, IsCloseAndRepeats) {
  const std::string exact = Output("cc -O2 a.c -lm && ./a.out");
  const std::string fast = Output("sluice run --fast --workers 1 a.c");
  EXPECT_NE(fast, exact);
  ExpectClose(exact, fast);
  for (const std::string options :
       {"--workers 2", "--workers 5 --stress 1", "--stress 2"})
    EXPECT_EQ(Output("sluice run --fast " + options + " a.c"), fast) << options;
  EXPECT_THAT(Output("sluice verify --fast a.c 2>&1"),
              HasSubstr("the bits repeat"));
  EXPECT_EQ(Output("sluice run --exact -Ofast a.c"), exact);
}

TEST_F(FastTest, WorksInEveryVariantOfAWrappersBuild) {
  const std::string exact = Output("cc -O2 a.c -lm && ./a.out");
  for (const std::string compiler : {"gcc", "clang-19"}) {
    EXPECT_EQ(Output("SLUICE_CC=" + compiler +
                     " sluice-cc --fast -O2 a.c -lm -o fast 2>&1"),
              "");
    for (const std::string seed : {"1", "2", "3"})
      ExpectClose(exact, Output("SLUICE_STRESS=" + seed + " ./fast"));
  }
}

TEST_F(FastTest, RefusesToBeExactToo) {
  const Outcome outcome = Shell("sluice run --fast --exact a.c");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("contradict"));
}

}  // namespace
}  // namespace sluice::tools
