#include "nic/core/pager.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/nic/modes/random_graphs.h"

namespace sluice::nic {
namespace {

using Moves = std::vector<Move>;
using enum BlockAction;

class PagerTest : public testing::Test {
 protected:
  void Announce(TaskId task, cache::BlockId first, std::uint32_t count,
                cache::Mode mode = cache::Mode::kRead) {
    const cache::BlockRun run = {first, count, mode};
    ASSERT_TRUE(pager_.Announce(task, {&run, 1}));
  }
  Moves CarryOut() {
    Moves moves;
    while (pager_.has_moves()) {
      moves.push_back(pager_.TakeMove());
      EXPECT_TRUE(pager_.Acknowledge(moves.back()));
    }
    return moves;
  }
  void RunAlone(TaskId task) {
    ASSERT_TRUE(pager_.Hold(task));
    ASSERT_EQ(pager_.Next(), kNoTask);
    CarryOut();
    ASSERT_EQ(pager_.Next(), task);
    pager_.Finish(task);
  }
  Pager& pager() { return pager_; }

 private:
  Pager pager_{{.blocks = 64, .budget = 2, .depth = 2, .policy = {}}, 8};
};

TEST_F(PagerTest, ATaskWhoseBlocksAreResidentGoesFirst) {
  Announce(0, 10, 2);
  RunAlone(0);
  Announce(1, 20, 2);
  Announce(2, 10, 2);
  EXPECT_TRUE(pager().Hold(1) && pager().Hold(2));
  EXPECT_EQ(pager().Next(), 2);
  EXPECT_EQ(pager().Next(), kNoTask);
  EXPECT_EQ(CarryOut(), Moves{});
}

TEST_F(PagerTest, PrefetchesForATaskThatIsNotReady) {
  Announce(0, 10, 1);
  EXPECT_EQ(pager().Next(), kNoTask);
  EXPECT_EQ(CarryOut(), (Moves{{10, kPrefetch}}));
  EXPECT_TRUE(pager().Hold(0));
  EXPECT_EQ(pager().Next(), 0);
}

TEST_F(PagerTest, AFreedBlockIsNotWrittenBack) {
  Announce(0, 10, 1, cache::Mode::kUpdate);
  RunAlone(0);
  EXPECT_TRUE(pager().Discard({9, 3}));
  EXPECT_EQ(CarryOut(), (Moves{{10, kEvict}}));
}

TEST_F(PagerTest, ATaskLargerThanTheBudgetIsNotHeld) {
  Announce(0, 10, 3);
  EXPECT_FALSE(pager().Hold(0));
}

TEST(Paging, RandomGraphsFinishUnderAnyBudgetAndPolicy) {
  for (const std::uint32_t budget : {1, 2, 5, 12, 24}) {
    for (std::uint32_t policy = 0; policy < cache::kPolicyNames.size();
         ++policy) {
      const int tasks =
          RunRandomGraphs({.workers = static_cast<int>((budget + policy) % 3),
                           .dedicated = policy == budget % 5,
                           .rounds = 1,
                           .budget = budget,
                           .policy = static_cast<cache::PolicyKind>(policy)});
      EXPECT_GT(tasks, 0);
    }
  }
}

}  // namespace
}  // namespace sluice::nic
