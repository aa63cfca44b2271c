// Whole programs in the dedicated and offload modes. The harness in
// tests/programs/ also runs each of its programs in both.
#include "tests/tools/nic/nic_sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

// It says when it is under way, and cannot end before a byte of input comes.
constexpr char kSteps[] = R"(#include <stdio.h>
static float x[1 << 18], y[1 << 18];
static void steps(int count) {
  for (int step = 0; step < count; step++) {
    for (int i = 1; i < (1 << 18) - 1; i++) y[i] = (x[i - 1] + x[i + 1]) / 2.1f + i % 7;
    for (int i = 1; i < (1 << 18) - 1; i++) x[i] = (y[i - 1] + y[i + 1]) / 1.9f - 3;
  }
}
int main(void) {
  steps(20);
  puts("under way");
  fflush(stdout);
  steps(200);
  getchar();
  steps(20);
  double sum = 0;
  for (int i = 0; i < 1 << 18; i++) sum += x[i] * (i % 13);
  printf("%a\n", sum);
  return 0;
})";

// Prints what the EAL and a card process might change.
constexpr char kObserver[] = R"(#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
static float x[5000];
static volatile int signals;
static void count(int number) { signals++; }
static unsigned long state(void) {
  unsigned long hash = opterr + 2 * optind;
  for (char **at = environ; *at; at++) hash = hash * 31 + (unsigned long)*at;
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < 32; number++) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    hash = hash * 31 + (unsigned long)action.sa_handler + sigismember(&blocked, number);
  }
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  return (hash * 31 + files.rlim_cur) * 31 + CPU_COUNT(&cpus);
}
static void work(void) { for (int i = 0; i < 5000; i++) x[i] += i / 3.0f; }
int main(void) {
  signal(SIGCHLD, count);
  srand(5);
  close(0);
  printf("still in the buffer\n");
  unsigned long before = state();
  errno = EDOM;
  work();
  int error = errno;
  dprintf(1, "first: %d %d %d %d %d\n", error, state() == before, signals, rand(), dup(1));
  printf("no child: %d\n", wait(NULL));
  fflush(stdout);
  if (fork() == 0) { work(); printf("child %g\n", x[4999]); return 0; }
  wait(NULL);
  work();
  printf("%g\n", x[4999]);
  pthread_exit(NULL);
})";

class SchedulerModesTest : public NicSandbox {
 protected:
  // Builds it as ./program, and returns what its serial build prints.
  std::string Build(const char* source) const {
    Write("program.c", source);
    return Output(
        "sluice-cc -O2 program.c -pthread -o program && cc -O2 "
        "-ffp-contract=off program.c "
        "-pthread -o serial && ./serial");
  }
};

TEST_F(SchedulerModesTest, EachModeGivesTheSerialOutputWithoutStress) {
  const std::string expected = Build(kSteps);
  for (const std::string mode : {"dedicated", "offload"}) {
    EXPECT_EQ(Output("SLUICE_WORKERS=2 SLUICE_STATS=stats SLUICE_NIC=" + mode +
                     " ./program 2>&1"),
              expected);
    EXPECT_GT(ReadJson("stats").at("tasks"), 0);
  }
  EXPECT_GT(ReadJson("stats").at("card").at("tasks"), 0);
  EXPECT_EQ(ReadJson("stats").at("card").at("taken_over"), false);
}

TEST_F(SchedulerModesTest, AProgramOutlivesItsCardExactly) {
  const std::string expected = Build(kSteps);
  // One card says goodbye, and one is killed and leaves its socket to the next.
  for (const std::string run :
       {"KILL SLUICE_STRESS=1", "TERM SLUICE_STRESS="}) {
    Script("set -- " + run + R"(
      rm -f input ./*.log; mkfifo input; exec 3<>input
      start card sluice-nic "${eal[@]}" -- --listen socket; card=$!
      start program bash -c "$2 SLUICE_WORKERS=3 SLUICE_STATS=stats SLUICE_NIC=offload:socket \
        exec ./program <input 2>errors"
      await program 'under way'
      kill -"$1" $card; wait $card || true
      echo >&3; wait $!)");
    EXPECT_EQ(Read("program.log"), expected);
    const Json stats = ReadJson("stats");
    EXPECT_GT(stats.at("card").at("tasks"), 0);
    if (run.starts_with("TERM") && stats.at("card").at("taken_over") == false)
      continue;
    EXPECT_LT(stats.at("card").at("tasks"), stats.at("tasks"));
    EXPECT_EQ(Read("errors"),
              "sluice: the card has failed; the host schedules instead\n");
  }
}

TEST_F(SchedulerModesTest, TheEalDoesNotDisturbTheProgram) {
  const std::string expected = Build(kObserver);
  EXPECT_EQ(Script(R"(mkdir tmp; ulimit -S -n 900
      TMPDIR=$PWD/tmp SLUICE_STRESS=1 SLUICE_STATS=stats SLUICE_NIC=offload timeout 100 ./program 2>&1
      rmdir tmp
      gone() { ! grep -qs -- "$PWD/tmp/[s]luice-" /proc/[0-9]*/cmdline; }
      eventually gone)"),
            expected);
  EXPECT_GT(ReadJson("stats").at("card").at("tasks"), 0);
}

TEST_F(SchedulerModesTest, OneCardServesProgramsInTurnAndVerifyAgrees) {
  Write("loop.c", kLoopProgram);
  EXPECT_EQ(
      Script(
          R"(start card sluice-nic "${eal[@]}" -- --listen socket --stats card.json
      sluice run --stress 1 --nic offload:socket loop.c 2>&1
      sluice verify --stress 2 --nic offload:socket loop.c
      finish $!)"),
      "2997\n2997\n");
  EXPECT_GE(ReadJson("card.json").at("sessions"), 2);
  EXPECT_GT(ReadJson("card.json").at("tasks"), 0);
}

TEST_F(SchedulerModesTest, WithoutItsCardAProgramSaysWhyAndRuns) {
  Write("loop.c", kLoopProgram);
  const Outcome outcome =
      Shell("sluice run --stress 1 --nic offload:net_nothing0 loop.c");
  EXPECT_EQ(outcome.out, "2997\n");
  EXPECT_THAT(outcome.err, HasSubstr("sluice: no card: DPDK "));
  for (const std::string mode : {"card", "offload:"})
    ExpectRefusal("sluice run --nic " + mode + " loop.c", 2,
                  "is not a scheduler mode");
}

}  // namespace
}  // namespace sluice::tools
