// The reports of `sluice analyze`, as users get them.
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr char kShift[] = R"(float a[99];
void f(int n) {
  for (int i = 3; i < n; i++)
    a[i] = a[i - 3] * 2;
}
)";

constexpr char kModel[] = R"(#include <stdio.h>
#include <stdlib.h>
typedef struct { int width, layers; float *w, *h, *y; } Model;
static void scale(float *out, const float *in, const float *w, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * w[i];
}
static void mix(float *out, const float *in, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 500; j++) out[i] += in[i] / (j + 1);
}
void forward(Model *m, const float *x, int B) {
  int n = B * m->width;
  if (B < 0) printf("%d %p\n", n, (void *)m);
  for (int l = 0; l < m->layers; l++) {
    scale(m->h + l * n, l ? m->h + (l - 1) * n : x, m->w, n);
  }
  mix(m->y, m->h, n);
}
int main(void) {
  static float x[8192], w[8192], h[2 * 8192], y[8192];
  Model m = {1024, 2, w, h, y};
  for (int step = 0; step < 3; step++) { forward(&m, x, 8); putchar('.'); }
}
)";

class ReportTest : public Sandbox {
 protected:
  Json JsonOf(const std::string& call) const {
    return Json::parse(Output(call));
  }

  void ExpectFailure(const std::string& call, int status,
                     const std::string& words) const {
    const Outcome outcome = Shell(call);
    EXPECT_EQ(outcome.exit_code, status) << call;
    EXPECT_THAT(outcome.err, HasSubstr(words)) << call;
  }
};

TEST_F(ReportTest, StatesOnlyDependencesThatItCanShow) {
  for (const auto& [loop, verdict] :
       {std::pair("i < n / 2; i++) { float t = a[i]; a[i] = a[n-1-i]; a[n-1-i] "
                  "= t; }",
                  "parallel"),
        std::pair("i < n >> 1; i++) a[i] = a[n-1-i];", "parallel"),
        std::pair("i <= n / 2; i++) a[i] = a[n-1-i];", "serial"),
        std::pair("i < n / 2; i++) a[i] = a[i + n/3];", "serial"),
        std::pair("i < (n + 1) / 2; i++) a[i] = a[n-1-i];", "unknown"),
        std::pair("i < n; i++) a[i] = a[i + n*n];", "unknown"),
        std::pair(
            "i < n; i++) for (int j = 0; j <= i; j++) a[i*(i+1)/2+j] = j;",
            "unknown"),
        std::pair("i < n; i++) a[i ^ 1] = i;", "unknown"),
        std::pair("i < n; i++) a[(k + i) % n] = i;", "unknown"),
        std::pair("i < n; i++) a[i % k] = i;", "serial")}) {
    Write("a.c",
          absl::StrCat(
              "void f(float* restrict a, int n, int k) { for (int i = 0; ",
              loop, "}"));
    const Json report = JsonOf("sluice analyze --format json a.c");
    EXPECT_EQ(report["loops"][0]["verdict"], verdict) << loop;
    EXPECT_EQ(report["dependencies"].empty(), verdict != std::string("serial"))
        << loop;
  }
}

TEST_F(ReportTest, TextPointsAtBothAccesses) {
  Write("a.c", kShift);
  EXPECT_THAT(
      Output("sluice analyze a.c"),
      StartsWith(
          R"(a.c:3:3: serial loop in f: line 4 writes a part of 'a' that line 4 may read in a later iteration (flow dependence)
    3 |   for (int i = 3; i < n; i++)
      |   ^~~
a.c:4:5: note: one iteration writes 'a' here
    4 |     a[i] = a[i - 3] * 2;
      |     ^~~~
a.c:4:12: note: the iteration 3 later reads it here (flow dependence, distance 3)
    4 |     a[i] = a[i - 3] * 2;
      |            ^~~~~~~~
a.c:3:3: note: to free the loop, )"));
}

TEST_F(ReportTest, TextPointsAtWhatIsOpaque) {
  Write("log.h", "void put(int);\nstatic void note(int i) {\n  put(i);\n}\n");
  Write("a.c",
        "#include \"log.h\"\nvoid f(void) { for (int i = 0; i < 9; i++) "
        "note(i); }");
  EXPECT_THAT(Output("sluice analyze a.c"),
              HasSubstr("a.c:2:44: note: this cannot be analysed"));
}

TEST_F(ReportTest, JsonFollowsDataThroughCalls) {
  Write("m.c", kModel);
  const Json report = JsonOf("sluice analyze --format json m.c");
  const Json& scale = report["functions"][0]["ops"][0];
  EXPECT_EQ(scale["reads"], Json({"in", "w"}));
  EXPECT_EQ(scale["writes"], Json({"out"}));
  const Json& calls = report["functions"][2]["calls"];
  EXPECT_EQ(calls[0]["reads"], Json({"m->h", "m->w", "x"}));
  EXPECT_EQ(calls[1]["writes"], Json({"m->y"}));
  std::vector<std::string> edges;
  for (const Json& edge : report["dependencies"]) {
    if (edge["function"] != "forward" || edge["between"] != "ops") continue;
    edges.push_back(
        Json({edge["kind"], edge["name"], edge["from_line"], edge["to_line"]})
            .dump());
  }
  EXPECT_THAT(edges, ElementsAre(R"(["flow","m->h",15,17])"));
}

TEST_F(ReportTest, EachBlockFromAHelperHasItsOwnName) {
  Write("a.c", R"(#include <stdlib.h>
typedef struct { float *w, *now; } Net;
static float *ones(int n) {
  float *block = malloc(n * sizeof *block);
  for (int i = 0; i < n; i++) block[i] = 1;
  return block;
}
void f(Net *net, int n) {
  float *x = ones(n);
  net->w = ones(n);
  while (rand()) {
    net->now = x + 1;
    for (int i = 0; i < n; i++) net->now[i] = net->w[i];
  }
})");
  const Json f = JsonOf("sluice analyze --format json a.c")["functions"][1];
  EXPECT_EQ(f["calls"][0]["writes"], Json({"x"}));
  EXPECT_EQ(f["calls"][1]["writes"], Json({"net->w"}));
  EXPECT_EQ(f["ops"][0]["reads"], Json({"net->w"}));
  EXPECT_EQ(f["ops"][0]["writes"], Json({"x"}));
}

TEST_F(ReportTest, HeadersAreReportedOnRequestAndOnce) {
  Write("k.h",
        "static void k(int *p) { for (int i = 0; i < 99; i++) p[i] = 0; }");
  Write("a.c", "#include \"k.h\"");
  Write("sub/b.c", "#include \"../k.h\"");
  EXPECT_THAT(Output("sluice analyze a.c sub/b.c"),
              HasSubstr("--headers adds: 1"));
  for (const char* files : {"--headers a.c sub/b.c", "k.h"}) {
    const Json loops =
        JsonOf(absl::StrCat("sluice analyze --format json ", files))["loops"];
    ASSERT_EQ(loops.size(), 1) << files;
    EXPECT_EQ(loops[0]["file"], "k.h");
  }
}

TEST_F(ReportTest, ATemplatesLoopHasItsWorstVerdict) {
  Write("a.cc", R"(#include <vector>
namespace nn {
template <int kBack> void shift(std::vector<float>& a) {
  for (unsigned long i = kBack; i < a.size(); i++) a[i] = a[i - kBack] + 1;
}
void both(std::vector<float>& x) { shift<0>(x); shift<2>(x); }
})");
  const Json loops = JsonOf("sluice analyze --format json a.cc")["loops"];
  ASSERT_EQ(loops.size(), 1);
  EXPECT_EQ(loops[0]["function"], "nn::shift<2>");
  EXPECT_EQ(loops[0]["verdict"], "serial");
  EXPECT_EQ(loops[0]["instances"], 2);
  const std::string call = "sluice analyze a.cc --format graph --function ";
  ExpectFailure(call + "shift", 2, "name one of nn::shift<0>, nn::shift<2>");
  EXPECT_EQ(JsonOf(call + "'shift<0>' --bind a.bytes=400")["tensors"],
            Json::parse(R"([{"name": "a", "bytes": 400}])"));
}

TEST_F(ReportTest, SarifLocatesTheConflict) {
  Write("é x.c", kShift);
  const Json log = JsonOf("sluice analyze --format sarif 'é x.c'");
  EXPECT_EQ(log["version"], "2.1.0");
  const Json& run = log["runs"][0];
  const Json& result = run["results"][0];
  EXPECT_EQ(result["ruleId"], "serial");
  EXPECT_EQ(
      run["tool"]["driver"]["rules"][result["ruleIndex"].get<int>()]["id"],
      "serial");
  EXPECT_EQ(result["relatedLocations"][1]["physicalLocation"],
            Json::parse(R"({"artifactLocation": {"uri": "%C3%A9%20x.c"},
                "region": {"startLine": 4, "startColumn": 12, "endColumn": 20}})"));
}

TEST_F(ReportTest, SarifHasNoResultForAParallelLoop) {
  Write("a.c", kLoopProgram);
  EXPECT_EQ(JsonOf("sluice analyze --format sarif a.c")["runs"][0]["results"],
            Json::array());
}

TEST_F(ReportTest, SourceTextStaysText) {
  const std::string name = R"('a<b>&lt;"\N.c')";
  Write(R"(a<b>&lt;"\N.c)",
        absl::StrCat(kModel, "// </script><!-- /* script */ \x1b[2J\n"));
  const std::string page = Output("sluice analyze --format html " + name);
  for (const char* markup : {"<b>", "<!--", "\x1b", "://"})
    EXPECT_THAT(page, Not(HasSubstr(markup)));
  const size_t begin = page.find("{\"version\"");
  const Json data =
      Json::parse(page.substr(begin, page.find("</script>") - begin));
  EXPECT_EQ(data["sources"][R"(a<b>&lt;"\N.c)"].back(),
            "// </script><!-- /* script */ \uFFFD[2J");
  const std::string picture = Output(
      "set -o pipefail; sluice analyze --format dot " + name + " | dot -Tsvg");
  EXPECT_THAT(picture,
              HasSubstr(R"(forward (a&lt;b&gt;&amp;lt;&quot;\N.c:11))"));
  EXPECT_THAT(picture, HasSubstr("flow: m&#45;&gt;h"));
}

TEST_F(ReportTest, EncodingsAndLineEndsChangeNothing) {
  const std::string plain =
      "float a[9]; void f(void) { /* e */ for (int i = 1; i < 9; i++)\n /* e "
      "*/ a[i] = a[i - 1]; }\n";
  const auto report = [&](const std::string& text) {
    Write("d é/a.c", text);
    return Output("sluice analyze --format json 'd é/a.c'");
  };
  const std::string expected = report(plain);
  EXPECT_EQ(Json::parse(expected)["loops"][0]["column"], 36);
  EXPECT_EQ(report("\xEF\xBB\xBF" + plain), expected);
  for (const auto& [from, to] : {std::pair("\n", "\r\n"),
                                 {"\n", "\r"},
                                 {" e ", " \xE9 "},
                                 {" e ", " 語 "},
                                 {" /*", "\t/*"}}) {
    EXPECT_EQ(report(absl::StrReplaceAll(plain, {{from, to}})), expected) << to;
  }
  Write("t.c",
        "float a[9]; void f(void) {\r\n\t/*\xE9*/for (int i = 0; i < 9; i++) "
        "a[i] = 0; }");
  EXPECT_THAT(
      Output("sluice analyze t.c"),
      HasSubstr("    2 |         /*é*/for (int i = 0; i < 9; i++) a[i] = 0; }\n"
                "      |              ^~~\n"));
}

TEST_F(ReportTest, ACrashNamesItsFileAndSparesTheOthers) {
  Write("a.c", kShift);
  Write("b.c", "");
  WriteScript("picky", R"(grep -q '"b.c"' "$1" && kill -SEGV $$
exec "${PATH%%:*}/../libexec/sluice-analyzer" "$@")");
  const Outcome outcome =
      Shell("SLUICE_ANALYZER=./picky sluice analyze b.c a.c");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err,
              HasSubstr("b.c: the analyzer crashed with signal 11"));
  EXPECT_THAT(outcome.out, HasSubstr("a.c:3:3: serial"));
}

TEST_F(ReportTest, AGraphUnrollsTheLoopsAroundOps) {
  Write("m.c", kModel);
  const std::string call =
      "sluice analyze m.c --format graph --function forward --bind ";
  const Json graph = JsonOf(call + "B=2,width=100,layers=2");
  EXPECT_EQ(graph["format"], "sluice-graph");
  std::vector<std::string> ops;
  for (const Json& op : graph["ops"]) {
    EXPECT_GT(op["cost"]["cpu"], 0);
    ops.push_back(Json({op["name"], op["reads"], op["writes"]}).dump());
  }
  EXPECT_THAT(
      ops,
      ElementsAre(R"(["scale:5#0",["m->w","x"],["m->h[0:800]"]])",
                  R"(["scale:5#1",["m->h[0:800]","m->w"],["m->h[800:1600]"]])",
                  R"(["mix:8#0",["m->h[0:800]","m->y"],["m->y"]])"));
  for (const Json& tensor : graph["tensors"]) EXPECT_EQ(tensor["bytes"], 800);
  EXPECT_EQ(JsonOf("sluice analyze m.c --format graph")["ops"].size(), 9);

  ExpectFailure(call + "B=2", 2, "add --bind 'm->layers=N,m->width=N'");
  ExpectFailure(call + "B=2,width=1,layers=1,T=3", 0, "nothing called 'T'");
  ExpectFailure(call + "B=two", 2, "'B=two' is not a name and a whole number");
  ExpectFailure("sluice analyze m.c --format graph --function g", 2,
                "no function 'g'");
  ExpectFailure("sluice analyze m.c --bind B=1", 2, "--format graph");
}

TEST_F(ReportTest, AGraphShowsTheTermsOfASumThatIsCut) {
  Write("a.c", R"(#include <math.h>
float loss(const float *x, float *row, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) row[j] = expf(x[i * n + j]);
    sum += row[0] / row[n - 1];
  }
  return sum;
})");
  const Json graph =
      JsonOf("sluice analyze a.c --format graph --function loss --bind n=100");
  EXPECT_EQ(graph["ops"][0]["reads"].back(), "x");
  EXPECT_THAT(graph["ops"].back()["reads"].get<Words>(),
              testing::IsSubsetOf(graph["ops"][0]["writes"].get<Words>()));
  int bytes = 0;
  for (const Json& tensor : graph["tensors"]) {
    if (tensor["name"].get<std::string>().starts_with("row"))
      bytes += tensor["bytes"].get<int>();
  }
  EXPECT_EQ(bytes, 400);
}

TEST_F(ReportTest, ARecordHoldsTheRunAndOrdersTheReport) {
  Write("src/m.c", kModel);
  EXPECT_EQ(Output("cd src; sluice run --record ../r.json m.c"), "...");
  Json record = Json::parse(Read("r.json"));
  ASSERT_EQ(record["ops"].size(), 9);
  const Json& first = record["ops"][0];
  EXPECT_GT(first["cost"]["cpu"], 0);
  EXPECT_THAT(record["ops"][1]["reads"].get<Words>(),
              testing::Contains(first["writes"][0].get<std::string>()));
  for (const Json& tensor : record["tensors"])
    EXPECT_EQ(tensor["bytes"], 32768);
  EXPECT_EQ(record["totals"][0]["calls"], 6);

  record["totals"][0]["seconds"] = 1;
  record["totals"][1]["seconds"] = 2;
  Write("r.json", record.dump());
  const Json report =
      JsonOf("sluice analyze --format json --record r.json src/m.c");
  EXPECT_EQ(report["functions"][0]["name"], "mix");
  EXPECT_EQ(report["functions"][1]["seconds"], 1);

  Write("a.c", kShift);
  const std::string call = "sluice analyze a.c --record r.json";
  ExpectFailure(call, 0, "no op of the record is in these files");
  record["totals"][1].erase("line");
  Write("r.json", record.dump());
  ExpectFailure(call, 1, "r.json: total 2: key 'line' not found");
  record["version"] = 2;
  Write("r.json", record.dump());
  ExpectFailure(call, 1, "of version 2");
  ExpectFailure("echo '[]' > r.json; " + call, 1, "not a record");
  ExpectFailure("echo '{' > r.json; " + call, 1, "line 2");
  ExpectFailure("rm r.json; " + call, 2, "r.json");
}

TEST_F(ReportTest, ARecordOfALongRunIsBounded) {
  Write("long.c", R"(#include <stdio.h>
float x[5000];
int main(void) {
  for (int step = 0; step < 20000; step++) {
    for (int i = 0; i < 5000; i++) x[i] += 1;
    fflush(stdout);
  }
})");
  const Json record = JsonOf("sluice run --record r.json long.c && cat r.json");
  EXPECT_EQ(record["ops"].size(), 16384);
  EXPECT_EQ(record["dropped_ops"], 20000 - 16384);
  EXPECT_EQ(record["totals"][0]["calls"], 20000);
}

class DatabaseTest : public ReportTest {
 protected:
  void SetUp() override {
    Write("in c/size.h", "#define SIZE 99\n");
    Write("src/a.c",
          "#include \"size.h\"\nfloat twice(float); float a[SIZE]; const char "
          "*s = NAME;\n"
          "void f(void) { for (int i = 0; i < SIZE; i++) a[i] = twice(a[i * "
          "STEP]); }");
    Write("src/b.c", "float twice(float x) { return 2 * x; }");
  }

  std::string Verdict(const std::string& words) const {
    return JsonOf("sluice analyze --format json " + words)["loops"].at(
        0)["verdict"];
  }
};

TEST_F(DatabaseTest, GivesEachFileItsOwnFolderAndFlags) {
  Write("build/flags", "\xEF\xBB\xBF-DSTEP=1\r\n");
  Write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../src/a.c", "command":
     "ccache gcc '-I../in c' @flags -DNAME='\"\\\"\"' -fconserve-stack -MD -MF a.d -o a.o -c ../src/a.c"},
    {"directory": "../src", "file": "b.c", "arguments": ["cc", "-c", "b.c"]},
    {"directory": "../src", "file": "b.c", "arguments": ["cc", "-fPIC", "-c", "b.c"]},
    {"directory": ".", "file": "x.S", "command": "cc -c x.S"}])");
  EXPECT_EQ(Verdict("-p build"), "parallel");
  EXPECT_EQ(Verdict("-p build/compile_commands.json src/a.c"), "unknown");
  EXPECT_EQ(Verdict("-p build -USTEP -DSTEP=0"), "serial");
  EXPECT_EQ(Output("find . -name 'a.[do]'"), "");
  ExpectFailure("touch c.c; sluice analyze -p build c.c", 2,
                "c.c has no compile command");
  ExpectFailure("rm src/b.c; sluice analyze -p build", 1, "src/b.c");
  ExpectFailure("rm build/flags; sluice analyze -p build", 1,
                "entry 1: cannot read the response file");
}

TEST_F(DatabaseTest, ErrorsNameTheCause) {
  ExpectFailure("sluice analyze -p src", 2, "CMAKE_EXPORT_COMPILE_COMMANDS");
  for (const auto& [text, words] :
       {std::pair("[]", "lists no C or C++ file"),
        {"{}", "not a list"},
        {"[{]", "line 1, column 3"},
        {R"([{"directory": "."}])", "entry 1: key 'file' not found"},
        {"\xFF\xFE[", "UTF-16"}}) {
    Write("compile_commands.json", text);
    ExpectFailure("sluice analyze -p .", 1, words);
  }
}

TEST_F(DatabaseTest, CMakeBuildsLibrariesThroughTheWrappers) {
  Write("main.c",
        "#include <stdio.h>\nvoid f(void); extern float a[];\nint main(void) { "
        "a[7] = 4; f(); printf(\"%g\", a[7]); }");
  Write("src/c.c",
        "void g(float *p) { for (int i = 0; i < 99999; i++) p[i] = i; }");
  Write("more.cc",
        "extern \"C\" void g(float *);\nfloat big[99999];\nint filled = "
        "(g(big), 0);");
  Write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
project(Demo C CXX)
add_library(fixed STATIC src/a.c src/b.c)
target_include_directories(fixed PRIVATE "in c")
target_compile_definitions(fixed PRIVATE STEP=1 "NAME=\"a b\"")
add_library(loaded SHARED src/c.c)
add_executable(demo main.c more.cc)
target_link_libraries(demo fixed loaded)
)");
  Output(
      "CC=sluice-cc CXX=sluice-c++ cmake -B build -G Ninja "
      "-DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && ninja "
      "-C build");
  EXPECT_EQ(Output("SLUICE_STATS=s.json build/demo"), "8");
  EXPECT_EQ(Json::parse(Read("s.json"))["by_op"][0]["function"], "g");
  EXPECT_THAT(Output("ninja -C build -t deps"), HasSubstr("in c/size.h"));
  EXPECT_EQ(Verdict("-p build"), "parallel");
}

}  // namespace
}  // namespace sluice::tools
