// Drives the runtime through its ABI. CTest repeats it across worker counts and
// stress seeds.
#include "runtime/include/abi.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <thread>
#include <vector>

#include "tests/runtime/abi/random_program.h"

namespace sluice::runtime {
namespace {

TEST(Abi, RandomOpsMatchSerial) {
  for (unsigned seed = 0; seed < 8; ++seed)
    EXPECT_TRUE(MatchesSerial(seed)) << seed;
}

TEST(Abi, ThreadsHaveTheirOwnWindows) {
  for (int round = 0; round < 2; ++round) {
    std::vector<std::jthread> threads(3);
    unsigned seed = 10;
    for (std::jthread& thread : threads)
      thread =
          std::jthread([own = ++seed] { EXPECT_TRUE(MatchesSerial(own)); });
  }
}

TEST(Abi, ForkedChildRunsItsOps) {
  ASSERT_TRUE(MatchesSerial(20));
  const pid_t child = fork();
  if (child == 0) _exit(MatchesSerial(21) ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

void Reciprocal(const void* args, const long* lo, const long* hi) {
  float* x = *static_cast<float* const*>(args);
  for (long i = lo[0]; i < hi[0]; ++i) x[i] = 1 / x[i];
}

TEST(Abi, TasksInheritRoundingAndReportOnlyTheirOwnFlags) {
  static sluice_op op = {SLUICE_ABI_VERSION, __LINE__, __FILE__,  "Reciprocal",
                         Reciprocal,         1,        {1, 1, 1}, nullptr};
  constexpr long kCount = 100000;
  for (const float value : {3.0F, 0.0F, 2.0F}) {
    std::vector<float> actual(kCount, value);
    std::vector<float> expected = actual;
    std::fesetround(FE_DOWNWARD);
    std::feclearexcept(FE_ALL_EXCEPT);
    float* x = expected.data();
    const long lo = 0;
    Reciprocal(&x, &lo, &kCount);
    const int flags = std::fetestexcept(FE_ALL_EXCEPT);
    std::feclearexcept(FE_ALL_EXCEPT);
    x = actual.data();
    const sluice_span span = {Address(x), Address(x + 1), {4, 0, 0}, 1};
    const sluice_call call = {&x, sizeof x, {kCount, 1, 1}, 1e6, &span, 1};
    sluice_submit(&op, &call);
    sluice_drain();
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), flags);
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(actual == expected);
  }
}

// Submits `kernel` over `extent` iterations that write all of `*object`.
template <typename T>
void SubmitOn(sluice_op& op, T* object, long extent, double work) {
  const sluice_span span = {Address(object), Address(object + 1), {}, 1};
  const sluice_call call = {&object, sizeof(void*), {extent, 1, 1},
                            work,    &span,         1};
  sluice_submit(&op, &call);
}

constexpr sluice_op OpOf(sluice_kernel kernel) {
  return {SLUICE_ABI_VERSION, 1, __FILE__, "Test", kernel, 1, {}, nullptr};
}

void CountIterations(const void* args, const long* lo, const long* hi) {
  **static_cast<std::atomic<long>* const*>(args) += hi[0] - lo[0];
}

TEST(Abi, OpsRunInPlaceWhileTrapsAreUnmasked) {
  static sluice_op op = OpOf(CountIterations);
  std::atomic<long> count = 0;
  std::feclearexcept(FE_ALL_EXCEPT);
  // The runtime's own arithmetic is inexact, and must not trap.
  if (feenableexcept(FE_INEXACT) == -1) GTEST_SKIP() << "this CPU has no traps";
  int late = 0;
  for (long call = 1; call <= 20; ++call) {
    SubmitOn(op, &count, 64, 1e9);
    if (count != 64 * call) ++late;
  }
  fedisableexcept(FE_INEXACT);
  EXPECT_EQ(late, 0);
}

TEST(Abi, TheRuntimeRaisesNoFlagsOfItsOwn) {
  static sluice_op op = OpOf(CountIterations);
  std::atomic<long> count = 0;
  std::feclearexcept(FE_ALL_EXCEPT);
  for (int call = 0; call < 300; ++call) {
    SubmitOn(op, &count, 63, 1000 << call % 3 * 8);
  }
  sluice_drain();
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(count, 300 * 63);
}

TEST(Abi, ASpanThatWrapsAroundConflictsWithEverything) {
  static sluice_op op = OpOf(CountIterations);
  std::atomic<long> count = 0;
  const auto* args = &count;
  const sluice_span span = {8, 16, {-8}, 1};
  const sluice_call call = {&args, sizeof(void*), {64, 1, 1}, 1e9, &span, 1};
  sluice_submit(&op, &call);
  sluice_wait(Address(&count), Address(&count + 1), 0);
  EXPECT_EQ(count, 64);
  sluice_drain();
}

TEST(Abi, AWriteWithGapsDoesNotHideTheOpsBetweenThem) {
  static sluice_op op = OpOf(CountIterations);
  std::atomic<long> counts[3] = {};
  SubmitOn(op, &counts[1], 64, 1e9);
  const auto* args = &counts[0];
  const sluice_span span = {
      Address(&counts[0]), Address(&counts[1]), {2 * sizeof counts[0]}, 1};
  const sluice_call call = {&args, sizeof(void*), {2, 1, 1}, 1e9, &span, 1};
  sluice_submit(&op, &call);
  sluice_wait(Address(&counts[1]), Address(&counts[2]), 0);
  EXPECT_EQ(counts[1], 64);
  sluice_drain();
}

void RaiseSignal(const void* args, const long* lo, const long* hi) {
  // Workers block the signal, so only the program's thread handles it.
  std::raise(SIGUSR1);
  CountIterations(args, lo, hi);
}

TEST(Abi, AHandlerMaySubmitInsideAKernel) {
  static std::atomic<long> handled = 0;
  static std::atomic<long> inner = 0;
  static std::atomic<bool> finished_in_time = true;
  const auto previous = std::signal(SIGUSR1, [](int /*signal*/) {
    static sluice_op op = OpOf(CountIterations);
    const int error = errno;
    SubmitOn(op, &inner, 8, 1e9);
    sluice_drain();
    if (inner != 8 * ++handled) finished_in_time = false;
    errno = error;
  });
  static sluice_op op = OpOf(RaiseSignal);
  std::atomic<long> outer = 0;
  long calls = 0;
  for (; handled < 20; ++calls) {
    SubmitOn(op, &outer, 16, calls % 2 == 0 ? 1e9 : 1);
    sluice_drain();
  }
  std::signal(SIGUSR1, previous);
  EXPECT_TRUE(finished_in_time);
  EXPECT_EQ(outer, 16 * calls);
}

TEST(Abi, AThreadsExitFinishesItsOps) {
  static sluice_op op = OpOf(CountIterations);
  std::atomic<long> count = 0;
  std::thread([&] { SubmitOn(op, &count, 64, 1e9); }).join();
  EXPECT_EQ(count, 64);
}

TEST(Abi, PeekAndScratchRefuseBadRequests) {
  const int value = 7;
  int copy = 0;
  EXPECT_EQ(sluice_peek(&copy, Address(&value), sizeof value), 1);
  EXPECT_EQ(copy, 7);
  EXPECT_EQ(sluice_peek(&copy, 8, sizeof value), 0);
  EXPECT_NE(sluice_scratch(SLUICE_MAX_SCRATCH), nullptr);
  EXPECT_EQ(sluice_scratch(SLUICE_MAX_SCRATCH + 1), nullptr);
}

TEST(Peek, FailsOnAHeapPageThatTheProgramHasProtected) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* const block = std::aligned_alloc(page, page);
  long copy = 0;
  EXPECT_EQ(sluice_peek(&copy, Address(block), sizeof copy), 1);
  EXPECT_EQ(mprotect(block, page, PROT_NONE), 0);
  EXPECT_EQ(sluice_peek(&copy, Address(block), sizeof copy), 0);
  EXPECT_EQ(mprotect(block, page, PROT_READ | PROT_WRITE), 0);
  std::free(block);
}

}  // namespace
}  // namespace sluice::runtime
