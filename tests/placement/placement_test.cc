#include <gtest/gtest.h>

#include <vector>

#include "placement/cost_model.h"
#include "placement/split.h"

namespace sluice::placement {
namespace {

TEST(Split, TilesTheSpaceExactlyOnce) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 400; ++trial) {
    Space space;
    for (auto& extent : space.extent) extent = 1 + random() % 9;
    for (auto& grain : space.grain) grain = 1 + random() % 4;
    std::vector<Box> boxes(1 + random() % 16);
    boxes.resize(trial % 2 == 0 ? Split(space, boxes)
                                : SplitAtRandom(space, random, boxes));
    std::vector<int> visits(space.extent[0] * space.extent[1] *
                            space.extent[2]);
    for (const Box& box : boxes) {
      for (int d = 0; d < kMaxDims; ++d) ASSERT_LT(box.lo[d], box.hi[d]);
      for (auto i = box.lo[0]; i < box.hi[0]; ++i) {
        for (auto j = box.lo[1]; j < box.hi[1]; ++j) {
          for (auto k = box.lo[2]; k < box.hi[2]; ++k)
            ++visits.at((i * space.extent[1] + j) * space.extent[2] + k);
        }
      }
    }
    ASSERT_EQ(visits, std::vector<int>(visits.size(), 1));
  }
}

// How many of 2000 calls are split, if a whole call takes 10 microseconds.
int SplitCalls(std::int64_t task_nanoseconds) {
  CostModel model;
  int splits = 0;
  for (int call = 0; call < 2000; ++call) {
    const Plan plan = model.Choose(1e5, {.extent = {64, 1, 1}}, 2);
    std::vector<TaskTime> times = {{0, 10000}};
    if (plan.tasks > 1) times = {{0, task_nanoseconds}, {1, task_nanoseconds}};
    splits += plan.tasks > 1 ? 1 : 0;
    if (plan.timed) model.Learn(plan, times);
  }
  return splits;
}

TEST(CostModel, SplitsOnlyWhileItPays) {
  EXPECT_GT(SplitCalls(5000), 1800);
  EXPECT_LT(SplitCalls(15000), 200);
}

}  // namespace
}  // namespace sluice::placement
