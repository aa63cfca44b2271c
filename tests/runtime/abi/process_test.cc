// What needs a process of its own: options, the files written at exit, and
// shortages. Each death test starts this program afresh.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "runtime/include/abi.h"
#include "tests/runtime/abi/random_program.h"

namespace sluice::runtime {
namespace {

using Json = nlohmann::json;
using testing::ExitedWithCode;

class ProcessTest : public testing::Test {
 protected:
  ProcessTest() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    Set("SLUICE_WORKERS", "3");
    Set("SLUICE_STRESS", "1");
    Set("SLUICE_STATS", path_ + ".stats");
    Set("SLUICE_TRACE", path_ + ".trace");
  }
  ~ProcessTest() override {
    for (const char* name : names_) unsetenv(name);
    for (const char* end : {".stats", ".trace"}) {
      std::remove((path_ + end).c_str());
    }
  }

  void Set(const char* name, const std::string& value) {
    names_.insert(name);
    setenv(name, value.c_str(), 1);
  }
  Json Read(const char* end) const {
    return Json::parse(std::ifstream(path_ + end));
  }

 private:
  const std::string path_ =
      testing::TempDir() + "sluice-process-" + std::to_string(getpid());
  std::set<const char*> names_;
};

void Nothing(const void* /*args*/, const long* /*lo*/, const long* /*hi*/) {}

// Exits with its last op still in the window.
void SubmitAndExit() {
  static sluice_op op = {
      SLUICE_ABI_VERSION, 42, "a \"b\".c", "step", Nothing, 1, {}, nullptr};
  sluice_decline(&op, /*guard_failed=*/1);
  sluice_decline(&op, /*guard_failed=*/0);
  const sluice_call call = {nullptr, 0, {2, 1, 1}, 1, nullptr, 0};
  for (int i = 0; i < 5; ++i) sluice_submit(&op, &call);
  std::exit(0);
}

TEST_F(ProcessTest, StatisticsCountEveryCallTaskAndGuard) {
  EXPECT_EXIT(SubmitAndExit(), ExitedWithCode(0), "");
  Json stats = Read(".stats");
  EXPECT_GT(stats["by_op"][0]["seconds"], 0);
  stats["by_op"][0].erase("seconds");
  EXPECT_EQ(stats, Json::parse(R"({
    "version": 1, "ops": 5, "tasks": 10, "tasks_by_device": {"cpu": 10},
    "transfers": {"tasks": 0, "bytes_to_devices": 0, "bytes_to_host": 0},
    "guards_failed": 1,
    "cache": {"bytes_loaded": 0, "bytes_written_back": 0, "evictions": 0,
              "hits": 0, "prefetches": 0, "stalls": 0, "stall_seconds": 0,
              "stray_bytes": 0, "peak_device_bytes": 0},
    "by_op": [{"file": "a \"b\".c", "line": 42, "function": "step",
               "calls": 5, "tasks": 10, "fused": 0, "kept": 0,
               "guards_failed": 1, "failed_test": "", "work": 5}],
    "speculative_loops": []})"));
}

TEST_F(ProcessTest, TheTraceHasASliceForEachTaskOnANamedTrack) {
  EXPECT_EXIT(SubmitAndExit(), ExitedWithCode(0), "");
  const Json trace = Read(".trace");
  EXPECT_EQ(trace.at("otherData").at("dropped_events"), 0);
  int slices = 0;
  std::set<int> used;
  std::set<int> named;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("name") == "thread_name") named.emplace(event.at("tid"));
    if (event.at("ph") != "X") continue;
    ++slices;
    used.emplace(event.at("tid"));
    EXPECT_EQ(event.at("name"), "step:42");
    EXPECT_GE(event.at("ts"), 0);
    EXPECT_GE(event.at("dur"), 0);
  }
  EXPECT_EQ(slices, 10);
  EXPECT_EQ(used, named);
}

TEST_F(ProcessTest, ABadOptionGetsOneLine) {
  Set("SLUICE_WORKERS", "0");
  EXPECT_EXIT(std::exit(0), ExitedWithCode(2),
              "^sluice: SLUICE_WORKERS: '0' is not a worker count[^\n]*\n$");
}

// Workers' stacks are as large as the limit, and this one cannot be mapped.
void RunWithoutThreads(rlimit stack) {
  stack.rlim_cur = rlim_t{1} << 60;
  std::exit(setrlimit(RLIMIT_STACK, &stack) == 0 && MatchesSerial(1) ? 0 : 1);
}

TEST_F(ProcessTest, OpsRunWhenNoThreadCanStart) {
  rlimit stack = {};
  getrlimit(RLIMIT_STACK, &stack);
  if (stack.rlim_max != RLIM_INFINITY) GTEST_SKIP() << "the stack is limited";
  for (const char* seed : {"1", ""}) {
    Set("SLUICE_STRESS", seed);
    EXPECT_EXIT(RunWithoutThreads(stack), ExitedWithCode(0), "");
  }
  const Json trace = Read(".trace");
  std::set<std::string> tracks;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("name") == "thread_name")
      tracks.emplace(event.at("args").at("name"));
  }
  EXPECT_EQ(tracks, std::set<std::string>{"program thread 0"});
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// Sanitizers map memory of their own, and stop if they cannot.
void RunWithLittleMemory(rlim_t spare) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + spare;
  const rlimit limit = {.rlim_cur = bytes, .rlim_max = bytes};
  std::_Exit(setrlimit(RLIMIT_AS, &limit) == 0 && MatchesSerial(2) ? 0 : 1);
}

TEST_F(ProcessTest, OpsRunWhicheverAllocationFails) {
  for (rlim_t spare = 384 << 10; spare < 64 << 20; spare += spare / 2) {
    EXPECT_EXIT(RunWithLittleMemory(spare), ExitedWithCode(0), "") << spare;
  }
}
#endif

}  // namespace
}  // namespace sluice::runtime
