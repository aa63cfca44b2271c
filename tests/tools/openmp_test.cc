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
    return ReadFile(SLUICE_TESTS_FOLDER "/tools/openmp_loops.inc").value();
  }

  // Patches the file in place, and expects it to print what it did before.
  void PatchAndCompare(const std::string& name) const {
    const std::string build = "cc -O2 -ffp-contract=off '" + name + "' -o p ";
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

TEST_F(OpenMpTest, SaysWhyALoopGetsNone) {
  Write("a.c", R"(_Thread_local float mine[99999];
void f(float *p, int n, int m) {
  for (int i = 0; i < n && i < m; i++) p[i] = 0;
  for (int i = 0; i < n; i++) mine[i] = 0;
})");
  const Outcome outcome = Shell("sluice analyze --emit-openmp a.c");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err,
              HasSubstr("a.c:3: no directive: the compiler does not take one"));
  EXPECT_THAT(outcome.err, HasSubstr("a.c:4: no directive: 'mine' may differ"));
}

}  // namespace
}  // namespace sluice::tools
