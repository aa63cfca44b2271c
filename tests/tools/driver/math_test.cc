// Which math calls kernels make in vector lanes, and what `doctor` says of it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/str_split.h"
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::HasSubstr;

// Each layer has a function of its own, so that a name tells of one loop.
constexpr char kLayers[] = R"(#include <math.h>
#include <stdio.h>
enum { N = 64, M = 301 };
float x[N][M], y[N][M], sums[N];
double z[N][M];
int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) x[i][j] = (i * 31 + j * 17) % 101 / 13.0f - 4;
  for (int i = 0; i < N; i++) {
    float most = x[i][0], sum = 0;
    for (int j = 0; j < M; j++) most = x[i][j] > most ? x[i][j] : most;
    for (int j = 0; j < M; j++) y[i][j] = expf(x[i][j] - most);
    for (int j = 0; j < M; j++) sum += y[i][j];
    for (int j = 0; j < M; j++) y[i][j] /= sum;
  }
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++)
      if (y[i][j] > 1e-4f) y[i][j] *= logf(y[i][j]);
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) {
      const float v = x[i][j];
      y[i][j] += 0.5f * v * (1 + tanhf(0.8f * (v + 0.04f * powf(v, 3))));
    }
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) z[i][j] = x[i][j] > 0 ? erf(x[i][j]) : expm1(x[i][j]);
  for (int i = 0; i < N; i++)
    for (int j = 0; j + 1 < M; j += 2) {
      const float c = cosf(x[i][j] * 90), s = sinf(x[i][j] * 90);
      const float a = y[i][j], b = y[i][j + 1];
      y[i][j] = a * c - b * s, y[i][j + 1] = a * s + b * c;
    }
  for (int i = 0; i < N; i++) sums[i] = exp2f(x[i][i]);
  for (int j = 0; j < M; j++) {
    double state = x[0][j];
    for (int i = 0; i < N; i++) z[i][j] = state = tanh(state + z[i][j]);
  }
  for (int j = 0; j < M; j++) z[0][j] = log2(x[0][j] + 9);
  for (int j = 0; j < M; j++) z[1][j] = log1p(exp(x[1][j]));
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++) printf("%a %a %a\n", y[i][j], z[i][j], sums[i]);
})";

// Says which routines kernels have asked for, and which they have got.
constexpr char kSpy[] = R"(#include <stdio.h>
void *__real_sluice_find_routine(const char **);
void *__wrap_sluice_find_routine(const char **math) {
  void *routine = __real_sluice_find_routine(math);
  dprintf(2, routine ? "asked:%s got:%s " : "asked:%s ", *math, *math);
  return routine;
})";

constexpr char kWithoutFma[] = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-FMA4 ";

class MathTest : public Sandbox {
 protected:
  using Names = std::set<std::string>;

  void SetUp() override {
    if (Output("sluice doctor").find("lacks AVX2") != std::string::npos)
      GTEST_SKIP() << "this CPU has no routines";
    Write("a.c", kLayers);
    Write("spy.c", kSpy);
    Output("cc -c spy.c && cc -O2 -ffp-contract=off a.c -lm -o serial");
  }

  void Build(const std::string& settings, const std::string& flags = "") {
    Output(settings +
           " sluice-cc -O2 a.c spy.o -Wl,--wrap=sluice_find_routine -lm " +
           flags);
  }

  // Gives what the spy says of a run, which must print what the serial one
  // does.
  Names Run(const std::string& settings) {
    const std::string prefix = "XDG_CACHE_HOME=$PWD " + settings;
    const std::string expected = Output(prefix + " ./serial");
    std::string said;
    // These seeds take the widest vectors. Each picks among an op's kernels.
    for (const char* seed : {"2", "5", "8", "11", "14", "17"}) {
      const Outcome outcome =
          Shell(prefix + " SLUICE_STRESS=" + seed + " ./a.out");
      EXPECT_TRUE(outcome.out == expected) << settings << seed;
      said += outcome.err;
    }
    return absl::StrSplit(said, ' ', absl::SkipEmpty());
  }

  // What the spy should say, if `doctor` is right.
  Names Expected(const std::string& settings, const Words& waves) {
    const auto report = nlohmann::json::parse(Output(
        "XDG_CACHE_HOME=$PWD " + settings + " sluice doctor --format json"));
    Names names;
    for (const auto& part : report.at("parts")) {
      if (part.at("name") != "math") continue;
      for (const std::string& name :
           Join({{"expf", "logf", "tanhf", "powf", "erf", "expm1", "exp2f",
                  "log2", "tanh", "log1p", "exp"},
                 waves})) {
        names.insert("asked:" + name);
        if (!part.at("functions").at(name).is_null())
          names.insert("got:" + name);
      }
    }
    return names;
  }
};

TEST_F(MathTest, CommonLayersGetTheRoutinesThatTheDoctorLists) {
  Build("");
  EXPECT_EQ(Run(""), Expected("", {"paired_sinf", "paired_cosf"}));
  Output("clang-19 -O2 -ffp-contract=off a.c -lm -o serial");
  Build("SLUICE_CC=clang-19");
  EXPECT_EQ(Run(""), Expected("", {"sinf", "cosf"}));
}

#ifdef __x86_64__
TEST_F(MathTest, AnotherVariantOfLibmIsNotKnown) {
  Build("");
  const Names names = Run(kWithoutFma);
  EXPECT_EQ(names, Expected(kWithoutFma, {"paired_sinf", "paired_cosf"}));
  for (const std::string& name : names) EXPECT_THAT(name, HasSubstr("asked"));
  const std::string doctor =
      std::string("XDG_CACHE_HOME=$PWD ") + kWithoutFma + "sluice doctor";
  EXPECT_THAT(Output(doctor), HasSubstr("run 'sluice doctor --check-math'"));
  const Outcome check = Shell(doctor + " --check-math exp");
  EXPECT_EQ(check.exit_code, 1);
  EXPECT_THAT(check.out, HasSubstr("the result differs at"));
  EXPECT_EQ(Output("cat sluice-math/*"), "sluice-math 1\n");
}
#endif

TEST_F(MathTest, AFunctionThatStandsInForLibmsIsCalled) {
  Write("own.c", "float expf(float x) { return 1 / (1 - x); }");
  Output("cc -shared -fPIC own.c -o own.so");
  Build("");
  const Names names = Run("LD_PRELOAD=./own.so");
  EXPECT_TRUE(names.contains("asked:expf"));
  EXPECT_FALSE(names.contains("got:expf"));
  EXPECT_THAT(Shell("LD_PRELOAD=./own.so sluice doctor --check-math expf").out,
              HasSubstr("another library"));

  Output("cc -c own.c && cc -O2 -ffp-contract=off a.c own.o -lm -o serial");
  Build("", "own.o");
  EXPECT_FALSE(Run("").contains("got:expf"));
}

TEST_F(MathTest, AStaticProgramCallsLibmForEachLane) {
  Build("", "-static");
  const Names names = Run("");
  EXPECT_TRUE(names.contains("asked:expf"));
  EXPECT_FALSE(names.contains("got:expf"));
}

TEST_F(MathTest, FastBuildsHaveVectorsWithAnyLibmAndRepeat) {
  for (const std::string compiler : {"gcc", "clang-19"}) {
    Build("SLUICE_CC=" + compiler, "--fast");
#ifdef __x86_64__
    EXPECT_THAT(Output("nm -D a.out"), HasSubstr("v_expf")) << compiler;
#endif
    const std::string run = std::string(kWithoutFma) + "SLUICE_STRESS=";
    const Outcome first = Shell(run + "1 SLUICE_WORKERS=1 ./a.out");
    EXPECT_THAT(first.err, HasSubstr("got:powf"));
    EXPECT_TRUE(Output(run + "2 SLUICE_WORKERS=3 ./a.out") == first.out);
  }
}

TEST_F(MathTest, TheDoctorRefusesWhatItCannotCheck) {
  const Outcome unknown = Shell("sluice doctor --check-math expf gamma");
  EXPECT_EQ(unknown.exit_code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("'gamma' has no vector form"));
  const Outcome homeless =
      Shell("XDG_CACHE_HOME=/dev/null sluice doctor --check-math expf");
  EXPECT_EQ(homeless.exit_code, 1);
  EXPECT_THAT(homeless.err, HasSubstr("/dev/null/sluice-math"));
}

}  // namespace
}  // namespace sluice::tools
