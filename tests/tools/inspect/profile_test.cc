// `sluice run --report`. The programs spin on their own CPU clock, so what is
// sampled does not depend on the machine's speed.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr char kProfiledProgram[] = R"(#include <stdio.h>
#include <stdlib.h>
#include <time.h>
enum { N = 1 << 20 };
float x[N + 1], y[N];
void scale(float *to, const float *from, int n) {
  for (int i = 0; i < n; i++) to[i] = from[i] * 0.5f + 1;
}
int main(int argc, char **argv) {
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (int i = 1; i < N; i++)
      y[i] = 1 / (y[i - 1] + 3);
  }
  scale(x + argc, x, N);
  for (int step = 0; step < 3; step++) {
    scale(y, x, N);
    (argc > 0 ? puts : atoi)("step");
  }
  if (argc > 1) abort();
  return 3;
}
)";

using ProfileTest = Sandbox;

TEST_F(ProfileTest, NamesSerialLoopsGuardsAndDrains) {
  Write("my model.c", kProfiledProgram);
  const Outcome run = Shell("sluice run --report --stress 1 'my model.c'");
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_EQ(run.out, "step\nstep\nstep\n");
  EXPECT_THAT(run.err, ContainsRegex("[0-9]+% in tasks"));
  EXPECT_THAT(run.err, ContainsRegex("%  my model.c:11\n *the loop at "
                                     "my model.c:11: serial: [^\n]*'y"));
  EXPECT_THAT(
      run.err,
      HasSubstr(
          "my model.c:7  1 call(s) ran as written\n        in the first, "));
  EXPECT_THAT(run.err, HasSubstr("my model.c:17  3 time(s)"));
}

TEST_F(ProfileTest, OutlastsAFatalSignal) {
  Write("a.c", kProfiledProgram);
  const Outcome run =
      Shell("ulimit -c 0; sluice run --report a.c -- 1; echo $?");
  EXPECT_THAT(run.out, HasSubstr("134\n"));
  EXPECT_THAT(run.err, HasSubstr("the loop at a.c:11: serial"));
  EXPECT_EQ(Shell("sluice run --report a.c -static").exit_code, 2);
}

}  // namespace
}  // namespace sluice::tools
