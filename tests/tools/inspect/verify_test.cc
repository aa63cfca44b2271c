// What `sluice verify` calls a difference, and what it does not.

#include "tests/tools/inspect/verify_fixture.h"

namespace sluice::tools {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(VerifyTest, NamesEachKindOfDifferenceAlone) {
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

TEST_F(VerifyTest, ReportsEveryKindOfDifferenceAtOnce) {
  const Outcome outcome = Verify(R"(
    static int unread[2000];
    char* block = malloc(50000);
    unread[7] = block[9] = SERIAL;
    printf("%d", SERIAL);
    fprintf(stderr, "%d\n", SERIAL);
    int file = openat(open(".", O_RDONLY), "out.bin", O_WRONLY | O_CREAT, 0644);
    dprintf(file, "%c%d", 0, SERIAL);
    symlink(SERIAL ? "a" : "b", "latest");
    return SERIAL;)");
  EXPECT_EQ(outcome.exit_code, 1);
  for (const char* words :
       {"standard output differs", "standard error differs",
        "exit status differs", "/out.bin differs at byte 1",
        "/latest differs in kind",
        "static array 'unread' (8000 bytes) differs at byte 28",
        "heap block 1 (50000 bytes) differs at byte 9",
        "allocated at v.c:3\n"}) {
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST_F(VerifyTest, NamesAVectorByTheLineThatMadeIt) {
  Write("v.cc", R"(#include <vector>
    static std::vector<int> Make() {
      return std::vector<int>(5000, SERIAL);
    }
    int main() { return Make().empty(); })");
  EXPECT_THAT(Shell(Marking() + "sluice verify v.cc").err,
              HasSubstr("allocated at v.cc:3, called from v.cc:5\n"));
}

TEST_F(VerifyTest, ComparesWhatShellCommandsWrite) {
  ExpectDifferent(R"(system(SERIAL ? "echo 1 >out" : "echo 0 >out");)",
                  "/out differs at line 1");
  ExpectDifferent(R"(if (!SERIAL) system("echo >extra");)",
                  "only the Sluice build writes");
  ExpectDifferent(R"(if (SERIAL) system("rm extra");)",
                  "only the serial build removes");
  const Outcome extra = Verify(R"(if (!SERIAL) fopen("more", "w");)");
  EXPECT_THAT(extra.err, HasSubstr("only the Sluice build writes"));
  EXPECT_THAT(extra.err, Not(HasSubstr("Two serial runs differ")));
  // The child waits for the program to end.
  ExpectDifferent(R"(
    int parent = getpid();
    if (fork() == 0) {
      while (getppid() == parent) usleep(1000);
      usleep(100000);
      fprintf(fopen("late", "w"), "%d", SERIAL);
    })",
                  "/late differs");
}

TEST_F(VerifyTest, ANansSignIsNoDifference) {
  ExpectIdentical(R"(
    static float kept[100];
    double* block = malloc(50000);
    long double wide = 0;
    wide = block[3] = kept[5] = SERIAL ? -NAN : NAN;
    printf("%f|%8g|%-6G|\n", kept[5], kept[5], kept[5]);
    FILE* file = fopen("out.bin", "w");
    fputs("odd", file);
    fwrite(kept, 4, 100, file), fwrite(block, 8, 4, file), fwrite(&wide, 10, 1, file);
    fprintf(fopen("out.csv", "w"), "1,%f\n", block[3]);)");
  // These integers are NaNs if read as floats.
  ExpectDifferent(R"(
    int* block = malloc(50000);
    block[0] = SERIAL ? -1 : 0x7fffffff;)",
                  "differs at byte 3");
  ExpectDifferent(R"(printf("%f", SERIAL ? -NAN : -INFINITY);)", "line 1");
}

// The heap shrinks when the small blocks are freed, so their addresses are no
// longer mapped at exit.
TEST_F(VerifyTest, DeadPointersAreNoDifference) {
  ExpectIdentical(R"(
    void** table = malloc(4000 * sizeof *table);
    for (int i = 0; i < 3999; i++) table[i] = malloc(2000);
    for (int i = 0; i < 3999; i++) free(table[i]);
    munmap(table[3999] = mmap(0, 1 << 24, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 24);)");
}

TEST_F(VerifyTest, BothBuildsHaveOneBuildTime) {
  WriteScript("slow", R"([[ $* == */serial/*.o* && $* != *-lm* ]] && sleep 1
exec cc "$@")");
  const Outcome outcome = ExpectIdentical(
      R"(printf(__DATE__ __TIME__ " %d", !getenv("SOURCE_DATE_EPOCH"));)",
      "unset SOURCE_DATE_EPOCH; SLUICE_CC=./slow");
  EXPECT_THAT(outcome.out, testing::EndsWith(" 1"));
}

TEST_F(VerifyTest, PairsFilesWhoseNamesVary) {
  const std::string scratch = R"(char name[] = "tmp.XXXXXX";)";
  const Outcome outcome = Verify(scratch + R"(dprintf(mkstemp(name), "x");)");
  EXPECT_TRUE(outcome.ok()) << outcome.err;
  EXPECT_EQ(Output("ls tmp.* | wc -l"), "1\n");
  ExpectDifferent(scratch + R"(dprintf(mkstemp(name), "%d", SERIAL);)",
                  "differs at line 1");
}

TEST_F(VerifyTest, PairsSeveralSuchFilesByWhatTheyHold) {
  const std::string shards = R"(for (int i = 0; i < 9; i++) {
    char name[] = "shard_XXXXXX";
    int file = mkstemp(name);)";
  ExpectOtherwiseIdentical(shards + R"(dprintf(file, "%d", i);})");
  ExpectDifferent(shards + R"(dprintf(file, "%d", i == 4 && SERIAL ? 9 : i);})",
                  "serial: 9\n  sluice: 4");
}

TEST_F(VerifyTest, PairsFoldersWhoseNamesVary) {
  Output("mkdir runs");
  ExpectOtherwiseIdentical(R"(char name[99];
    sprintf(name, "runs/%d", getpid());
    mkdir(name, 0777);
    fputs("w", fopen(strcat(name, "/model"), "w"));)");
  ExpectOtherwiseIdentical(R"(system("mkdir runs/$$; echo > runs/$$/a");)");
  ExpectDifferent(
      R"(system(SERIAL ? "mkdir runs/$$; cd runs/$$; echo 1 >a; echo 2 >b"
                                   : "mkdir runs/$$; cd runs/$$; echo 2 >a; echo 1 >b");)",
      "/a differs at line 1");
}

TEST_F(VerifyTest, AVaryingFieldHidesNoOther) {
  for (const std::string format : {R"("%d,%d\n")", R"("{'t':%d,'loss':%d}")"}) {
    ExpectOtherwiseIdentical("printf(" + format + ", getpid(), 7);");
    ExpectDifferent("printf(" + format + ", getpid(), SERIAL);", "line 1");
  }
}

TEST_F(VerifyTest, BinaryDataMayVaryInLength) {
  // Each run writes more than the last. Only the first has no log to replay.
  const std::string tail = R"(
    char* log = getenv("SLUICE_VERIFY_REPLAY");
    fprintf(file, "%*d", !*log ? 10 : SERIAL ? 20 : 30, 1);)";
  const std::string head = R"(FILE* file = fopen("archive", "w");)";
  ExpectOtherwiseIdentical(head + R"(fwrite("heading\0", 1, 8, file);)" + tail);
  ExpectDifferent(
      head + R"(fwrite(SERIAL ? "heading\0" : "Heading\0", 1, 8, file);)" +
          tail,
      "/archive differs at byte 0");
  ExpectOtherwiseIdentical(R"(system("seq $$ $(($$ + 999)) | gzip > a.gz");)");
}

TEST_F(VerifyTest, HashesTellPairsOfIntegersFromAddresses) {
  const std::string block = "int* ids = calloc(135000000, 4); ids[1] = 30000;";
  ExpectDifferent(block + "ids[0] = SERIAL;", "differs in its hash");
  ExpectIdentical(block + "((void**)ids)[1] = ids; ((void**)ids)[2] = &ids;");
}

// The reference outlasts each deadline, so in real time all are past.
TEST_F(VerifyTest, DeadlinesLieAsFarAheadAsInAPlainRun) {
  Write("v.cc", R"(#include <semaphore.h>
    #include <condition_variable>
    #include <cstdio>
    #include <future>
    #include <semaphore>
    #include <thread>
    using namespace std::chrono;
    template <typename Wait> void Check(Wait wait) {
      timespec a, b;
      syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &a);
      wait();
      syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &b);
      printf("%d", (b.tv_sec - a.tv_sec) * 1e9 + b.tv_nsec - a.tv_nsec > 19e6);
    }
    timespec Soon() {
      timespec t;
      clock_gettime(CLOCK_REALTIME, &t);
      t.tv_nsec += 20000000;
      return {t.tv_sec + t.tv_nsec / 1000000000, t.tv_nsec % 1000000000};
    }
    int main() {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::timed_mutex held;
      held.lock();
      sem_t none;
      sem_init(&none, 0, 0);
      Check([&] { timespec t = Soon(); sem_timedwait(&none, &t); });
      Check([&] { timespec t = Soon(); clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &t, 0); });
      Check([&] { std::condition_variable().wait_for(lock, 20ms); });
      Check([&] { std::condition_variable().wait_until(lock, system_clock::now() + 20ms); });
      Check([&] { std::promise<int> p; p.get_future().wait_for(20ms); });
      Check([&] { std::binary_semaphore(0).try_acquire_for(20ms); });
      Check([&] { std::jthread([&] { (void)held.try_lock_for(20ms); }); });
    })");
  const Outcome outcome = Shell(Marking() + "sluice verify -std=c++20 v.cc");
  EXPECT_TRUE(outcome.ok()) << outcome.err;
  EXPECT_EQ(outcome.out, "1111111");
}

TEST_F(VerifyTest, OneLogKeepsTheOrderOfBothStreams) {
  EXPECT_TRUE(
      Verify(R"(for (int i = 0; i < 4; i++) dprintf(1 + i % 2, "%d ", i);)", "",
             "> log 2>&1")
          .ok());
  EXPECT_THAT(Read("log"), HasSubstr("0 1 2 3 "));
}

TEST_F(VerifyTest, LeavesUnreadInputToTheNextReader) {
  const std::string before = "seq 3 | {";
  EXPECT_EQ(ExpectIdentical("", before, "; cat; }").out, "1\n2\n3\n");
  EXPECT_EQ(
      ExpectIdentical(R"(char s[3] = ""; read(0, s, 2); printf("<%s>", s);)",
                      before, "; cat; }")
          .out,
      "<1\n>2\n3\n");
  EXPECT_EQ(ExpectIdentical(R"(long n, sum = 0;
    while (scanf("%ld", &n) == 1) sum += n;
    printf("%ld", sum);)",
                            "seq 400000 |")
                .out,
            "80000200000");
}

// The recorder holds up one thread while the supervisor holds up the other.
TEST_F(VerifyTest, TimesArePositive) {
  Write("v.c", R"(#include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    void* Open(void* name) { for (;;) fclose(fopen(name, "r")); }
    int main() {
      pthread_t thread;
      pthread_create(&thread, 0, Open, "v.c");
      free(calloc(1 << 26, 1));
    })");
  EXPECT_THAT(Output("sluice verify v.c 2>&1"),
              testing::ContainsRegex(
                  "speed-up [0-9.]+x .serial [0-9.]+ s, Sluice [0-9.]+ s"));
}

}  // namespace
}  // namespace sluice::tools
