// The patch from `sluice analyze --emit-openmp`.
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

class OpenMpTest : public Sandbox {
 protected:
  static std::string Loops() {
    return ReadFile(SLUICE_TESTS_FOLDER "/tools/inspect/openmp_loops.inc")
        .value();
  }

  // Patches the file in place, and expects it to print what it did before.
  void PatchAndCompare(const std::string& name) const {
    const std::string compiler = name.ends_with(".c") ? "cc" : "c++";
    const std::string build =
        compiler + " -O2 -ffp-contract=off '" + name + "' -lm -o p ";
    const std::string before = Output(build + "&& ./p");
    Output("sluice analyze --emit-openmp '" + name +
           "' > d && git apply --check d && patch --binary -p1 < d");
    EXPECT_EQ(
        Output(build +
               "-fopenmp && OMP_NUM_THREADS=7 OMP_WAIT_POLICY=passive ./p"),
        before);
  }
};

TEST_F(OpenMpTest, PatchesJustTheLoopsThatKeepTheirResults) {
  Write("a.c", Loops());
  PatchAndCompare("a.c");
  const std::string patched = Read("a.c");
  bool has_directive = false;
  for (const std::string& line : Words(absl::StrSplit(patched, '\n'))) {
    has_directive |= absl::StrContains(line, "#pragma omp");
    if (!absl::StrContains(line, "for (")) continue;
    EXPECT_EQ(has_directive, absl::StrContains(line, "/* yes */")) << line;
    has_directive = false;
  }
  for (const char* clause :
       {"private(t)", "private(c)", "firstprivate(value) lastprivate(value)",
        "reduction(+: total) reduction(max: most)",
        "SLUICE_APART(out, 0, 4L * n, in, 0, 4L * n)"}) {
    EXPECT_THAT(patched, HasSubstr(clause));
  }
  EXPECT_EQ(Output("sluice analyze --emit-openmp a.c"), "");
}

TEST_F(OpenMpTest, KeepsTheFilesBytes) {
  std::string text =
      "\xEF\xBB\xBF" +
      absl::StrReplaceAll(Loops(), {{"\n", "\r\n"}, {"yes", "s\xED"}});
  text.resize(text.size() - 2);
  Write("d é/a b.c",
        text + " void z(int n) { for (int i = 0; i < n; i++) pool[i] = 0; }");
  PatchAndCompare("d é/a b.c");
  const std::string patched = Read("d é/a b.c");
  EXPECT_TRUE(patched.starts_with("\xEF\xBB\xBF/*"));
  EXPECT_THAT(patched, HasSubstr("s\xED"));
  EXPECT_EQ(std::ranges::count(patched, '\r'),
            std::ranges::count(patched, '\n'));
}

TEST_F(OpenMpTest, SpellsVectorsAndSuitsEveryInstantiation) {
  Write("a.cc", R"(#include <cstdio>
#include <vector>
struct Grid { std::vector<float> v; int n; };
template <int kBack> void shift(float* a, int n) {
  for (int i = kBack; i < n; i++) a[i] = a[i - kBack] / 2 + 1;
}
void add(Grid& to, const Grid& from) {
  for (int i = 0; i < to.n; i++) to.v[i] += from.v[i + 1];
}
int main() {
  Grid a = {std::vector<float>(99999, 3), 99998}, b = a;
  add(a, b);
  add(a, a);
  shift<0>(a.v.data(), a.n);
  shift<1>(a.v.data(), a.n);
  double sum = 0;
  for (float x : a.v) sum += x;
  std::printf("%a", sum);
}
)");
  PatchAndCompare("a.cc");
  const std::string patch = Read("d");
  EXPECT_THAT(patch, HasSubstr("SLUICE_APART(sluice_data(to.v), 0, 4L * to.n, "
                               "sluice_data(from.v), 4,"));
  EXPECT_EQ(patch.find("parallel for"), patch.rfind("parallel for"));
}

// The threads exist by the time that the modes change.
TEST_F(OpenMpTest, GivesTheThreadsTheFloatingPointModes) {
  Write("a.c", R"(#include <fenv.h>
#include <stdio.h>
enum { N = 100000 };
float x[N], y[N];
__attribute__((noinline)) void scale(float by) {
  for (int i = 0; i < N; i++) y[i] = x[i] * by;
  printf("%a %a\n", y[0], y[N - 1]);
}
int main(void) {
  for (int i = 0; i < N; i++) x[i] = 1e-30f;
  fesetround(FE_UPWARD);
  scale(0.3f);
  fesetround(FE_DOWNWARD);
  scale(0.3f);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000);
#endif
  scale(1e-10f);
})");
  PatchAndCompare("a.c");
  EXPECT_THAT(Read("d"), HasSubstr("if (sluice_share_modes())"));
}

TEST_F(OpenMpTest, SaysWhyALoopGetsNone) {
  Write("a.c", R"(_Thread_local float mine[99999];
void f(float *p, int n, int m) {
  for (int i = 0; i < n && i < m; i++) p[i] = 0;
  for (int i = 0; i < n; i++) mine[i] = 0;
}
struct Tensor { float *data; int sizes[1]; };
void g(struct Tensor *t) {
  for (int i = 0; i < t->sizes[0]; i++) t->data[i] = 0;
})");
  const Outcome outcome = Shell("sluice analyze --emit-openmp a.c");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err,
              HasSubstr("a.c:3: no directive: the compiler rejects"));
  EXPECT_THAT(outcome.err, HasSubstr("a.c:8: no directive"));
  EXPECT_THAT(outcome.err, HasSubstr("a.c:4: no directive: 'mine' may differ"));
}

}  // namespace
}  // namespace sluice::tools
