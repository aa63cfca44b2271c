// What --relax and --staleness promise, and the inspector's memory.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::HasSubstr;

class SparseTest : public Sandbox {
 protected:
  void Build(const std::string& source) const {
    Output("cc -O2 -ffp-contract=off " + source +
           " -lm -o serial && sluice-cc -O2 -march=native " + source +
           " -lm -o a");
  }

  void BuildExample(const std::string& file) const {
    Build("'" SLUICE_SOURCE "/examples/" + file + "'");
  }

  // Gives the output, which must be the same at any number of workers.
  std::string Repeated(const std::string& command) const {
    const std::string first = Output("SLUICE_WORKERS=1 " + command);
    for (const char* setting : {"SLUICE_WORKERS=2 ", "SLUICE_WORKERS=5 ",
                                "SLUICE_WORKERS=3 SLUICE_STRESS=4 "}) {
      EXPECT_EQ(Output(setting + command), first) << setting << command;
    }
    return first;
  }

  static double LastNumber(const std::string& text) {
    return std::stod(text.substr(text.rfind(' ')));
  }
};

TEST_F(SparseTest, ARelaxedOrderDependsOnlyOnItsSeed) {
  BuildExample("factorisation.c");
  const std::string words = " 200000 4";
  const std::string serial = Output("./serial" + words);
  EXPECT_EQ(Repeated("./a" + words), serial);
  const std::string relaxed = Repeated("SLUICE_RELAX=1 ./a" + words);
  EXPECT_NE(relaxed, serial);
  EXPECT_NE(Repeated("SLUICE_RELAX=1 SLUICE_SEED=9 ./a" + words), relaxed);
  EXPECT_NEAR(LastNumber(relaxed) / LastNumber(serial), 1, 0.03);
}

// Each iteration stamps its two rows. In a serial order, the stamps that it
// finds are those of earlier iterations, so they form no cycle.
TEST_F(SparseTest, ARelaxedOrderIsASerialOne) {
  Write("a.c", R"(#include <stdio.h>
enum { N = 50000, ROWS = 300, WIDE = 64 };
int u[N], v[N], p[ROWS * WIDE], q[ROWS * WIDE], after_p[N], after_q[N];
int waits[N + 1], next[N + 1][2], ready[N];
int main(void) {
  for (int k = 0; k < N; k++) u[k] = k * 7919L % 293, v[k] = (long)k * k % 283;
  for (int k = 0; k < N; k++) {
    after_p[k] = p[u[k] * WIDE], after_q[k] = q[v[k] * WIDE];
    for (int f = 0; f < WIDE; f++) p[u[k] * WIDE + f] = q[v[k] * WIDE + f] = k + 1;
  }
  int count = 0, forks = 0, moved = 0;
  for (volatile int k = 0; k < N; k++) {
    const int before[2] = {after_p[k], after_q[k]};
    for (int side = 0; side < 2; side++) {
      if (!before[side]) continue;
      forks += next[before[side]][side] != 0;
      next[before[side]][side] = k + 1, waits[k + 1]++, moved |= before[side] > k;
    }
    if (!waits[k + 1]) ready[count++] = k + 1;
  }
  for (int done = 0; done < count; done++) {
    for (int side = 0; side < 2; side++) {
      const int then = next[ready[done]][side];
      if (then && !--waits[then]) ready[count++] = then;
    }
  }
  printf("%d ordered, %d forks, moved %d\n", count, forks, moved);
})");
  Build("a.c");
  EXPECT_EQ(Repeated("./a"), "50000 ordered, 0 forks, moved 0\n");
  EXPECT_EQ(Repeated("SLUICE_RELAX=1 ./a"),
            "50000 ordered, 0 forks, moved 1\n");
}

TEST_F(SparseTest, StaleStateIsNamedAndOnlyUsedOnRequest) {
  BuildExample("lda.c");
  const std::string words = " 60000 12";
  const std::string serial = Output("./serial" + words);
  EXPECT_EQ(Output("SLUICE_RELAX=1 ./a" + words), serial);
  const std::string command = " ./a" + words;
  for (const std::string rounds : {"0", "3"}) {
    const std::string stale = "SLUICE_RELAX=1 SLUICE_STALENESS=" + rounds;
    const std::string output = Repeated(stale + command);
    EXPECT_NE(output, serial);
    EXPECT_NEAR(LastNumber(output) / LastNumber(serial), 1, 0.05);
    EXPECT_THAT(Shell(stale + " ./a 5000 1").err,
                HasSubstr("reads stale values of 'm->total'"));
  }
  EXPECT_THAT(Output("sluice analyze '" SLUICE_SOURCE "/examples/lda.c'"),
              HasSubstr("sums the changes to 'm->total'"));
  const Outcome alone = Shell("SLUICE_STALENESS=1 ./a");
  EXPECT_EQ(alone.exit_code, 2);
  EXPECT_THAT(alone.err, HasSubstr("needs --relax"));
}

// The edges outnumber the rows that a guard may list, and the others have too
// many rows in an iteration for lanes.
TEST_F(SparseTest, LargeLoopsOfManyRowsRunAsOps) {
  for (const auto& [file, words] : {std::pair("propagation.cc", " 800000 1"),
                                    {"skip_gram.c", " 100000 1"},
                                    {"sparse_logistic.c", " 100000 2"}}) {
    const std::string path =
        std::string(" '" SLUICE_SOURCE "/examples/") + file + "' --" + words;
    Output("sluice verify --workers 2 --stats stats" + path);
    const std::string stats = Read("stats");
    EXPECT_THAT(stats, testing::ContainsRegex("\"calls\": [1-9]")) << file;
    EXPECT_THAT(
        stats, testing::Not(testing::ContainsRegex("\"guards_failed\": [1-9]")))
        << file;
  }
}

// The inner loops are inexact ops, which only the original loop calls.
TEST_F(SparseTest, FastBitsDoNotDependOnWhetherInspectingPays) {
  Write("a.c", R"(#include <stdio.h>
    enum { N = 3000, RANK = 300 };
    static float p[ROWS][RANK];
    static int u[N][7];
    int main(void) {
      for (int i = 0; i < ROWS * RANK; i++) p[i / RANK][i % RANK] = i % 37 * 0.003f;
      for (int i = 0; i < N * 7; i++) u[i / 7][i % 7] = i * 7919L % ROWS;
      for (int k = 0; k < N; k++) {
        for (int j = 1; j < 7; j++) {
          float *x = p[u[k][0]], *y = p[u[k][j]], e = 0;
          for (int f = 0; f < RANK; f++) e += x[f] * y[f];
          for (int f = 0; f < RANK; f++) y[f] += (1 - e) * 0.001f * x[f];
        }
      }
      double sum = 0;
      for (int i = 0; i < ROWS * RANK; i++) sum += p[i / RANK][i % RANK];
      printf("%a\n", sum);
    })");
  for (const char* rows : {"3", "400", "4000"}) {
    Output(std::string("sluice-cc --fast -O2 a.c -o a -DROWS=") + rows);
    Repeated("./a");
  }
}

TEST_F(SparseTest, ShortOfMemoryItStaysExact) {
  BuildExample("factorisation.c");
  const std::string serial = Output("./serial 1000000 3");
  // The program itself needs 15 MB.
  for (const int kilobytes : {26000, 30000, 36000, 44000, 60000}) {
    EXPECT_EQ(Output("ulimit -d " + std::to_string(kilobytes) +
                     "; SLUICE_WORKERS=2 ./a 1000000 3"),
              serial);
  }
}

TEST_F(SparseTest, TheInspectorTakesAtMost24BytesAnIteration) {
  BuildExample("factorisation.c");
  const auto peak = [&](const std::string& command) {
    const Outcome outcome = Shell("SLUICE_WORKERS=2 " + command + " 4000000 3");
    EXPECT_TRUE(outcome.ok());
    return outcome.peak_bytes;
  };
  const int64_t most = peak("./serial") + (24LL * 4'000'000);
  EXPECT_LT(peak("./a"), most);
  EXPECT_LT(peak("SLUICE_RELAX=1 ./a"), most);
}

}  // namespace
}  // namespace sluice::tools
