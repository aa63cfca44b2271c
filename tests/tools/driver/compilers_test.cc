// Programs that depend on what the host compiler does, against builds by that
// compiler alone.
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

constexpr char kStrict[] =
    " -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize ";

class CompilerTest : public Sandbox {
 protected:
  // Builds a file of tests/programs/compilers both ways, and compares the runs.
  // A loop whose line ends with "// op" must be one; so must one with "// op
  // with GCC", whose call Clang hoists and leaves without a line. Gives
  // Sluice's messages.
  std::string ExpectSame(const std::string& name, const std::string& compiler,
                         const std::string& flags,
                         const std::string& reference_flags = "",
                         const std::string& own_flags = "") {
    SCOPED_TRACE(compiler + " " + flags);
    const std::string source =
        SLUICE_SOURCE "/tests/programs/compilers/" + name;
    const bool is_cxx = compiler.find("++") != std::string::npos;
    const std::string expected = Output(absl::StrCat(
        compiler, " ", flags, kStrict, reference_flags, " -w ", source,
        " -lm -o reference && OMP_NUM_THREADS=4 ./reference"));
    const Outcome build =
        Shell(absl::StrCat(is_cxx ? "SLUICE_CXX=" : "SLUICE_CC=", compiler,
                           is_cxx ? " sluice-c++ " : " sluice-cc ", flags, " ",
                           own_flags, " -w ", source, " -lm"));
    EXPECT_TRUE(build.ok()) << build.err;
    EXPECT_EQ(Output("OMP_NUM_THREADS=4 ./a.out"), expected);
    EXPECT_EQ(
        Output("OMP_NUM_THREADS=4 SLUICE_STRESS=1 SLUICE_STATS=stats ./a.out"),
        expected);
    std::set<int> ops;
    const auto stats = nlohmann::json::parse(Read("stats"));
    for (const auto& op : stats.at("by_op")) {
      if (op.at("calls") > 0) ops.insert(op.at("line").get<int>());
    }
    const Words lines = absl::StrSplit(ReadFileOrEmpty(source), '\n');
    for (int i = 0; i < std::ssize(lines); ++i) {
      const bool is_op =
          lines[i].ends_with("// op") ||
          (compiler[0] == 'g' && lines[i].ends_with("// op with GCC"));
      EXPECT_TRUE(!is_op || ops.contains(i + 1)) << "no op: " << lines[i];
    }
    return build.err;
  }
};

TEST_F(CompilerTest, KeepsTheOrderOfEverySum) {
  EXPECT_EQ(ExpectSame("sums.c", "gcc", "-O2 -march=native"), "");
  EXPECT_EQ(ExpectSame("sums.c", "gcc", "-O3 -ftree-loop-vectorize",
                       "-fno-tree-loop-vectorize"),
            "");
}

TEST_F(CompilerTest, VectorisesPlainLoopsExactly) {
  for (const std::string target : {"-march=native", "-mno-avx512f", "-mno-avx"})
    EXPECT_EQ(ExpectSame("vectors.c", "gcc", "-O2 -march=native " + target),
              "");
  EXPECT_EQ(
      ExpectSame("vectors.c", "clang-19", "-O2 -march=native -ftrapping-math"),
      "");
}

TEST_F(CompilerTest, TilesConvolutionsExactlyAndWithinTheirArrays) {
  for (const std::string target : {"", " -mno-avx512f", " -mno-avx"})
    EXPECT_EQ(ExpectSame("convolutions.c", "gcc", "-O2 -march=native" + target),
              "");
}

TEST_F(CompilerTest, SkipsTheTapsOfTransposedConvolutionsExactly) {
  for (const std::string target : {"", " -mno-avx512f"})
    EXPECT_EQ(ExpectSame("transposed.c", "gcc", "-O2 -march=native" + target),
              "");
}

// Its values are small whole numbers, which Winograd's method does not round.
TEST_F(CompilerTest, MakesTheSumsOfFastConvolutions) {
  for (const std::string target : {"", " -mno-avx512f"}) {
    EXPECT_EQ(
        ExpectSame("convolutions.c", "gcc",
                   "-O2 -DIS_INEXACT -march=native" + target, "", "--fast"),
        "");
  }
}

TEST_F(CompilerTest, AddsLongSumsInLanesExactly) {
  for (const std::string target : {"", " -mno-avx512f", " -mno-avx"}) {
    EXPECT_EQ(ExpectSame("ordered_sums.c", "gcc",
                         "-O2 -frounding-math -march=native" + target),
              "");
  }
  EXPECT_EQ(ExpectSame("ordered_sums.c", "clang-19",
                       "-O2 -frounding-math -ftrapping-math"),
            "");
}

TEST_F(CompilerTest, GivesLibmsBitsErrnoAndFlagsInVectorLanes) {
  for (const std::string flags :
       {"-march=native", "-march=native -DREADS_ERRNO",
        "-march=native -mno-avx512f"})
    EXPECT_EQ(ExpectSame("math.c", "gcc", "-O2 " + flags), "");
  // Clang passes vectors in another way if only some functions may use them.
  for (const std::string flags : {"", " -march=native"})
    EXPECT_EQ(ExpectSame("math.c", "clang-19", "-O2 -ftrapping-math" + flags),
              "");
}

TEST_F(CompilerTest, FollowsTheCompilersInstructionsInUnusualFloatStates) {
  for (const std::string compiler : {"gcc", "clang-19"})
    EXPECT_EQ(ExpectSame("float_states.c", compiler, "-O2 -D_GNU_SOURCE"), "");
}

TEST_F(CompilerTest, MakesTheMathCallsThatTheReferenceMakes) {
  for (const std::string flags : {"", "-O2", "-O3", "-O2 -fno-math-errno"})
    EXPECT_EQ(ExpectSame("calls.c", "gcc", flags + " -march=native"), "");
  EXPECT_EQ(ExpectSame("calls.c", "g++", "-O2 -march=native"), "");
  EXPECT_EQ(ExpectSame("calls.c", "clang-19", "-O2 -march=native"), "");
}

TEST_F(CompilerTest, FindsConstantsHoweverTheyReachACall) {
  for (const std::string compiler : {"g++", "clang++-19"}) {
    EXPECT_EQ(
        ExpectSame("constants.cpp", compiler, "-O3 -march=native -std=c++17"),
        "");
  }
}

TEST_F(CompilerTest, NoticesFunctionsThatTheCompilerMerges) {
  Write("a.c", R"(#include <math.h>
#include <stdio.h>
float a[20000], b[20000];
static void by_data(float e) { for (int i = 0; i < 20000; i++) b[i] = powf(a[i], e); }
static void by_two(float e) { for (int i = 0; i < 20000; i++) b[i] = powf(a[i], e); }
int main(int argc, char **argv) {
  for (int i = 0; i < 20000; i++) a[i] = (i + 1) / 77777.0f;
  by_data(argc * 0.3f);
  by_two(2);
  fwrite(b, sizeof b, 1, stdout);
})");
  Output(absl::StrCat(
      "gcc -O2", kStrict,
      "a.c -lm && ./a.out >serial && sluice run a.c | cmp - serial"));
  EXPECT_EQ(Read("serial").size(), 80000);
}

TEST_F(CompilerTest, LetsAReplacedOperatorNewSeeEveryVector) {
  EXPECT_EQ(ExpectSame("counted_allocations.cpp", "g++", "-O2 -march=native"),
            "");
}

TEST_F(CompilerTest, LeavesAFileWhoseCallsTheLinkerMayFold) {
  Write("a.c", R"(#include <math.h>
void raise_all(float *x, int n, float p) {
  for (int i = 0; i < n; i++) x[i] = powf(x[i], p);
})");
  EXPECT_EQ(Shell("sluice-cc -O2 -march=native -c a.c").err, "");
  EXPECT_THAT(Shell("sluice-cc -O2 -march=native -flto -fPIC -c a.c && "
                    "sluice-cc -flto -shared a.o")
                  .err,
              HasSubstr("under -flto the linker may compute the call to powf"));
}

TEST_F(CompilerTest, TestsClangsLayouts) {
  EXPECT_EQ(ExpectSame("padding.cpp", "g++", "-O2 -march=native -std=c++20"),
            "");
}

TEST_F(CompilerTest, RefusesWhatClangWouldIgnore) {
  for (const std::string attribute :
       {R"(__attribute__((packed, scalar_storage_order("big-endian"))))",
        R"([[gnu::scalar_storage_order("big-endian")]])"}) {
    Write("a.c", "struct " + attribute + R"( sample { short value; } data[9999];
float x[9999];
int main(void) {
  data[5].value = 3;
  for (int i = 0; i < 9999; i++) x[i] = data[i].value;
  return x[5] != 3;
})");
    const Outcome outcome = Shell("sluice run --stress 1 -std=gnu2x a.c");
    EXPECT_TRUE(outcome.ok());
    EXPECT_THAT(outcome.err,
                HasSubstr("a.c:1 has the attribute 'scalar_storage_order'"));
  }
}

TEST_F(CompilerTest, OverlooksAnErrorInATemplate) {
  const std::string library = R"(template <class T> struct Mirror {
  friend int rank(const Mirror &m) { return m.misspelt(); }
  static int size() { return sizeof(T) + __builtin_clrsbl(__builtin_speculation_safe_value(1L)); }
};
Mirror<int> mirror;
)";
  Write("a.cc", library + kLoopProgram);
  EXPECT_EQ(Output("sluice run --stress 1 --stats stats a.cc 2>&1"), "2997\n");
  EXPECT_EQ(nlohmann::json::parse(Read("stats")).at("ops"), 1);
  Write("b.cc", library + "int used = mirror.size();\n" + kLoopProgram);
  EXPECT_EQ(Output("sluice run --stress 1 --stats stats b.cc 2>&1"), "2997\n");
  EXPECT_EQ(nlohmann::json::parse(Read("stats")).at("ops"), 1);
  EXPECT_THAT(Output("sluice analyze a.cc 2>&1"),
              testing::Not(HasSubstr("Clang rejects")));
  EXPECT_THAT(Output("sluice analyze b.cc 2>&1"),
              HasSubstr("'size' runs as written, since Clang rejects it"));
}

TEST_F(CompilerTest, ReadsTheHostsDefaultDialect) {
  WriteScript("gcc23", R"(exec clang-19 -std=gnu23 "$@")");
  Write("a.c", std::string("bool is_set = true;\n") + kLoopProgram);
  EXPECT_EQ(Output("SLUICE_CC=./gcc23 sluice run a.c 2>&1"), "2997\n");
}

TEST_F(CompilerTest, CallsAFunctionThatReplacesALibrarysOwn) {
  Write("lib.c", R"(float activate(float x) { return x + 1; }
void layer(float *y, int n) { for (int i = 0; i < n; i++) y[i] = activate(y[i]); })");
  Write("main.c", R"(#include <stdio.h>
void layer(float *y, int n);
float y[99999];
int main(void) { layer(y, 99999); printf("%g\n", y[77777]); })");
  Write("other.c", "float activate(float x) { return x + 5; }");
  EXPECT_EQ(
      Output("sluice-cc -O2 -march=native -fPIC -shared lib.c -o lib.so && "
             "cc -fPIC -shared other.c -o other.so && cc main.c ./lib.so && "
             "SLUICE_STATS=stats ./a.out && LD_PRELOAD=./other.so ./a.out"),
      "1\n5\n");
  EXPECT_EQ(nlohmann::json::parse(Read("stats")).at("ops"), 1);
}

TEST_F(CompilerTest, RunsOpenMpLoopsInOrderAndSaysWhereNoOpDoes) {
  const std::string note = ExpectSame(
      "work_sharing.c", "gcc", "-O2 -march=native -fopenmp", "-fno-openmp");
  EXPECT_EQ(std::ranges::count(note, '\n'), 1) << note;
  EXPECT_THAT(note, HasSubstr("work_sharing.c:27"));
  EXPECT_THAT(note, testing::Not(HasSubstr("work_sharing.c:24")));
}

TEST_F(CompilerTest, GivesATeamToCodeThatNeedsOne) {
  EXPECT_EQ(ExpectSame("teams.c", "gcc", "-O2 -march=native -fopenmp"), "");
}

TEST_F(CompilerTest, GivesATeamToCodeThatItCannotSee) {
  Write("shard.cc", R"(#include <omp.h>
void mark(int *seen) { seen[omp_get_thread_num()] = 1; })");
  Write("main.cc", R"(#include <omp.h>
#include <cstdio>
void mark(int *seen);
int seen[4];
template <class F> void on_team(F work) {
#pragma omp parallel num_threads(4)
  {
    work();
#pragma omp barrier
#pragma omp single
    std::printf("%d ", seen[0] + seen[1] + seen[2] + seen[3]);
  }
}
int main() {
#pragma omp parallel num_threads(4)
  {
    mark(seen);
#pragma omp for
    for (int i = 0; i < 4; i++) seen[i] += 0;
  }
  on_team([] { seen[omp_get_thread_num()] *= 2; });
})");
  EXPECT_EQ(Output("sluice-c++ -fopenmp main.cc shard.cc && ./a.out"), "8 ");
}

TEST_F(CompilerTest, KeepsThePrivateCopiesOfARegionThatRunsInOrder) {
  ExpectSame("private.cpp", "g++", "-O2 -march=native -fopenmp");
}

TEST_F(CompilerTest, BuildsOpenMpWithClangsPrecompiledHeader) {
  Write("layer.h", "#pragma once\nstruct layer { int width; };");
  Write("all.h", "#include \"layer.h\"");
  Write("a.c", R"(int f(struct layer *l) {
#pragma omp critical
  l->width++;
  return l->width;
})");
  Output(
      "export SLUICE_CC=clang-19; "
      "sluice-cc -fopenmp-simd -x c-header all.h -o all.pch && "
      "sluice-cc -fopenmp-simd -Xclang -include-pch -Xclang all.pch "
      "-Xclang -include -Xclang all.h -c a.c");
  EXPECT_THAT(Output("nm a.o"), HasSubstr(" T f"));
}

TEST_F(CompilerTest, SetsOpenMpAsideUnderEverySpellingAndInput) {
  const std::string source =
      " " SLUICE_SOURCE "/tests/programs/compilers/work_sharing.c";
  const std::string expected = Output("cc -w" + source + " && ./a.out");
  for (const std::string& build :
       {"sluice-cc -mno-avx --openmp" + source,
        "sluice-cc -mno-avx -Wp,-fopenmp" + source,
        "sluice-cc -mno-avx -Xpreprocessor -fopenmp" + source,
        "sluice-cc -fopenmp -x c - <" + source,
        "sluice-cc -fopenmp -S" + source + " && cc -fopenmp work_sharing.s",
        "sluice-cc -fopenmp -E -o a.i" + source +
            " && sluice-cc -fopenmp a.i"}) {
    EXPECT_EQ(Output("rm a.out && " + build + " && OMP_NUM_THREADS=3 ./a.out"),
              expected)
        << build;
  }
}

TEST_F(CompilerTest, KeepsUnderFastThePragmasThatNoOpReplaces) {
  Write("a.c", R"(#include <pthread.h>
#include <stdio.h>
float x[9999];
pthread_t runner[2];
int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 9999; i++) x[i] = i;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) runner[i] = pthread_self();
  printf("%d\n", runner[0] != runner[1]);
})");
  EXPECT_EQ(Output("sluice run -fopenmp a.c"), "0\n");
  EXPECT_EQ(Output("sluice run --fast --stats stats -fopenmp a.c 2>&1"), "1\n");
  EXPECT_EQ(nlohmann::json::parse(Read("stats")).at("ops"), 1);
}

}  // namespace
}  // namespace sluice::tools
