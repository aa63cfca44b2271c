#include "tests/tools/sandbox.h"
#include "tools/driver/build_cache.h"
#include "tools/driver/kernel_compiler.h"

namespace sluice::tools {
namespace {

using Kind = Argument::Kind;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(CommandLineTest, SortsArguments) {
  const CommandLine line =
      ParseCommandLine({"-c", "a.c", "-I", "b.c", "-MF", "c.c", "-lm", "-od.o",
                        "e.a", "-x", "c", "f.txt", "-"},
                       false)
          .value();
  EXPECT_EQ(line.goal, CommandLine::Goal::kObject);
  EXPECT_EQ(line.output, "d.o");
  EXPECT_THAT(line.Of(Kind::kSource), ElementsAre("a.c", "f.txt"));
  EXPECT_THAT(line.Of(Kind::kOtherInput), ElementsAre("e.a", "-"));
  EXPECT_THAT(line.Of(Kind::kFlag), ElementsAre("-I", "b.c"));
  EXPECT_THAT(line.Of(Kind::kDependencyFlag), ElementsAre("-MF", "c.c"));
}

TEST(CommandLineTest, DropsWhatIsInexact) {
  const CommandLine line =
      ParseCommandLine({"--exact", "-Ofast", "-ffp-contract=fast", "-fopenmp"},
                       false)
          .value();
  EXPECT_THAT(line.dropped, ElementsAre("-Ofast", "-ffp-contract=fast"));
  EXPECT_THAT(line.Of(Kind::kFlag), ElementsAre("-O3", "-fopenmp"));
}

TEST(CommandLineTest, SplitsResponseFiles) {
  EXPECT_THAT(SplitWords("a 'b c'\n\"d\\\"\" e\\ f ''"),
              ElementsAre("a", "b c", "d\"", "e f", ""));
}

TEST(ProgramTest, ReadsDependencyFiles) {
  EXPECT_THAT(ParseDependencyFile("o: a\\ b.c \\\n c$$.h d\\#.h\n"),
              ElementsAre("a b.c", "c$.h", "d#.h"));
}

TEST(ToolchainTest, NeedsAllOfAvx512) {
  const std::string some = "#define __AVX2__ 1\n#define __AVX512F__ 1\n";
  EXPECT_EQ(TargetFromMacros(some).vector, "avx2");
  EXPECT_EQ(TargetFromMacros(some + "#define __AVX512VL__ 1\n#define "
                                    "__AVX512BW__ 1\n#define __AVX512DQ__ 1\n")
                .vector,
            "avx512");
}

TEST(CompileTest, KernelsGetOnlySomeOfTheUsersFlags) {
  const Words flags = KernelFlags({"-mavx2", "-g", "-DN=1", "-I", "-mine"});
  EXPECT_THAT(flags, testing::IsSupersetOf({"-mavx2", "-g"}));
  EXPECT_THAT(flags, Not(Contains("-DN=1")));
  EXPECT_THAT(flags, Not(Contains("-mine")));
}

class BuildCacheTest : public Sandbox {
 protected:
  Program Store(const std::string& name, const timespec& started) {
    Write(name, "source");
    Write("built", std::string(1000, 'x'));
    Program program = DescribeProgram({path() / name}).value();
    EXPECT_TRUE(cache_.Workspace().ok());
    cache_.Store(program, {path() / "built", {}, {path() / name}}, started);
    return program;
  }
  bool Has(const Program& program) { return cache_.Find(program).has_value(); }

 private:
  const BuildCache cache_{path() / "cache", 1500};
};

TEST_F(BuildCacheTest, EvictsPastItsSize) {
  const timespec late = {std::time(nullptr) + 1000, 0};
  const Program first = Store("a.c", late);
  EXPECT_TRUE(Has(first));
  EXPECT_TRUE(Has(Store("b.c", late)));
  EXPECT_FALSE(Has(first));
}

TEST_F(BuildCacheTest, RefusesABuildWhoseInputChangedMeanwhile) {
  EXPECT_FALSE(Has(Store("a.c", {1, 0})));
}

using WrapperTest = Sandbox;

TEST_F(WrapperTest, BuildsUnderMake) {
  Write("a.c", kLoopProgram);
  Write("Makefile", "CFLAGS = -O2 -MMD -Wall -Werror\na: a.o\n");
  EXPECT_EQ(Output("make -s CC=sluice-cc && ./a"), "2997\n");
  EXPECT_EQ(Read("a.d"), "a.o: a.c\n");
}

TEST_F(WrapperTest, TakesInputInEveryWay) {
  Write("d é/a b.c", kLoopProgram);
  Write("flags", "'d é/a b.c' -o p");
  EXPECT_EQ(Output("sluice-cc @flags && ./p"), "2997\n");
  EXPECT_EQ(Output("sluice-cc -x c - < d*/*.c && ./a.out"), "2997\n");
  EXPECT_EQ(Output("cp d*/*.c t.txt; sluice-cc -xc t.txt -o q && ./q"),
            "2997\n");
  EXPECT_EQ(Output("sluice-cc -static d*/*.c -o s && ./s"), "2997\n");
}

TEST_F(WrapperTest, TakesLongOptions) {
  Write("d/a.h", "#define FIRST 0");
  Write("a.c",
        "float x[999];\nint main(void) { for (int i = FIRST; i < LAST; i++) "
        "x[i] = i; }");
  EXPECT_THAT(Output("sluice-cc --include-directory d --include=a.h "
                     "--define-macro LAST=999 "
                     "a.c --output p 2>&1 && SLUICE_STATS=/dev/stdout ./p"),
              HasSubstr("\"ops\": 1"));
}

TEST_F(WrapperTest, BuildsTheSameObjectEachTime) {
  Write("a.c", kLoopProgram);
  Output("for o in 1 2; do sluice-cc -g -O2 -c a.c -o $o.o; done; cmp 1.o 2.o");
}

#ifdef __x86_64__
TEST_F(WrapperTest, KeepsTheVectoriserFromFusing) {
  Write("a.c",
        R"(void turn(double *restrict z, const double *a, const double *b) {
  z[0] = a[0] * b[0] - a[1] * b[1];
  z[1] = a[0] * b[1] + a[1] * b[0];
})");
  WriteScript("none/objdump", "exit 1");
  for (const std::string path : {"", "PATH=$PWD/none:$PATH "}) {
    EXPECT_THAT(Output(path + "sluice-cc -O3 -mfma -c a.c && objdump -d a.o"),
                testing::AllOf(HasSubstr("vmul"), Not(HasSubstr("vfm"))));
  }
}
#endif

TEST_F(WrapperTest, AnswersAsTheCompilerDoes) {
  Write("a.c", kLoopProgram);
  for (const std::string call : {"--version", "-dumpmachine", "-E a.c",
                                 "-MM a.c", "-S -o - a.c", "-c a.c a.c -o x"}) {
    const Outcome ours = Shell("SLUICE_CC=cc sluice-cc " + call);
    const Outcome theirs = Shell("cc " + call);
    EXPECT_EQ(ours.out, theirs.out) << call;
    EXPECT_EQ(ours.exit_code, theirs.exit_code) << call;
  }
}

TEST_F(WrapperTest, NeverWritesOverASource) {
  Write("a.c", kLoopProgram);
  EXPECT_FALSE(Shell("sluice-cc a.c -o a.c").ok());
  EXPECT_EQ(Read("a.c"), kLoopProgram);
}

TEST_F(WrapperTest, DropsFastMathAndLinksOmpCalls) {
  Write("a.c", R"(#include <omp.h>
#if !defined(_OPENMP) || defined(__FAST_MATH__)
#error inexact
#endif
volatile float tiny = 1e-38f;
int main(void) { return omp_get_thread_num() || tiny / 4 == 0; })");
  const Outcome noted = Shell("sluice-cc -Ofast -fopenmp a.c && ./a.out");
  EXPECT_TRUE(noted.ok());
  EXPECT_THAT(noted.err, HasSubstr("-Ofast means --fast"));
  EXPECT_THAT(Shell("sluice-cc -ffp-contract=fast -c a.c").err,
              HasSubstr("without -ffp-contract=fast"));
  EXPECT_EQ(Output("sluice run --exact -Ofast -fopenmp a.c 2>&1"), "");
}

}  // namespace
}  // namespace sluice::tools
