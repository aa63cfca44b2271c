// The ABI as libsluice_serial.a implements it.
#include <gtest/gtest.h>

#include "runtime/include/abi.h"
#include "runtime/include/spliced.h"
#include "tests/runtime/abi/random_program.h"

namespace sluice::runtime {
namespace {

TEST(Serial, RandomOpsMatchSerial) {
  EXPECT_TRUE(MatchesSerial(1));
  EXPECT_GT(sluice_thread.least_work, 0U);
}

// Each level notes whether it got scratch memory, then runs the next.
void Nest(const void* args, const long* /*lo*/, const long* hi) {
  static sluice_op op = {SLUICE_ABI_VERSION, 1, "", "", Nest, 1, {}, nullptr};
  bool* got = *static_cast<bool* const*>(args);
  got[hi[0] - 1] = sluice_scratch(64) != nullptr;
  const sluice_call call = {args, sizeof got, {hi[0] + 1}, 1, nullptr, 0};
  if (hi[0] < 3) sluice_submit(&op, &call);
}

TEST(Serial, AKernelInsideAnotherGetsNoScratch) {
  bool got[3] = {};
  const bool* args = got;
  const long hi = 1;
  Nest(&args, nullptr, &hi);
  EXPECT_TRUE(got[1]);
  EXPECT_FALSE(got[2]);
}

TEST(Serial, PeekRefusesUnmappedBytes) {
  const int value = 7;
  int copy = 0;
  EXPECT_EQ(sluice_peek(&copy, Address(&value), sizeof value), 1);
  EXPECT_EQ(copy, 7);
  EXPECT_EQ(sluice_peek(&copy, 8, sizeof value), 0);
}

}  // namespace
}  // namespace sluice::runtime
