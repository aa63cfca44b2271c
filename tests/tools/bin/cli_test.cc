#include <algorithm>
#include <csignal>

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;
using testing::Not;

class RunTest : public Sandbox {
 protected:
  void SetUp() override { Write("a.c", kLoopProgram); }

  void ExpectOneLine(const std::string& call, int status,
                     const std::string& words) {
    const Outcome outcome = Shell(call);
    EXPECT_EQ(outcome.exit_code, status) << call;
    EXPECT_THAT(outcome.err, HasSubstr(words)) << call;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
};

TEST_F(RunTest, HasHelpAndVersion) {
  EXPECT_THAT(Output("sluice --help"), HasSubstr("verify"));
  EXPECT_THAT(Output("sluice run --help"), HasSubstr("--workers"));
  EXPECT_THAT(Output("sluice --version"), testing::StartsWith("sluice 0."));
}

TEST_F(RunTest, ExplainsWrongCallsInOneLine) {
  ExpectOneLine("sluice run missing.c", 2, "missing.c: No such file");
  ExpectOneLine("sluice run", 2, "no source file");
  ExpectOneLine("sluice run .", 2, "is a folder");
  ExpectOneLine("sluice walk a.c", 2, "unknown command");
  ExpectOneLine("sluice run --workers 0 a.c", 2, "--workers");
  ExpectOneLine("sluice run a.c --workers", 2, "--workers");
  ExpectOneLine("sluice verify --stress=x a.c", 2, "--stress");
  ExpectOneLine("SLUICE_WORKERS=x sluice run a.c", 2, "SLUICE_WORKERS");
  ExpectOneLine("sluice run --memory lots a.c", 2, "is not a size");
  ExpectOneLine("sluice run --memory 1M a.c", 2, "the minimum is 4M");
  ExpectOneLine("sluice run --evict fifo a.c", 2, "is not a policy");
  ExpectOneLine("sluice run --spill-dir a.c a.c", 2, "Not a directory");
  ExpectOneLine("sluice run --wrokers 2 a.c", 2, "unknown option");
  ExpectOneLine("sluice run a.c -o a", 2, "sluice-cc");
  ExpectOneLine("sluice analyze --format xml a.c", 2, "--format");
  ExpectOneLine("SLUICE_CC=absent sluice run a.c", 1, "compiler 'absent'");
}

TEST_F(RunTest, ShowsTheCompilersOwnError) {
  Write("bad.c", "int main(void) {\n  return nope;\n}\n");
  const Outcome outcome = Shell("sluice run bad.c");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.err, Shell("cc -c bad.c").err);
  EXPECT_THAT(outcome.err, HasSubstr("bad.c:2:"));
}

TEST_F(RunTest, PassesInputArgumentsStatusAndSignalsThrough) {
  Write("io.c", R"(#include <math.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  if (argc == 1) abort();
  printf("%s %s %g\n", argv[0], argv[1], cbrt(getchar()));
  return 7;
})");
  const Outcome outcome = Shell("echo @ | sluice run io.c -- '--help $x'");
  EXPECT_EQ(outcome.out, "io --help $x 4\n");
  EXPECT_EQ(outcome.exit_code, 7);
  EXPECT_EQ(Shell("exec sluice run io.c").signal, SIGABRT);
}

TEST_F(RunTest, CtrlCStopsTheProgramAndTheBuild) {
  Write("wait.c", R"(#include <signal.h>
#include <unistd.h>
float x[4000000];
int main(void) {
  for (int i = 0; i < 4000000; i++) x[i] = i;
  kill(getpid(), SIGINT);
  sleep(100);
})");
  EXPECT_EQ(Shell("exec sluice run wait.c").signal, SIGINT);
  WriteScript("slow", "kill -INT $PPID; exec sleep 100");
  EXPECT_EQ(Shell("SLUICE_CC=./slow exec sluice run a.c").signal, SIGINT);
  EXPECT_EQ(Output("find cache -name 'sluice-*'"), "");
}

TEST_F(RunTest, LeavesTheSourcesAlone) {
  const std::string listing = "ls -l --full-time -I cache";
  const std::string before = Output(listing);
  EXPECT_EQ(Output("sluice run a.c && sluice verify a.c"), "2997\n2997\n");
  EXPECT_EQ(Output(listing), before);
}

TEST_F(RunTest, ACachedRunStartsNoCompiler) {
  WriteScript("logged", "echo >> calls; exec cc \"$@\"");
  EXPECT_EQ(Output("export SLUICE_CC=./logged; sluice run a.c && rm calls && "
                   "touch a.c && sluice run a.c && test ! -e calls"),
            "2997\n2997\n");
}

TEST_F(RunTest, RebuildsWhenAnyInputChanges) {
  Write("v.c", "#include \"v.h\"\nint f(void); int main() { return V + f(); }");
  Write("late/v.h", "#define V 1");
  Write("f.c", "int f(void) { return F; }");
  const auto archive = [&](const std::string& value) {
    Output("cc -c f.c -DF=" + value + " && ar rc libf.a f.o");
  };
  const auto result = [&](const std::string& flags = "") {
    return Shell("sluice run v.c -Iearly -Ilate -L. -lf " + flags).exit_code;
  };
  archive("10");
  EXPECT_EQ(result(), 11);
  Write("late/v.h", "#define V 2");
  EXPECT_EQ(result(), 12);
  Write("early/v.h", "#ifndef V\n#define V 3\n#endif");
  EXPECT_EQ(result(), 13);
  archive("20");
  EXPECT_EQ(result(), 23);
  EXPECT_EQ(result("-DV=4"), 24);
}

TEST_F(RunTest, TheCacheSurvivesRacesKillsAndDamage) {
  WriteScript("mortal", R"([[ -e kill && $* == *--trace* ]] && kill -KILL $PPID
exec cc "$@")");
  const std::string run = "SLUICE_CC=./mortal sluice run a.c";
  EXPECT_EQ(Shell("touch kill; " + run + "; exit $?").exit_code, 128 + SIGKILL);
  EXPECT_EQ(Output("rm kill; " + run + " & " + run + "; wait; " + run),
            "2997\n2997\n2997\n");
  EXPECT_EQ(Output("truncate -s 99 cache/*/*.program && " + run), "2997\n");
  EXPECT_EQ(Output("SLUICE_CACHE_DIR=a.c/none sluice run a.c"), "2997\n");
}

TEST_F(RunTest, CompilesUnchangedWhenTheAnalyzerFails) {
  WriteScript("crash", "kill -SEGV $$");
  WriteScript("hang", "exec sleep 100");
  WriteScript("garble", "echo '{' > \"$2\"");
  WriteScript("miswrite", R"(echo nonsense > x.c
echo '{"report": {}, "units": [
  {"status": "rewritten", "host": "x.c", "kernels": "x.c"}]}' > "$2")");
  const auto run = [](const std::string& analyzer) {
    return "test $(SLUICE_ANALYZER=./" + analyzer + " sluice run a.c) = 2997";
  };
  ExpectOneLine(run("crash"), 0, "a.c is compiled unchanged: the analyzer cr");
  ExpectOneLine("export SLUICE_ANALYZER_SECONDS=0.1; " + run("hang"), 0,
                "time");
  ExpectOneLine(run("garble"), 0, "a.c is compiled unchanged");
  ExpectOneLine(run("miswrite"), 0, "does not compile");
}

TEST_F(RunTest, BlamesOnlyTheFileThatCrashesTheAnalyzer) {
  Write("b.c", "int b;");
  WriteScript("picky", R"(grep -q '"b.c"' "$1" && kill -SEGV $$
echo '{"report": {}, "units": [{"status": "unchanged"}]}' > "$2")");
  ExpectOneLine("SLUICE_ANALYZER=./picky sluice run a.c b.c", 0, "b.c is comp");
}

// The compiler goes on once the terminal has shown something.
TEST_F(RunTest, ShowsProgressOnlyOnATerminal) {
  Write("a.c", kLoopProgram);
  WriteScript("slow",
              "for i in {1..300}; do grep -q building screen && break; sleep "
              ".1; done; exec cc \"$@\"");
  EXPECT_THAT(Output("TERM=xterm SLUICE_CC=$PWD/slow script -qefc 'sluice run "
                     "a.c' screen"),
              testing::ContainsRegex("sluice: building: [0-9]+ s\r.\\[K2997"));
  EXPECT_EQ(Output("sluice run a.c 2>&1"), "2997\n");
}

using AnalyzeTest = RunTest;

TEST_F(AnalyzeTest, ReportsTheOtherFilesPastOneThatDoesNotParse) {
  Write("bad.c", "int f( {");
  Write("c.cc", "void f(int (&v)[99]) { for (int& x : v) x = 0; }");
  const Outcome outcome = Shell("sluice analyze bad.c a.c c.cc");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("bad.c:1:"));
  EXPECT_THAT(outcome.out, HasSubstr("c.cc:1:24: parallel"));
  EXPECT_THAT(outcome.out, HasSubstr("a.c:4:3: parallel"));
}

TEST_F(AnalyzeTest, KeepsGeneratedFilesOnRequest) {
  EXPECT_THAT(Output("SLUICE_KEEP=k sluice run a.c && cat k/a-*/*"),
              HasSubstr("sluice_submit"));
}

}  // namespace
}  // namespace sluice::tools
