#include "placement/cpu/split_judge.h"

#include <gtest/gtest.h>

namespace sluice::placement {
namespace {

// A simulated thread that repeats two ops. Times are in nanoseconds.
struct Sequence {
  // Runs for `length`, and gives the share of its calls that were split.
  double Run(std::int64_t length) {
    int calls = 0;
    int splits = 0;
    for (const std::int64_t end = now + length; now < end; now += between) {
      const bool is_split = judge.MaySplit(keys + (calls++ % 2),
                                           static_cast<double>(whole), 2, now);
      splits += is_split ? 1 : 0;
      now += is_split ? split : whole;
    }
    return static_cast<double>(splits) / calls;
  }

  std::int64_t whole;
  std::int64_t split;
  std::int64_t between = 0;
  std::uint64_t keys = 1;
  std::int64_t now = 1;
  SplitJudge judge{};
};

constexpr std::int64_t kSecond = 1'000'000'000;

TEST(SplitJudge, StartsNoWorkerForLittleGain) {
  Sequence brief = {.whole = 100'000, .split = 50'000};
  EXPECT_EQ(brief.Run(1'000'000), 0);
  EXPECT_TRUE(brief.judge.is_starting());
  Sequence rare = {.whole = 100'000, .split = 50'000, .between = 5'000'000};
  EXPECT_EQ(rare.Run(10 * kSecond), 0);
  EXPECT_FALSE(rare.judge.is_starting());
}

TEST(SplitJudge, SplitsALongCallAtOnce) {
  Sequence sequence = {.whole = 5'000'000, .split = 2'500'000};
  EXPECT_EQ(sequence.Run(kSecond), 1);
}

TEST(SplitJudge, SpendsLittleOnTrialsWhereSplittingGains) {
  Sequence sequence = {.whole = 100'000, .split = 55'000};
  EXPECT_GT(sequence.Run(kSecond), 0.98);
}

TEST(SplitJudge, FollowsWhatTheWholeSequenceGains) {
  Sequence sequence = {.whole = 100'000, .split = 130'000};
  EXPECT_LT(sequence.Run(kSecond), 0.05);
  sequence.split = 55'000;
  sequence.Run(3 * kSecond);
  EXPECT_GT(sequence.Run(kSecond), 0.98);
}

TEST(SplitJudge, WaitsForNoCycleOfCallsThatTurnOutLong) {
  SplitJudge judge;
  ASSERT_TRUE(judge.MaySplit(1, 5'000'000, 2, kSecond));
  judge.MaySplit(1, 100'000, 2, 2 * kSecond);
  ASSERT_TRUE(judge.EndsCycle(1));
  EXPECT_TRUE(judge.MaySplit(1, 5'000'000, 2, 3 * kSecond));
  EXPECT_FALSE(judge.EndsCycle(1));
}

TEST(SplitJudge, SplitsAgainWhenTheSequenceEnds) {
  Sequence sequence = {.whole = 100'000, .split = 130'000};
  sequence.Run(kSecond);
  ASSERT_FALSE(sequence.judge.is_on());
  // No call comes twice from here on, so no cycle ends.
  for (int call = 0; call < 30'000; ++call)
    sequence.judge.MaySplit(100 + call, 100'000, 2, sequence.now += 100'000);
  EXPECT_TRUE(sequence.judge.is_on());
}

}  // namespace
}  // namespace sluice::placement
