// Whole programs under budgets of host and device memory.
#include <nlohmann/json.hpp>

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr double kMiB = 1 << 20;

class BudgetTest : public Sandbox {
 protected:
  void Build(const std::string& source) const {
    Write("a.c", ReadFileOrEmpty(Path(SLUICE_SOURCE) / source));
    Output(
        "mkdir spill && cc -O2 -ffp-contract=off a.c -lm -o serial && "
        "sluice-cc -O2 a.c -lm -o a");
  }

  Outcome Try(const std::string& settings, const std::string& words) const {
    return Shell(
        "export PEAK=1 SLUICE_STATS=stats.json SLUICE_SPILL_DIR=spill "
        "SLUICE_COSTS=costs.json SLUICE_WORKERS=2; " +
        settings + " timeout 200 ./a " + words);
  }

  // Gives what it wrote to standard error.
  std::string ExpectExact(const std::string& settings,
                          const std::string& words) const {
    const std::string expected = Output("./serial " + words);
    const Outcome outcome = Try(settings, words);
    EXPECT_TRUE(outcome.ok()) << settings << " " << words << outcome.err;
    EXPECT_EQ(outcome.out, expected) << settings << " " << words;
    return outcome.err;
  }

  double Count(const char* key) const {
    return Json::parse(Read("stats.json"))["cache"][key];
  }

  bool SpillsToDisk() const { return Output("stat -f -c %T .") != "tmpfs\n"; }
};

TEST_F(BudgetTest, TheHeapSpillsInEveryHome) {
  Build("tests/runtime/memory/large_heap.c");
  for (const std::string home : {"embedded", "dedicated", "offload"}) {
    ExpectExact("SLUICE_MEMORY='16 MiB' SLUICE_NIC=" + home, "sweep");
    EXPECT_GT(Count("bytes_written_back"), 64 * kMiB) << home;
    EXPECT_GT(Count("evictions"), 0) << home;
    if (SpillsToDisk()) {
      const double for_dpdk = home == "offload" ? 40 : 0;
      EXPECT_LT(std::stod(Read("peak")) * 1024,
                ((16 * 1.1) + 32 + for_dpdk) * kMiB);
    }
  }
  ExpectExact("SLUICE_MEMORY=4M SLUICE_STRESS=1", "sweep");
  EXPECT_EQ(ExpectExact("SLUICE_MEMORY=1.5g", "sweep"), "");
  EXPECT_EQ(Count("evictions"), 0);
  EXPECT_THAT(Output("sluice verify --memory 16M --spill-dir spill a.c -- "
                     "sweep 2>&1"),
              HasSubstr("identical"));
}

TEST_F(BudgetTest, AllocationForkAndThreadsKeepTheirMeaning) {
  Build("tests/runtime/memory/large_heap.c");
  for (const char* way : {"resize", "fork", "threads"}) {
    for (const std::string budget : {"8M", "1G"})
      ExpectExact("SLUICE_MEMORY=" + budget, way);
  }
}

TEST_F(BudgetTest, SaysWhatIsShort) {
  Build("tests/runtime/memory/large_heap.c");
  EXPECT_THAT(ExpectExact("SLUICE_MEMORY=8M", "columns"),
              ContainsRegex("a.c:[0-9]+: one task .* needs --memory 32M"));
  EXPECT_THAT(Try("SLUICE_MEMORY=1M", "sweep").err,
              HasSubstr("the minimum is 4M"));
  const Outcome absent = Try("SLUICE_MEMORY=8M SLUICE_SPILL_DIR=a.c", "sweep");
  EXPECT_EQ(absent.exit_code, 2);
  EXPECT_THAT(absent.err, HasSubstr("name a writable folder"));
  EXPECT_THAT(ExpectExact("SLUICE_MEMORY=8M SLUICE_SPILL_DIR=/dev/shm", "fork"),
              HasSubstr("is itself in memory"));

  // A limit on the size of files stands in for a full disk.
  const Outcome full = Try("ulimit -f 40000; SLUICE_MEMORY=8M", "sweep");
  EXPECT_EQ(full.Ending(), "exit status 3");
  EXPECT_EQ(full.out, "no memory\n");
  EXPECT_THAT(full.err, HasSubstr("for want of room"));

  EXPECT_THAT(Try("SLUICE_MEMORY=8M", "die").out, HasSubstr("filled"));
  EXPECT_TRUE(is_empty(path() / "spill"));
}

TEST_F(BudgetTest, SaysHowFarItWasPassedAndWhy) {
  Write("a.c", R"(#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char *rows[1024], array[32 << 20];
int main(int argc, char** argv) {
  const int is_kept = *argv[1] != 'f';
  if (*argv[1] == 's') return memset(array, 1, sizeof array) != array;
  for (int r = 0; r < 1024; r++) {
    rows[r] = memset(realloc(malloc(100), 32 << 10), 1, 32 << 10);
    if (!is_kept) free(rows[r]);
  }
  if (*argv[1] == '_') _exit(0);
  if (*argv[1] == 'q') quick_exit(0);
})");
  Output("mkdir spill && sluice-cc -fno-builtin a.c -o a");
  const std::string passed =
      "--memory 8M was passed by 2[3-6]M. .* evict 32M of ";
  for (const char* way : {"rows", "_exit", "quick_exit"}) {
    EXPECT_THAT(Try("SLUICE_MEMORY=8M", way).err,
                ContainsRegex(passed + "heap blocks under 1 MiB"));
  }
  EXPECT_THAT(Try("SLUICE_MEMORY=8M", "static").err,
              ContainsRegex(passed + "static arrays"));
  EXPECT_THAT(Try("SLUICE_MEMORY=28M", "rows").err,
              ContainsRegex("passed by [3-6]M"));
  EXPECT_EQ(Try("SLUICE_MEMORY=8M", "freed").err, "");
  Write("b.c",
        "char array[32 << 20];\nint main(void) { return "
        "!__builtin_memset(array, 1, sizeof array); }");
  EXPECT_THAT(Output("sluice run b.c && sluice run --memory 8M --spill-dir "
                     "spill b.c 2>&1"),
              ContainsRegex(passed + "static arrays"));
  EXPECT_EQ(Try("SLUICE_MEMORY=40M", "rows").err, "");
  EXPECT_THAT(Output("sluice verify --memory 8M a.c -- static 2>&1"),
              ContainsRegex("was passed.*identical"));
}

TEST_F(BudgetTest, CoversAlignedBlocksAndBlamesNoneOfItsOwn) {
  Write("a.c", R"(#include <stdlib.h>
int main(int argc, char** argv) {
  const long n = 16 << 20, alignment = atol(argv[1]);
  char* volatile first = malloc(1 << 20);
  float* volatile block = aligned_alloc(alignment, 4 * n);
  float* p = block;
  for (long i = 0; i < n; i++) p[i] = i * .5f;
  return (long)block % alignment != 0 || p[98] != 49;
})");
  Output("mkdir spill && sluice-cc -O2 a.c -o a");
  for (const char* alignment : {"4096", "2097152", "33554432"}) {
    const Outcome outcome = Try("SLUICE_MEMORY=8M", alignment);
    EXPECT_TRUE(outcome.ok()) << alignment;
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("under 1 MiB")));
    EXPECT_GT(Count("evictions"), 0) << alignment;
  }
}

TEST_F(BudgetTest, MappedWeightsStreamThroughEitherTier) {
  Build("examples/decoder.c");
  const std::string words = "weights.bin 8 2";  // 40 MiB
  const std::string sum =
      Output("./serial " + words + " >/dev/null; cksum weights.bin");
  for (const std::string tier :
       {"SLUICE_MEMORY=24M",
        "SLUICE_DEVICES=opencl SLUICE_DEVICE_MEMORY=24M"}) {
    std::map<std::string, double> loaded;
    for (const std::string policy :
         {"auto", "lru", "lrc", "lerc", "distance"}) {
      ExpectExact("SLUICE_EVICT=" + policy + (" " + tier), words);
      loaded[policy] = Count("bytes_loaded");
      EXPECT_LE(Count("peak_device_bytes"), 24 * kMiB);
    }
    EXPECT_GT(loaded["auto"], 8 * 16 * kMiB) << tier;
    EXPECT_LT(loaded["auto"], 0.8 * loaded["lru"]) << tier;
  }
  EXPECT_EQ(Output("cksum weights.bin"), sum);
}

TEST_F(BudgetTest, ADeviceSeesChangesToAMappedFile) {
  Build("tests/runtime/memory/changing_file.c");
  ExpectExact("SLUICE_DEVICES=opencl", "");
  EXPECT_GT(Count("hits"), 0);
  ExpectExact("SLUICE_DEVICES=opencl SLUICE_DEVICE_MEMORY=1M", "");
  ExpectExact("SLUICE_MEMORY=4M", "");
}

TEST_F(BudgetTest, ASmallDeviceStaysExactUnderStress) {
  Build("tests/programs/idioms/layers.c");
  int seed = 0;
  for (const std::string budget : {"4K", "12K", "24K", "40K"}) {
    for (const std::string list : {"opencl", "cpu,opencl"}) {
      ExpectExact("SLUICE_DEVICE_MEMORY=" + budget +
                      (" SLUICE_DEVICES=" + list) +
                      " SLUICE_STRESS=" + std::to_string(++seed),
                  "");
    }
  }
}

}  // namespace
}  // namespace sluice::tools
