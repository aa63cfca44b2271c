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

class VerifyTest : public Sandbox {
 protected:
  // Only the serial build has SERIAL set, which stands in for a wrong result.
  Outcome Verify(const std::string& body, const std::string& before = "") {
    WriteScript("marking", R"([[ $* == */serial/* ]] && serial=1
exec cc -DSERIAL=${serial:-0} "$@")");
    Write("v.c",
          "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
          "#include <time.h>\n#include <unistd.h>\n#include <sys/time.h>\n"
          "int main(void) {" +
              body + "}\n");
    return Shell("export SLUICE_CC=./marking SLUICE_ANALYZER=/bin/false; " +
                 before + " sluice verify v.c");
  }

  void ExpectDifferent(const std::string& body, const std::string& words) {
    const Outcome outcome = Verify(body);
    EXPECT_EQ(outcome.exit_code, 1) << body;
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }

  Outcome ExpectIdentical(const std::string& body,
                          const std::string& before = "") {
    Outcome outcome = Verify(body, before);
    EXPECT_TRUE(outcome.ok()) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("sluice: identical"));
    EXPECT_THAT(outcome.err, HasSubstr("speed-up"));
    return outcome;
  }
};

TEST_F(VerifyTest, NamesTheFirstDifference) {
  ExpectDifferent(R"(printf("a\n%d\n", SERIAL);)", "output differs at line 2");
  ExpectDifferent(R"(fprintf(stderr, "%d", SERIAL);)",
                  "error differs at line 1");
  ExpectDifferent("return SERIAL;", "exit status differs");
  ExpectDifferent(R"(fputc(SERIAL + 65, fopen("out", "w"));)", "/out differs");
}

TEST_F(VerifyTest, SeesOneBitInTheHeapAtFreeAndAtExit) {
  const std::string flip = "char* p = malloc(50000); p[777] = SERIAL;";
  const std::string where = "heap block 1 (50000 bytes) differs at byte 777";
  ExpectDifferent(flip, where);
  ExpectDifferent(flip + "free(p);", where);
}

TEST_F(VerifyTest, SeesTheBlocksOfCxxContainers) {
  Write("v.cc",
        "#include <vector>\nint main() { std::vector<int> v(1e6, 1); }");
  EXPECT_THAT(Output("sluice verify v.cc 2>&1"), HasSubstr("1 heap block(s)"));
}

TEST_F(VerifyTest, SkipsTheVectorsThatKernelsKeepOnTheStack) {
  Write("v.cc", R"(#include <vector>
    int main() {
      std::vector<int> sums(2000);
      for (int i = 0; i < 2000; i++) {
        std::vector<int> row(1500, i);
        for (int v : row) sums[i] += v;
      }
    })");
  const std::string said = Output("sluice verify v.cc 2>&1");
  EXPECT_THAT(said, HasSubstr("2000 heap block(s) of the serial build"));
  EXPECT_THAT(said, HasSubstr("1 heap block(s) of 0.0 MB"));
  ExpectDifferent(
      "if (SERIAL) { void* volatile p = malloc(9000); free(p); }"
      "char* volatile q = malloc(50000); q[7] = SERIAL;",
      "equals none of the serial build's");
}

TEST_F(VerifyTest, IsNotFooledByAddressesOrUnwrittenBytes) {
  ExpectIdentical(R"(
    free(memset(malloc(2000), SERIAL + 1, 2000));
    void** p = realloc(malloc(2000), 50000);
    p[300] = p; p[301] = &p; p[302] = stdout; p[303] = malloc(1); p[304] = "";
  )");
}

TEST_F(VerifyTest, ReplaysClocksButStillCompares) {
  const std::string timed = R"(
    struct timespec t; struct timeval v;
    clock_gettime(CLOCK_MONOTONIC, &t); gettimeofday(&v, 0); srand(t.tv_nsec);
    printf("%d %ld %ld %ld ", rand(), v.tv_usec, clock(), time(0));)";
  EXPECT_THAT(ExpectIdentical(timed).err, HasSubstr("clock readings"));
  ExpectDifferent(timed + "putchar(SERIAL + 65);", "differs at line 1");
}

TEST_F(VerifyTest, IgnoresOnlyTheWordsThatVaryAnyway) {
  const Outcome outcome = Verify(R"(printf("%d 1\n", getpid());)");
  EXPECT_TRUE(outcome.ok());
  EXPECT_THAT(outcome.err, HasSubstr("ignored"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("sluice: identical")));
  ExpectDifferent(R"(printf("%d %d\n", getpid(), SERIAL);)", "line 1");
}

TEST_F(VerifyTest, GivesBothRunsTheSameInputAndFiles) {
  Write("log", "old ");
  const std::string append = R"(fputc(getchar(), fopen("log", "a"));)";
  ExpectIdentical(append, "yes |");
  ExpectIdentical(append, "echo z > in; < in");
  EXPECT_EQ(Read("log"), "old yz");
}

}  // namespace
}  // namespace sluice::tools
