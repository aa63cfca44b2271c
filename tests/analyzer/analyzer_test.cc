#include "analyzer/api/analyzer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace sluice::analyzer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Result AnalyzeText(const std::string& text, bool is_cxx = false) {
  const std::string path = absl::StrCat(testing::TempDir(), "analyzer_test_",
                                        getpid(), is_cxx ? ".cc" : ".c");
  std::ofstream(path) << text;
  Request request;
  request.units.push_back({{path, {}, "", "", is_cxx}, ""});
  Result result = Analyze(request);
  std::filesystem::remove(path);
  return result;
}

std::string InFunction(const std::string& body) {
  return "float a[1000], b[1000], m[100][100], s; int idx[1000]; void "
         "use(float);\n"
         "void f(float *p, float *q, float *restrict r, float *restrict u, int "
         "n, "
         "int k) {\n" +
         body + "\n}\n";
}

struct Case {
  const char* loop;
  Verdict verdict;
  const char* reason;
};

TEST(Verdicts, NameTheirCause) {
  const Case cases[] = {
      {"for (int i = 0; i < n; i++) a[i] = b[i];", Verdict::kParallel, ""},
      {"for (int i = 0; i < n; i++) r[i] = u[i];", Verdict::kParallel, ""},
      {"for (int i = 0; i < n; i++) a[2*i] = a[2*i+1];", Verdict::kParallel,
       ""},
      {"for (int i = 0; i < 50; i++) a[i] = a[i+50];", Verdict::kParallel, ""},
      {"for (int i = n; i > 0; i -= 3) a[i] = a[i-1];", Verdict::kParallel, ""},
      {"for (unsigned long i = n; i-- > 0;) a[i] *= 2;", Verdict::kParallel,
       ""},
      {"int i = 0; do a[i] = 2; while (++i < n);", Verdict::kSerial,
       "number of iterations"},
      {"for (int i = 0; i < n && a[i] > 0; i++) a[i] = 1;", Verdict::kSerial,
       "number of iterations"},
      {"for (int i = n; i--;) a[i] *= 2;", Verdict::kParallel, ""},
      {"void abort(void); int say(void); for (int i = 0; i < n; i++) "
       "if (idx[i] > 9) { say(); abort(); }",
       Verdict::kParallel, "end the program"},
      {"float t; for (int i = 0; i < n; i++) { t = b[i]; a[i] = t; }",
       Verdict::kParallel, ""},
      {"for (int i = 0; i < n; i++) p[i] = q[i];", Verdict::kGuarded,
       "'p' does not overlap 'q'"},
      {"for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) p[i*k+j] = 0;",
       Verdict::kGuarded, "rows of 'p'"},
      {"for (unsigned char i = k; i != n; i++) a[i] += 1;", Verdict::kGuarded,
       "wraps"},
      {"for (int i = 0; i < n; i++) s += a[i];", Verdict::kReduction, "'s'"},
      {"float t = 0; for (int i = 0; i < n; i++) if (a[i] > t) t = a[i]; "
       "use(t);",
       Verdict::kReduction, "'t'"},
      {"for (int i = 0; i < n; i++) a[k++] = b[i];", Verdict::kReduction,
       "'k'"},
      {"for (int i = 0; i < n; i++) if (a[i] < 0) k--;", Verdict::kReduction,
       "'k'"},
      {"float t = 0; for (int i = 0; i < n; i++) { t += a[i]; t *= b[i]; } "
       "use(t);",
       Verdict::kSerial, "'t'"},
      {"float t = 0; for (int i = 0; i < n; i++) t = a[i] > t ? b[i] : t; "
       "use(t);",
       Verdict::kSerial, "'t'"},
      {"for (int i = 0; i < n; i++) a[idx[i]] += b[i];", Verdict::kSparse,
       "'idx[i]'"},
      {"for (int i = 0; i < 51; i++) a[i] = a[i+50];", Verdict::kSerial,
       "anti"},
      {"for (int i = 1; i < n; i++) a[i] = a[i-1];", Verdict::kSerial, "flow"},
      {"for (int i = 0; i < n; i++) a[i/2] = b[i];", Verdict::kSerial,
       "output"},
      {"for (int i = 0; i < n; i++) a[i%k] = b[i];", Verdict::kSerial,
       "output"},
      {"for (int i = 1; i < n; i++) for (int j = 0; j < k; j++) m[i][j] = "
       "m[i-1][j];",
       Verdict::kSerial, "'m'"},
      {"float t = 0; for (int i = 0; i < n; i++) { t += b[i]; a[i] = t; }",
       Verdict::kSerial, "'t'"},
      {"float t = 0; for (int i = 0; i < n; i++) if (b[i]) t = b[i]; use(t);",
       Verdict::kSerial, "last iteration"},
      {"for (int i = 0; i < n; i++) { if (b[i]) break; a[i] = 0; }",
       Verdict::kSerial, "break"},
      {"for (int i = 0; i < n; i++) use(a[i]);", Verdict::kUnknown, "'use'"},
      {"for (int i = 0; i < n; i++) a[i] = *(volatile float *)p;",
       Verdict::kUnknown, "volatile"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.loop);
    const Result result = AnalyzeText(InFunction(c.loop));
    ASSERT_FALSE(result.report.loops.empty()) << result.units[0].status;
    const Judgement& judgement = result.report.loops.front().judgement;
    EXPECT_STREQ(NameOf(judgement.verdict), NameOf(c.verdict));
    EXPECT_THAT(judgement.reason, HasSubstr(c.reason));
  }
}

TEST(Verdicts, GiveTheDistanceAndARemedy) {
  const char* const cases[][3] = {
      {"for (int i = 4; i < n; i += 2) a[i] = a[i-4];", "2", "earlier values"},
      {"for (int i = n; i > 0; i--) a[i] = a[i-5];", "5", "copy of 'a'"},
      {"for (int i = 0; i < n; i++) a[i+k] = a[i];", "k", ""},
      {"for (int i = 0; i < n; i++) a[2*i] = a[i];", "", ""},
      {"for (int i = 2; i < n; i++) for (int j = 1; j < k; j++) p[i*k+j] = "
       "p[(i-2)*k+j-1];",
       "2", ""},
      {"for (int i = 3; i < 99; i++) for (int j = 0; j < 9; j++) m[i][j] = "
       "m[i-3][j+1];",
       "3", ""},
      {"for (int i = 0; i < n; i++) s += a[i];", "1", "second loop"},
  };
  for (const auto& [loop, distance, advice] : cases) {
    SCOPED_TRACE(loop);
    const Report::LoopRow row =
        AnalyzeText(InFunction(loop)).report.loops.at(0);
    EXPECT_EQ(row.dependences.at(0).distance, distance);
    EXPECT_THAT(row.judgement.advice, HasSubstr(advice));
  }
}

std::vector<Report::Step> OpsOf(const std::string& body) {
  auto steps = AnalyzeText(InFunction(body)).report.functions.at(0).steps;
  std::erase_if(steps, [](const auto& step) {
    return step.kind != Report::Step::Kind::kOp;
  });
  return steps;
}

TEST(Ops, AGradientSumSplitsByColumn) {
  const auto ops = OpsOf(
      "for (int row = 0; row < n; row++) for (int col = 0; col < k; col++)"
      "  p[col] += q[row*k + col];");
  ASSERT_EQ(ops.size(), 1);
  EXPECT_THAT(ops[0].split, ElementsAre("col"));
}

TEST(Ops, AProductIsTiledInAnyLoopOrder) {
  std::string order = "ijl";
  do {
    std::string nest;
    for (const char name : order) {
      const std::string x(1, name);
      absl::StrAppend(&nest, "for (int ", x, " = 0; ", x, " < n; ", x, "++) ");
    }
    const auto ops = OpsOf(nest + "p[i*n + j] += q[i*n + l] * r[l*n + j];");
    ASSERT_EQ(ops.size(), 1) << order;
    EXPECT_EQ(ops[0].name, "packed register tiles") << order;
    EXPECT_THAT(ops[0].split, ElementsAre("j", "i")) << order;
  } while (std::ranges::next_permutation(order).found);
}

TEST(Ops, APaddedWeightGradientIsTiledInTheOrderOfTheForwardPass) {
  const auto ops = OpsOf(
      "for (int f = 0; f < n; f++) for (int x = 0; x < n; x++)"
      "  for (int c = 0; c < n; c++) for (int j = 0; j < 3; j++) {"
      "    int at = x * k + j - 1;"
      "    if (at >= 0 && at < n) p[(f*n + c)*3 + j] += q[c*n + at] * r[f*n + "
      "x];"
      "  }");
  ASSERT_EQ(ops.size(), 1);
  EXPECT_EQ(ops[0].name, "packed register tiles");
}

TEST(Ops, ATransposedConvolutionThatSkipsTapsIsTiled) {
  for (const std::string skips :
       {"t % k != 0 || t / k < 0 || t / k >= n", "t < 0 || t % k || t >= n * k",
        "t / k * k != t || t < 0 || t / k >= n"}) {
    const auto ops = OpsOf(absl::StrCat(
        "for (int f = 0; f < n; f++) for (int x = 0; x < n; x++)"
        "  for (int c = 0; c < n; c++) for (int j = 0; j < 4; j++) {"
        "    int t = x + 1 - j;"
        "    if (",
        skips,
        ") continue;"
        "    p[f*n + x] += q[c*n + t/k] * r[(f*n + c)*4 + j];"
        "  }"));
    ASSERT_EQ(ops.size(), 1) << skips;
    EXPECT_EQ(ops[0].name, "packed register tiles") << skips;
  }
}

TEST(Ops, TasksOwnTheRowsThatOneIndexNames) {
  const auto split = [](const std::string& update) {
    const auto ops = OpsOf(
        "const int *to = (const int *)r;"
        "for (int e = 0; e < n; e++) for (int i = 0; i < k; i++)" +
        update);
    return ops.at(0).split;
  };
  EXPECT_THAT(split("p[to[e]*k + i] += q[to[e + n]*k + i];"),
              ElementsAre("i", "to[e]"));
  EXPECT_THAT(split("p[to[e]*k + i] += p[to[e + n]*k + i];"), ElementsAre("i"));
}

TEST(Ops, ALoopOfFewIterationsIsNone) {
  EXPECT_THAT(OpsOf("for (int i = 0; i < 8; i++) p[i] = 0;"), IsEmpty());
}

TEST(Ops, AProductIsTiledIfItsSumIsClearedAfterUse) {
  const auto ops = OpsOf(
      "float t = 0; for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {"
      "  for (int l = 0; l < n; l++) t += q[i*n + l] * r[l*n + j];"
      "  p[i*n + j] = t; t = 0; }");
  ASSERT_EQ(ops.size(), 1);
  EXPECT_EQ(ops[0].name, "packed register tiles");
}

TEST(Ops, GroupsOfBytesGetALaneForEachRow) {
  const auto ops = OpsOf(
      "signed char *w = (void *)q, *x = (void *)r;"
      "for (int i = 0; i < n; i++) { float t = 0;"
      "  for (int j = 0; j < n; j += k) { int d = 0;"
      "    for (int l = 0; l < k; l++) d += w[i*n + j + l] * x[j + l];"
      "    t += d * u[(i*n + j) / k]; }"
      "  p[i] = t; }");
  ASSERT_EQ(ops.size(), 1);
  EXPECT_EQ(ops[0].name, "lanes across outputs");
}

// The loop is too short for an op exactly if its count is expected.
bool ExpectsCount(const std::string& text, bool is_cxx = false) {
  const Result result = AnalyzeText(
      "#define LOOP(n) for (int i = 0; i < n; i++) a[i] *= 2;\n"
      "float a[99]; void load(void *);\n" +
          text,
      is_cxx);
  EXPECT_EQ(result.report.loops.size(), 1) << text;
  return result.report.loops.at(0).fate != Report::LoopRow::Fate::kOp;
}

TEST(Sizes, AreExpectedIfTheyHaveOneSmallValue) {
  for (const char* text : {
           "static void f(int n) { LOOP(n) } void g(void) { f(3); f(1 + 2); }",
           "void f(int n) { LOOP(n) } int main() { int k = 2; f(k * 4); }",
           "static int n; void f(void) { LOOP(n) } void g(void) { n = 5; }",
           "struct S { int m, n; }; void f(struct S *s) { LOOP(s->n) }"
           "void g(int m) { struct S s = {m, 4}; f(&s); s.n = 4; }",
       })
    EXPECT_TRUE(ExpectsCount(text)) << text;
  EXPECT_TRUE(ExpectsCount(
      "struct S { int n; S(int k = 3) : n(k) {} void f() { LOOP(n) } };"
      "int main() { S s; S t = s; t.f(); }",
      true));
}

TEST(Sizes, AreNotExpectedIfTheyMayDiffer) {
  for (const char* text : {
           "static void f(int n) { LOOP(n) } void g(void) { f(3); f(4); }",
           "static void f(int n) { LOOP(n) } void g(void) { f(17); }",
           "void f(int n) { LOOP(n) } void g(void) { f(3); }",
           "static void f(int n) { LOOP(n) } void g(void) { f(3); load(f); }",
           "int n = 3; int main() { LOOP(n) }",
           "static int n = 3; int main() { load(&n); LOOP(n) }",
           "struct S { int n; }; void f(struct S *s) { LOOP(s->n) } void "
           "*calloc(long, long);"
           "void g(void) { struct S *s = calloc(2, 4); s[1].n = 1; }",
           "static int n = 3; void g(void) { n++; } int main() { LOOP(n) }",
           "struct S { int n; }; void f(struct S *s) { LOOP(s->n) }"
           "void g(void) { struct S s = {4}; load(&s); }",
       })
    EXPECT_FALSE(ExpectsCount(text)) << text;
  EXPECT_FALSE(ExpectsCount(
      "#include <memory>\n"
      "struct S { int n; S(int k) : n(k) {} void f() { LOOP(n) } };"
      "int main() { S(3).f(); std::make_unique<S>(9)->f(); }",
      true));
}

TEST(Ops, DependenciesFollowTheirReadsAndWrites) {
  const Result result =
      AnalyzeText(InFunction("for (int i = 0; i < n; i++) a[i] = b[i];\n"
                             "for (int i = 0; i < n; i++) b[i] = a[i];"));
  std::vector<std::string> edges;
  for (const Report::Edge& edge : result.report.functions.at(0).edges) {
    edges.push_back(
        absl::StrCat(edge.from, edge.to, " ", edge.kind, " ", edge.name));
  }
  EXPECT_THAT(edges, ElementsAre("01 flow a", "01 anti b"));
}

TEST(Limits, ANestPastTheDeepestIsUnknown) {
  std::string nest;
  for (int i = 0; i <= kMaxLoopDepth; ++i) {
    absl::StrAppend(&nest, "for (int i", i, " = 0; i", i, " < n; i", i,
                    "++)\n");
  }
  const Result result = AnalyzeText(InFunction(nest + "s += 1;"));
  EXPECT_THAT(result.report.loops.at(0).judgement.reason,
              HasSubstr("nest more than"));
  EXPECT_EQ(result.report.loops.at(1).judgement.verdict, Verdict::kReduction);
}

TEST(Limits, AnExpressionPastTheDeepestIsUnknown) {
  std::string sum = "b[i]";
  for (int i = 0; i < 300; ++i) sum += " + b[i]";
  const Result result = AnalyzeText(
      InFunction("for (int i = 0; i < n; i++) a[i] = " + sum + ";"));
  EXPECT_THAT(result.report.loops.at(0).judgement.reason,
              HasSubstr("too deeply"));
}

TEST(Limits, ALoopOfTooManyQuestionsIsUnknown) {
  std::string body;
  for (int i = 0; i < 70; ++i)
    absl::StrAppend(&body, "a[i + ", 9 * i, "] = b[i];\n");
  const Result result =
      AnalyzeText(InFunction("for (int i = 0; i < 9; i++) {" + body + "}"));
  const Judgement& judgement = result.report.loops.at(0).judgement;
  EXPECT_EQ(judgement.verdict, Verdict::kUnknown);
  EXPECT_THAT(judgement.reason, HasSubstr("past their budget"));
}

TEST(Limits, ANestOfTooManyLoopsLeavesItsPartsAsOps) {
  std::string body;
  for (int i = 0; i < 128; ++i) body += "for (int i = 0; i < n; i++) s = i;\n";
  body += "for (int i = 0; i < n; i++) a[i] = b[i];\n";
  const Result result =
      AnalyzeText(InFunction("for (int t = 0; t < k; t++) {" + body + "}"));
  EXPECT_THAT(result.report.loops.front().note, HasSubstr("128 loops"));
  EXPECT_EQ(result.report.loops.back().fate, Report::LoopRow::Fate::kOp);
}

TEST(BadInput, GetsClangsMessage) {
  const absl::Status status =
      AnalyzeText("int f(void) {\n  return 1 +;\n}").units[0].status;
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(std::string(status.message()), HasSubstr(".c:2:13: error"));
}

}  // namespace
}  // namespace sluice::analyzer
