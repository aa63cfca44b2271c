// Drives the runtime through its ABI. CTest repeats it across worker counts and
// stress seeds.
#include "runtime/abi.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cfenv>
#include <random>
#include <thread>
#include <vector>

namespace sluice::runtime {
namespace {

struct Mix {
  unsigned long* to;
  const unsigned long* from;
  long stride;
  int error;
};

void MixKernel(const void* args, const long* lo, const long* hi) {
  const auto& mix = *static_cast<const Mix*>(args);
  for (long i = lo[0]; i < hi[0]; ++i)
    mix.to[i] = mix.to[i] * 31 + mix.from[i * mix.stride] + 1;
  if (mix.error != 0 && lo[0] == 0) errno = mix.error;
}

unsigned long Address(const void* pointer) {
  return reinterpret_cast<unsigned long>(pointer);
}

void SubmitMix(const Mix& mix, long count) {
  static sluice_op op = {SLUICE_ABI_VERSION, __LINE__, __FILE__,  "Mix",
                         MixKernel,          1,        {8, 1, 1}, nullptr};
  const sluice_span spans[] = {
      {Address(mix.to), Address(mix.to + 1), {8, 0, 0}, 1},
      {Address(mix.from), Address(mix.from + 1), {8 * mix.stride, 0, 0}, 0}};
  const sluice_call call = {&mix,        sizeof mix, {count, 1, 1},
                            4.0 * count, spans,      2};
  sluice_submit(&op, &call);
}

// Random ops, host reads, host writes and errno values, beside a serial copy.
bool MatchesSerial(unsigned seed) {
  constexpr long kRow = 1 << 14;
  std::mt19937 random(seed);
  std::vector<unsigned long> actual(5 * kRow, 1);
  std::vector<unsigned long> expected = actual;
  bool same = true;
  int error = errno = 0;
  for (int step = 1; step <= 600; ++step) {
    const long count = 1 + random() % (random() % 3 == 0 ? 20 : kRow / 2);
    const long row = random() % 5;
    const long stride = static_cast<long>(random() % 4) - 1;
    const long to = row * kRow + random() % (kRow - count);
    const long from =
        (row + 1 + random() % 4) % 5 * kRow + (stride < 0 ? count : 0);
    const int sets = random() % 8 == 0 ? step : 0;
    const long lo = 0;
    SubmitMix({&actual[to], &actual[from], stride, sets}, count);
    MixKernel(&static_cast<const Mix&>(
                  Mix{&expected[to], &expected[from], stride, 0}),
              &lo, &count);
    if (sets != 0) error = sets;
    if (random() % 16 == 0) errno = error = -step;
    if (random() % 12 == 0) {
      const long at = random() % actual.size();
      const int writes = step % 2;
      sluice_wait(Address(&actual[at]), Address(&actual[at]) + 8, writes);
      same &= actual[at] == expected[at];
      if (writes != 0) actual[at] = expected[at] = step;
    }
    if (random() % 90 == 0) {
      sluice_drain();
      same &= errno == error;
    }
  }
  sluice_drain();
  return same && errno == error && sluice_thread.pending == 0 &&
         actual == expected;
}

TEST(Abi, RandomOpsMatchSerial) {
  for (unsigned seed = 0; seed < 4; ++seed)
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

TEST(Abi, PeekAndScratchRefuseBadRequests) {
  const int value = 7;
  int copy = 0;
  EXPECT_EQ(sluice_peek(&copy, Address(&value), sizeof value), 1);
  EXPECT_EQ(copy, 7);
  EXPECT_EQ(sluice_peek(&copy, 8, sizeof value), 0);
  EXPECT_NE(sluice_scratch(SLUICE_MAX_SCRATCH), nullptr);
  EXPECT_EQ(sluice_scratch(SLUICE_MAX_SCRATCH + 1), nullptr);
}

}  // namespace
}  // namespace sluice::runtime
