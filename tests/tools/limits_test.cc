// Programs and inputs just past the limits that the docs state. A program must
// stay exact, and an input must be refused with the limit.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/tools/plan/graph_sandbox.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using ::testing::HasSubstr;

// `count` copies, with each one's number in place of #.
std::string Times(int count, const std::string& text) {
  std::string all;
  for (int i = 0; i < count; ++i)
    all += absl::StrReplaceAll(text, {{"#", StrCat(i)}});
  return all;
}

class LimitsTest : public GraphSandbox {
 protected:
  // `loop` is one line, which may use `x`, `y` and `at`. Gives whether it ran
  // as tasks.
  bool Splits(const std::string& globals, const std::string& setup,
              const std::string& loop, const std::string& file = "a.c") const {
    Write(file, StrCat("#include <stdio.h>\n#include <stdlib.h>\n"
                       "enum { N = 2048 }; float x[N * 32], y[N * 32]; "
                       "int at[N * 32];\n",
                       globals, "\nint main(void) {\n",
                       "for (volatile int i = 0; i < N * 32; i = i + 1) "
                       "x[i] = i % 13, at[i] = i * 7919 % N; ",
                       setup, "\n", loop,
                       "\ndouble sum = 0; for (volatile int i = 0; i < N * 32; "
                       "i = i + 1) sum = sum * 0.999 + y[i];\n"
                       "printf(\"%a\\n\", sum);\n}\n"));
    Output("rm -f stats; sluice verify --stress 1 --stats stats " + file);
    const std::string stats = Read("stats");
    if (stats.empty()) return false;
    const auto line = 7 + std::ranges::count(globals, '\n');
    return std::ranges::any_of(
        Json::parse(stats).value("by_op", Json::array()), [&](const Json& op) {
          return op.at("line") == line && op.at("tasks") > 0;
        });
  }
};

TEST_F(LimitsTest, StatementsInAHelperAndInANest) {
  const std::string step = "v += #; ";
  const auto helper = [&](int count) {
    return StrCat("static int f(int v) {", Times(count, step), "return v; }");
  };
  const std::string loop = "for (int i = 0; i < N; i++) y[i] = f(x[i]);";
  EXPECT_TRUE(Splits(helper(20), "", loop));
  EXPECT_FALSE(Splits(helper(1501), "", loop));
  EXPECT_FALSE(Splits("", "",
                      StrCat("for (int i = 0; i < N; i++) { int v = x[i];",
                             Times(4001, step), "y[i] = v; }")));
}

TEST_F(LimitsTest, FunctionsThatOnePointerMayCall) {
  for (const int count : {8, 9}) {
    EXPECT_EQ(Splits(StrCat(Times(count,
                                  "static float f#(float v) { return v + #; }"),
                            "static float (*const all[])(float) = {",
                            Times(count, "f#,"), "};"),
                     "float (*f)(float) = all[at[1] % 8];",
                     "for (int i = 0; i < N; i++) y[i] = f(x[i]);"),
              count == 8);
  }
}

TEST_F(LimitsTest, TablesOnTheWayToARow) {
  for (const int count : {4, 5}) {
    std::string setup = "float *p0 = x;";
    for (int i = 1; i <= count; ++i) {
      absl::StrAppend(
          &setup, "float *", Times(i, "*"), "p", i,
          " = malloc(N * 8); for (volatile int i = 0; i < N; i++) p", i,
          "[i] = p", i - 1, ";");
    }
    EXPECT_EQ(Splits("", setup,
                     StrCat("for (int i = 0; i < N; i++) y[i] = p", count,
                            Times(count, "[i]"), "[i];")),
              count == 4);
  }
}

TEST_F(LimitsTest, RowsInOneOp) {
  for (const int count : {699000, 699051}) {
    EXPECT_EQ(
        Splits(StrCat("enum { R = ", count, "}; float *rows[R], all[R];"),
               "for (volatile int i = 0; i < R; i++) rows[i] = all + i;",
               "for (int i = 0; i < R; i++) *rows[i] = i; y[0] = all[9];"),
        count == 699000);
  }
}

TEST_F(LimitsTest, ALoopsLocalVector) {
  for (const int floats : {65536, 65537}) {
    EXPECT_EQ(
        Splits("#include <vector>\n", StrCat("int n = at[0] + ", floats, ";"),
               "for (int i = 0; i < 64; i++) { std::vector<float> v(n); "
               "v[i] = x[i]; y[i] = v[i] + v[n - 1]; }",
               "a.cc"),
        floats == 65536);
  }
}

TEST_F(LimitsTest, ManySpansArgumentsAndMembers) {
  EXPECT_TRUE(Splits(Times(25, "float a#[N];"), "",
                     StrCat("for (int i = 0; i < N; i++) y[i] = 0",
                            Times(25, " + (a#[i] += x[i] * #)"), ";")));
  EXPECT_TRUE(Splits("", Times(129, "double d# = at[#];"),
                     StrCat("for (int i = 0; i < N; i++) { double v = x[i];",
                            Times(129, "v = v * 0.5 + d#;"), "y[i] = v; }")));
  EXPECT_TRUE(Splits(StrCat("struct S {", Times(33, "float m#;"), "} s[N];"),
                     "",
                     "for (int i = 0; i < N; i++) { S t = s[i]; t.m32 = x[i]; "
                     "s[i] = t; y[i] = s[i].m32; }",
                     "a.cc"));
}

TEST_F(LimitsTest, ThreadsWithWindows) {
  EXPECT_FALSE(Splits(
      "#include <pthread.h>\npthread_barrier_t all; void *work(void *to) { "
      "float *own = to; for (int i = 0; i < 1000; i++) own[i] = x[i] * 3; "
      "pthread_barrier_wait(&all); return 0; }",
      "pthread_t t[65]; pthread_barrier_init(&all, 0, 65); for (int i = 0; i < "
      "65; i++) pthread_create(t + i, 0, work, y + i * 1000);",
      "for (int i = 0; i < 65; i++) pthread_join(t[i], 0);"));
  EXPECT_GT(Json::parse(Read("stats")).at("tasks"), 64);
}

TEST_F(LimitsTest, ThePartsOfASparseLoop) {
  const auto sparse = [&](const std::string& globals, const std::string& body) {
    Write("s.c", StrCat("float y[99999]; int at[99999];", globals,
                        "\nvoid f(int n) { for (int k = 0; k < n; k++) {",
                        "y[at[k]] = y[at[k]] * 0.5f + 1;\n", body, "} }"));
    const Json report = Ask("analyze s.c");
    return report.at("loops").at(0).dump().find("inspects") !=
           std::string::npos;
  };
  for (const int past : {0, 1}) {
    EXPECT_EQ(sparse("", Times(15 + past, "y[at[k + # + 1]] *= 3;")), !past);
    EXPECT_EQ(sparse(Times(8 + past, "unsigned g#;"),
                     StrCat(Times(8 + past, "g# = g# * 5 + 1;"), "y[(0",
                            Times(8 + past, " ^ g#"), ") & 1023] *= 3;")),
              !past);
    EXPECT_EQ(sparse(StrCat("int m;", Times(8 + past, "float b#[999];")),
                     Times(8 + past,
                           "for (int j = 0; j < 99; j++) b#[j] = y[at[k]] + j;"
                           "for (int j = 0; j < 99; j++) y[at[k]] *= b#[j];")),
              !past);
    EXPECT_EQ(sparse("", Times(23 + past,
                               "for (int j = 0; j < n; j++) y[at[k]] *= 3;")),
              !past);
  }
}

TEST_F(LimitsTest, DevicesAndAccessesOfAGraph) {
  const auto write = [&](int devices) {
    Write("g.json",
          StrCat(R"({"format": "sluice-graph", "version": 1, "machine": {)",
                 R"("link": {"bandwidth": 1e9, "latency": 0}, "devices": [)",
                 Times(devices - 1, R"({"name": "d#", "kind": "cpu"},)"),
                 R"({"name": "last", "kind": "cpu"}]},
            "tensors": [{"name": "x", "bytes": 32000001}],
            "ops": [{"name": "a", "cost": {"cpu": 1}, "reads": ["x"]}]})"));
  };
  write(256);
  EXPECT_EQ(Ask("plan g.json").at("makespan"), 1);
  ExpectError("sim cache g.json --block 1 --iterations 1 --capacity 50%", 1,
              "over 32000000 accesses");
  write(257);
  ExpectError("plan g.json", 1, "256");
}

TEST_F(LimitsTest, TheLeastBudgets) {
  Write("a.c", kLoopProgram);
  for (const std::string option :
       {"--memory 4194303", "--device-memory 4095"}) {
    const Outcome outcome = Shell("sluice run " + option + " a.c");
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("the minimum is 4"));
  }
}

}  // namespace
}  // namespace sluice::tools
