#include "runtime/abi/sites.h"

#include <gtest/gtest.h>

namespace sluice::runtime {
namespace {

// A simulated site. Times are in nanoseconds.
struct Site {
  // Makes calls as generated code does, and gives how many ran as written.
  int Call(int calls) {
    int written = 0;
    for (int call = 0; call < calls; ++call) {
      const int choice = verdict.calls_left-- > 0
                             ? verdict.choice
                             : sluice_next_choice(&verdict);
      const bool is_written = (choice & SLUICE_AS_WRITTEN) != 0;
      written += is_written ? 1 : 0;
      if ((choice & SLUICE_TIMED) != 0) {
        const long time = is_written ? as_written : as_op;
        // Every third trial is preempted.
        sluice_learn(&verdict, is_risky ? 1 : 0, 10'000,
                     ++trials % 3 == 0 ? time * 50 : time);
      }
    }
    return written;
  }

  long as_op;
  long as_written;
  bool is_risky = false;
  int trials = 0;
  sluice_verdict verdict{};
};

TEST(Sites, OneThatLosesRunsAsWrittenUntilItGains) {
  Site site = {.as_op = 5'000, .as_written = 4'000};
  EXPECT_GT(site.Call(10'000), 9'950);
  site.as_op = 3'000;
  site.Call(20'000);
  EXPECT_LT(site.Call(10'000), 5);
}

TEST(Sites, OneThatGainsMuchIsTriedAsWrittenOnce) {
  Site site = {.as_op = 1'000, .as_written = 40'000};
  EXPECT_EQ(site.Call(100), 1);
}

TEST(Sites, ALongCallIsTriedOnlyIfItIsRisky) {
  Site safe = {.as_op = 900'000, .as_written = 500'000};
  EXPECT_EQ(safe.Call(1'000), 0);
  Site risky = {.as_op = 900'000, .as_written = 500'000, .is_risky = true};
  EXPECT_GT(risky.Call(1'000), 950);
}

}  // namespace
}  // namespace sluice::runtime
