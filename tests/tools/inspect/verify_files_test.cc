// After `sluice verify`, the user's files are as after one plain run.

#include <unistd.h>

#include <csignal>

#include "tests/tools/inspect/verify_fixture.h"

namespace sluice::tools {
namespace {

// Its user has no privilege, whoever runs the test.
constexpr char kAsOrdinaryUser[] = "unshare --map-user=1000 --map-group=1000";

// It ends with status 9 if a step fails, as one that met the other run's files
// would.
constexpr char kRotation[] = R"(
  char name[] = "tmp.XXXXXX";
  FILE* log = fopen("ckpt/log", "a");
  if (system("rm -r ckpt.prev") || rename("ckpt", "ckpt.prev") ||
      mkdir("ckpt", 0755) || dprintf(mkstemp(name), "new") < 0 ||
      rename(name, "ckpt/w") || unlink("latest") || symlink("ckpt/w", "latest"))
    return 9;
  fputs("+", log);
  return system("echo -n + >> linked; cat twin latest ckpt.prev/sub/w");)";

class VerifyFilesTest : public VerifyTest {
 protected:
  void SetUp() override {
    if (!Shell("unshare -rm true").ok())
      GTEST_SKIP() << "this system allows no user namespaces";
  }

  void ExpectOneRotation(const std::string& before, const std::string& flags) {
    Output(R"(rm -rf ckpt* latest linked twin; mkdir -p ckpt/sub ckpt.prev/x
      echo -n old > ckpt/sub/w; echo -n log > ckpt/log; echo older > ckpt.prev/x/w
      ln -s ckpt/sub/w latest; echo -n l > linked; ln linked twin)");
    const Outcome outcome = ExpectIdentical(kRotation, before, flags);
    EXPECT_THAT(outcome.err, testing::HasSubstr("exit status 0"));
    EXPECT_EQ(outcome.out, "l+newold");
    EXPECT_EQ(Output("find ckpt* tmp.* -type f | sort; cat ckpt.prev/log twin"),
              "ckpt.prev/log\nckpt.prev/sub/w\nckpt/w\nlog+l+");
  }

  // Starts `verify` as a job, and waits for the condition.
  Outcome Interrupt(const std::string& body, const std::string& condition,
                    const std::string& then) const {
    return Verify(body, "mkdir -p tmp; set -m; TMPDIR=$PWD/tmp",
                  "& until " + condition +
                      "; do kill -0 $! || exit; sleep .02; done; " + then +
                      "; wait $!");
  }
};

TEST_F(VerifyFilesTest, FoldersAndLinksChangeOnce) {
  ExpectOneRotation("", "");
  ExpectOneRotation(kAsOrdinaryUser, "");
  ExpectOneRotation(kAsOrdinaryUser, "-static");
}

TEST_F(VerifyFilesTest, ARerunStartsFromTheSameFilesAndLeavesThemAlone) {
  Write("log", "old\n");
  const Outcome outcome = Verify(R"(
    if (system("mkdir made && cat log")) return 9;
    fprintf(fopen("log", "a"), "%d new\n", getpid());)");
  EXPECT_TRUE(outcome.ok()) << outcome.err;
  EXPECT_THAT(outcome.err, testing::HasSubstr("otherwise identical"));
  EXPECT_EQ(Output("grep -c new log"), "1\n");
}

TEST_F(VerifyFilesTest, AnotherProcessMayAppendMeanwhile) {
  Write("results", "head\n");
  // The other process answers only the real run. A later one finds its answer.
  ExpectIdentical(R"(
    dprintf(open("results", O_WRONLY | O_APPEND), "mine\n");
    while (!SERIAL && access("signs/done", F_OK)) usleep(1000);)",
                  R"(mkdir signs
    timeout 100 bash -c 'until grep -q mine results; do sleep .02; done
      echo other >> results; echo > unrelated; touch signs/done' &)");
  EXPECT_EQ(Read("results"), "head\nmine\nother\n");
  ExpectDifferent(R"(fputs(SERIAL ? "a\n" : "a\nb\n", fopen("results", "a"));)",
                  "/results differs at line 5");
}

TEST_F(VerifyFilesTest, EveryMountIsCovered) {
  WriteScript("mounted", R"(set -e; mkdir -p 'a b,c' ro; touch bound
    mount -t tmpfs none 'a b,c'; mount -t tmpfs -o ro none ro
    mount -t tmpfs none /dev/shm; touch /dev/shm/target
    mount --bind /dev/shm/target bound; echo -n > beside
    "$@"; cat 'a b,c/f' /dev/shm/f bound beside)");
  for (const std::string user : {"", kAsOrdinaryUser}) {
    const Outcome outcome = ExpectIdentical(
        R"(return !!fopen("ro/f", "w") ||
          system("set -e; for f in 'a b,c/f' /dev/shm/f bound beside; do echo -n + >> \"$f\"; done");)",
        "unshare -rm ./mounted " + user);
    EXPECT_THAT(outcome.err, testing::HasSubstr("exit status 0, 4 file(s)"));
    EXPECT_EQ(outcome.out, "++++");
  }
}

TEST_F(VerifyFilesTest, AnOrdinaryUserMayWriteAmongOthersFiles) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
  Output(
      "mkdir -p lab/run; echo -n old > lab/run/f; chmod -R a+w lab; "
      "chown -R 4321:4321 lab");
  const Outcome outcome = ExpectIdentical(
      R"(return system("echo -n + >> lab/run/f && mkdir lab/new") ||
                rename("lab/run", "lab/new/run");)",
      kAsOrdinaryUser);
  EXPECT_THAT(outcome.err, testing::HasSubstr("exit status 0"));
  EXPECT_EQ(Read("lab/new/run/f"), "old+");
}

TEST_F(VerifyFilesTest, InheritedDescriptorsServeOneRun) {
  Write("in", "ab");
  const Outcome outcome = ExpectIdentical(
      R"(char c = 0;
         read(4, &c, 1);
         dprintf(3, "%c%c", c, getc(fopen(argv[1], "r")));
         dprintf(openat(5, "by-folder", O_WRONLY | O_CREAT | O_APPEND, 0644), "+");
         dprintf(6, "piped");)",
      "set -o pipefail;", "-- <(echo z) 3>>log 4<in 5<. 6>&1 | cat");
  EXPECT_EQ(Read("log") + Read("by-folder") + outcome.out, "az+piped");
}

TEST_F(VerifyFilesTest, StopsAtANamedPipe) {
  Write("model", "old");
  const Outcome outcome =
      Verify(R"(fopen("model", "w"); return getc(fopen("pipe", "r"));)",
             "mkfifo pipe;");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("opens the named pipe"));
  EXPECT_EQ(Read("model"), "old");
}

TEST_F(VerifyFilesTest, WithoutNamespacesItStopsBeforeTheFirstWrite) {
  // The limit holds only within the new user namespace.
  WriteScript("confined", R"(echo 0 > /proc/sys/user/max_mnt_namespaces
    exec "$@")");
  const std::string confined = "unshare -r ./confined";
  Write("model", "old");
  ExpectIdentical(R"(system("cat model > /dev/null; echo > /dev/stdout");)",
                  confined);
  for (const char* body :
       {R"(fopen("model", "w");)", R"(system("rm model");)"}) {
    const Outcome outcome = Verify(body, confined);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, testing::HasSubstr(
                                 "/model, and this system allows no private"));
    EXPECT_EQ(Read("model"), "old");
  }
}

TEST_F(VerifyFilesTest, InterruptingTheReferenceChangesNothing) {
  Write("model", "old");
  const Outcome outcome = Interrupt(
      R"(fopen("model", "w"); system("setsid sleep 500 & sleep 500");)",
      "grep -qs '' tmp/*/1.log && find tmp -name model | grep -q .",
      "kill -INT -- -$!");
  EXPECT_EQ(outcome.exit_code, 128 + SIGINT);
  EXPECT_EQ(Read("model") + Output("ls -A tmp"), "old");
}

// A second signal, or too little patience, would end it before it has saved.
TEST_F(VerifyFilesTest, TheRealRunGetsOneInterruptionAndTimeToSave) {
  for (const auto& [target, microseconds] :
       {std::pair("-$!", "2200000"), std::pair("$!", "200000")}) {
    Output("rm -f model");
    Interrupt(std::string(R"(
      sigset_t set;
      int number;
      sigemptyset(&set), sigaddset(&set, SIGINT), sigprocmask(SIG_BLOCK, &set, 0);
      FILE* file = fopen("model", "w");
      if (SERIAL) return 0;
      sigwait(&set, &number), sigprocmask(SIG_UNBLOCK, &set, 0);
      usleep()") + microseconds +
                  R"();
      fputs("saved", file);)",
              "[ -e model ]", std::string("kill -INT -- ") + target);
    EXPECT_EQ(Read("model"), "saved") << target;
  }
}

TEST_F(VerifyFilesTest, AnInterruptedRunsOutputIsKept) {
  const Outcome outcome = Interrupt(R"(
    dprintf(1, "out"), dprintf(2, "err");
    fopen("started", "w");
    if (!SERIAL) pause();)",
                                    "[ -e started ]", "kill -INT -- -$!");
  EXPECT_EQ(outcome.exit_code, 128 + SIGINT);
  EXPECT_EQ(outcome.out, "out");
  EXPECT_THAT(outcome.err, testing::HasSubstr("err"));
}

TEST_F(VerifyFilesTest, NamesThatOnlyTheSluiceBuildChangesAreItsDoing) {
  for (const auto& [call, words] :
       {std::pair(R"(remove("best"))", "removes"),
        std::pair(R"(system("rm -f best"))", "removes"),
        std::pair(R"(rmdir("deep/empty"))", "removes"),
        std::pair(R"(mkdir("deep/new", 0777))", "writes"),
        std::pair(R"(symlink("best", "deep/latest"))", "writes"),
        std::pair(R"(system("mkdir -p new"))", "writes")}) {
    Output("mkdir -p deep/empty; touch best");
    ExpectDifferent(std::string("if (!SERIAL) ") + call + ";",
                    std::string("only the Sluice build ") + words);
  }
}

TEST_F(VerifyFilesTest, AFoldersNameMayEndInASlash) {
  ExpectIdentical(R"(mkdir("new/", 0777); fclose(fopen("new/w", "w"));
                     return rename("new/", "ckpt//");)");
}

TEST_F(VerifyFilesTest, TheOrderOfAListingIsNoDifferenceAndHidesNone) {
  const std::string fresh = "rm -rf data; mkdir data; touch data/{a..h}";
  const std::string list = R"(
    system("touch data/i data/j data/k data/l");
    DIR* folder = opendir("data");
    for (struct dirent* e; (e = readdir(folder));) printf("%s", e->d_name);)";
  Output(fresh);
  ExpectIdentical(list);
  Output(fresh);
  ExpectDifferent(list + R"(printf("%d", SERIAL);)", "differs at line 1");
}

TEST_F(VerifyFilesTest, AnInheritedFileThatItLeavesAloneIsNoDifference) {
  // The listing makes the reference run twice, and the log then changes.
  Output("mkdir data logs");
  ExpectIdentical(R"(
    system("touch data/a data/b");
    DIR* folder = opendir("data");
    for (struct dirent* e; (e = readdir(folder));) printf("%s", e->d_name);)",
                  "exec 7>>logs/shared; (for i in {1..300}; do echo $i >&7; "
                  "sleep 0.01; done) &>/dev/null & trap \"kill $!\" EXIT;");
}

TEST_F(VerifyFilesTest, AnOrdinaryUserMayRewriteManyOfOthersFiles) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
  Output(
      "mkdir -p lab/{1..40}; touch lab/{1..40}/f lab/f{1..40}; chmod -R a+w "
      "lab; "
      "chown -R 4321:4321 lab");
  ExpectIdentical(
      R"(system("for f in lab/f* lab/*/f; do echo -n + >> $f; done");)",
      kAsOrdinaryUser);
  EXPECT_EQ(Output("cat lab/f* lab/*/f"), std::string(80, '+'));
}

}  // namespace
}  // namespace sluice::tools
