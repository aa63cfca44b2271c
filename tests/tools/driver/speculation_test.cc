// Speculative loops whose code comes from several objects. A task must run the
// function that the linker has chosen, or none.
#include <nlohmann/json.hpp>

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

class SpeculationTest : public Sandbox {
 protected:
  SpeculationTest() {
    Write("main.c", R"(#include <stdio.h>
double score(int);
int main(void) {
  double sum = 0;
  for (int i = 0; i < 3000; i++) sum += score(i);
  printf("%.0f\n", sum);
})");
    Write("one.c", "double score(int i) { return i % 2 ? 1 : score(i + 1); }");
    Write("two.c", "double score(int i) { return i < 0 ? 0 : 2; }");
    Output("sluice-cc -O2 -fPIC -c main.c one.c two.c");
  }

  // Gives the program's output, and whether iterations have run as tasks.
  std::string Link(const std::string& words) const {
    return Output("sluice-cc main.o " + words +
                  " -o a && SLUICE_STRESS=1 SLUICE_WORKERS=2 SLUICE_STATS=s ./a"
                  " && if grep -qs 'iterations\": *[1-9]' s; then echo tasks; "
                  "fi; rm -f s");
  }
};

TEST_F(SpeculationTest, SeesAcrossObjectsAndArchives) {
  EXPECT_EQ(Link("one.o"), "3000\ntasks\n");
  Output("ar rc libone.a one.o && ar rc libtwo.a two.o && ld -r two.o -o r.o");
  EXPECT_EQ(Link("-L. -ltwo -lone"), "6000\ntasks\n");
  EXPECT_EQ(Link("r.o libone.a"), "6000\ntasks\n");
  EXPECT_EQ(Output("readelf -S a | grep -c sluice_tasks || true"), "0\n");
}

TEST_F(SpeculationTest, RunsNoFunctionThatTheLinkerPassedOver) {
  Write("weak.c", "__attribute__((weak)) double score(int i) { return 5; }");
  Write("wrap.c", "double __wrap_score(int i) { return 3; }");
  Output(
      "ar rc libone.a one.o && cc -c two.c -o plain.o && "
      "cc -shared -fPIC two.c -o libtwo.so && sluice-cc -O2 -c weak.c wrap.c");
  EXPECT_EQ(Link("plain.o libone.a"), "6000\n");
  EXPECT_EQ(Link("./libtwo.so libone.a"), "6000\n");
  EXPECT_EQ(Link("weak.o plain.o"), "6000\n");
  EXPECT_EQ(Link("one.o wrap.o -Wl,--wrap=score"), "9000\n");
}

TEST_F(SpeculationTest, HeedsWhatOneFileDoesWithTypesAndAddresses) {
  Write("one.c", R"(float *floats;
unsigned *words;
double score(int i) {
  floats[i % 16] = i;
  return words[0];
})");
  Write("cast.c", R"(extern float *floats;
extern unsigned *words;
float data[16];
__attribute__((constructor)) static void set(void) {
  floats = data, words = (unsigned *)data;
})");
  Output("sluice-cc -O2 -c one.c cast.c");
  const std::string unchecked =
      "rm -rf k && mkdir k && SLUICE_KEEP=k sluice-cc main.o one.o $more "
      "&& grep -c sluice.unwritten k/tasks-plain.ll || true";
  EXPECT_NE(Output(unchecked), "0\n");
  EXPECT_EQ(Output("more=cast.o; " + unchecked), "0\n");

  Write("set.cc", R"(#include <set>
extern "C" double score(int i) { return std::set<int*>{new int(i)}.size(); })");
  EXPECT_THAT(Output("sluice analyze main.c set.cc"),
              testing::HasSubstr("the program orders by address"));
}

TEST_F(SpeculationTest, LeavesALocalClassThatCompilersLayOutDifferently) {
  Write("local.cc", R"(extern "C" double score(int i) {
  struct Base { Base() = default; double weight; int count; };
  struct Derived : Base { int label; };
  static Derived all[3000];
  return all[i].label = 1;
})");
  Output("sluice-c++ -std=c++20 -O2 -c local.cc");
  EXPECT_EQ(Link("local.o"), "3000\n");
}

// The overflow is undefined, but code that is not optimised always wraps.
TEST_F(SpeculationTest, LetsAHashOverflow) {
  Write("hash.c", R"(#include <stdlib.h>
double score(int i) {
  int hash = 0;
  for (int k = 0; k < 20; k++) hash = hash * 31 + (i & 63) + k;
  if (hash < 0) hash = -hash;
  int cell = (i & 1023) * 73856093 ^ (i & 127) * 19349663;
  return hash % 100 + abs(cell) % 1000;
})");
  Output("sluice-cc -c hash.c");
  EXPECT_EQ(Link("hash.o"),
            Output("cc main.c hash.c -o plain && ./plain") + "tasks\n");
}

TEST_F(SpeculationTest, PredictsASharedEngine) {
  Write("draws.cc", R"(#include <random>
ENGINE engine;
extern "C" double score(int i) {
  double kept = 0;
  for (int k = 0; k < 50; k++) kept += std::bernoulli_distribution(0.7)(engine);
  return kept;
})");
  for (const std::string engine : {"std::mt19937", "std::mt19937_64",
                                   "std::minstd_rand", "std::minstd_rand0"}) {
    const std::string flags = "-O2 -DENGINE=" + engine + " draws.cc -o a && ";
    EXPECT_EQ(
        Output("sluice-c++ main.o " + flags +
               "SLUICE_STRESS=1 SLUICE_WORKERS=1 SLUICE_STATS=s ./a"),
        Output("cc -c main.c -o plain.o && c++ plain.o " + flags + "./a"));
    const auto loop = nlohmann::json::parse(Read("s")).at("speculative_loops");
    ASSERT_EQ(loop.at(0).at("line"), 5);
    EXPECT_GT(loop.at(0).at("iterations"), 1000) << engine;
    EXPECT_LT(loop.at(0).at("conflicts"), 20) << engine;
  }
}

TEST_F(SpeculationTest, SkipsBitcodeOfAnotherVersion) {
  Output("sed -i 's/sluice-tasks 1 /sluice-tasks 9 /' one.o");
  EXPECT_EQ(Link("one.o"), "3000\n");
}

TEST_F(SpeculationTest, AnalyzeNamesWhatStopsATask) {
  EXPECT_THAT(
      Output("sluice analyze main.c"),
      testing::HasSubstr("it is not speculative, since it calls 'score'"));
  EXPECT_THAT(Output("sluice analyze main.c one.c"),
              testing::HasSubstr("its iterations run ahead as tasks"));
}

}  // namespace
}  // namespace sluice::tools
