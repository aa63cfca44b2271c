#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "placement/cpu/affinity.h"
#include "placement/cpu/cost_model.h"
#include "placement/cpu/split.h"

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

Box FirstHalf(const Space& space) {
  std::array<Box, 2> boxes = {};
  EXPECT_EQ(Split(space, boxes), 2);
  return boxes[0];
}

TEST(Split, CutsAtTheNearestGrain) {
  EXPECT_EQ(FirstHalf({{1000, 8, 1}, {32, 1, 1}}).hi, (Point{512, 8, 1}));
  EXPECT_EQ(FirstHalf({{112, 1, 1}, {32, 1, 1}}).hi, (Point{64, 1, 1}));
}

TEST(Split, UsesTheNextDimensionWhenTheFirstIsTooCoarse) {
  for (const std::int64_t rows : {32, 96, 160, 224}) {
    EXPECT_EQ(FirstHalf({{rows, 600, 1}, {32, 6, 1}}).hi,
              (Point{rows, 300, 1}));
  }
}

// Gives the variant that ends up running, and counts the calls of the others.
int Winner(const std::vector<std::int64_t>& times, int& wasted) {
  CostModel model;
  const auto variants = static_cast<int>(times.size());
  std::vector<int> calls(variants);
  int variant = 0;
  for (int call = 0; call < 1000; ++call) {
    if (model.StaysWhole(1e4, Space())) {
      variant = model.variant();
    } else {
      const Plan plan = model.Choose(1e4, Space(), 2, variants);
      variant = plan.variant;
      // Now and then a call is interrupted.
      const TaskTime time = {0, times[variant] * (call % 7 == 0 ? 9 : 1)};
      if (plan.timed) model.Learn(plan, std::span(&time, 1));
    }
    ++calls[variant];
  }
  wasted = 1000 - calls[variant];
  return variant;
}

TEST(CostModel, KeepsTheFastestVariant) {
  int wasted = 0;
  EXPECT_EQ(Winner({3000, 2000, 1000}, wasted), 2);
  EXPECT_LT(wasted, 100);
  EXPECT_EQ(Winner({3000, 2000, 2500}, wasted), 1);
  EXPECT_EQ(Winner({2000, 1950}, wasted), 0);
  EXPECT_EQ(Winner({1000, 9000, 10}, wasted), 0);
  EXPECT_LE(wasted, 2);
}

// One op's calls on two simulated cores.
class Simulation {
 public:
  using Cost = std::function<std::int64_t(const Box&)>;

  // Returns the mean nanoseconds that a call kept the busier core.
  double Run(double work, const Space& space, int calls, const Cost& cost) {
    double total = 0;
    for (int call = 0; call < calls; ++call) {
      Plan plan;
      if (!model_.StaysWhole(work, space)) plan = model_.Choose(work, space, 2);
      std::vector<Box> boxes(plan.tasks);
      const int count = Split(space, boxes);
      const bool alone = count > 1 && absent_calls > 0;
      if (alone) --absent_calls;
      std::vector<TaskTime> times;
      std::array<std::int64_t, 2> load = {};
      for (int i = 0; i < count; ++i) {
        times.push_back({alone ? 0 : CoreOf(plan, i, count), cost(boxes[i])});
        if (times.back().core == 1) times.back().nanoseconds *= slowdown;
        load.at(times.back().core) += times.back().nanoseconds;
      }
      if (plan.timed) model_.Learn(plan, times);
      total += std::max(load[0], load[1]);
      latest_tasks = count;
      folded_calls += plan.folded ? 1 : 0;
    }
    return total / calls;
  }

  int absent_calls = 0;  // Split calls that the second core will miss.
  int slowdown = 1;      // Of the second core.
  int latest_tasks = 0;
  int folded_calls = 0;

 private:
  CostModel model_;
};

constexpr Space kRows = {.extent = {100, 1, 1}};

Simulation::Cost Takes(std::int64_t whole, std::int64_t part) {
  return [=](const Box& box) {
    return box.lo[0] == 0 && box.hi[0] % 100 == 0 ? whole : part;
  };
}

TEST(CostModel, TakesAnOpThatWasNeverTimedToBeFast) {
  CostModel model;
  const Plan first = model.Choose(8e6, kRows, 2, 1);
  EXPECT_LT(first.time, 500'000);
  ASSERT_TRUE(first.timed);
  const TaskTime time = {0, 4'000'000};
  model.Learn(first, std::span(&time, 1));
  EXPECT_GT(model.Choose(8e6, kRows, 2, 1).time, 2'000'000);
}

TEST(CostModel, SplitsOnlyWhileItPays) {
  Simulation op;
  EXPECT_LT(op.Run(1e5, kRows, 4000, Takes(10000, 5000)), 5300);
  op.Run(1e5, kRows, 2100, Takes(10000, 15000));
  EXPECT_LT(op.Run(1e5, kRows, 4000, Takes(10000, 15000)), 10300);
  op.Run(1e5, kRows, 2100, Takes(10000, 5000));
  EXPECT_LT(op.Run(1e5, kRows, 4000, Takes(10000, 5000)), 5300);
}

TEST(CostModel, NoticesASplitThatIsManyTimesSlower) {
  EXPECT_LT(Simulation().Run(1e5, kRows, 8000, Takes(30000, 300000)), 33000);
}

TEST(CostModel, NeverSplitsATinyCallOrASingleGrain) {
  EXPECT_EQ(Simulation().Run(1e5, kRows, 500, Takes(2000, 1)), 2000);
  EXPECT_EQ(CostModel().Choose(1e9, {{32, 1, 1}, {32, 1, 1}}, 2).tasks, 1);
}

TEST(CostModel, LearnsEachShapeOfEqualWorkApart) {
  Simulation op;
  double gains = 0;
  double loses = 0;
  for (int step = 0; step < 3000; ++step) {
    gains += op.Run(1e5, kRows, 1, Takes(10000, 5000));
    loses += op.Run(1e5, {{400, 1, 1}}, 1, Takes(10000, 15000));
  }
  EXPECT_LT(gains / 3000, 5300);
  EXPECT_LT(loses / 3000, 10300);
}

TEST(CostModel, GivesASleepingCoreTimeToWake) {
  Simulation op;
  op.absent_calls = 50;
  op.Run(1e5, kRows, 120, Takes(10000, 5000));
  EXPECT_EQ(op.latest_tasks, 2);
}

TEST(CostModel, StopsSplittingAShortCallIfNoOtherCoreComes) {
  Simulation op;
  op.absent_calls = 1 << 30;
  op.Run(1e5, kRows, 1000, Takes(10000, 5000));
  EXPECT_EQ(op.latest_tasks, 1);
}

TEST(CostModel, GivesEachCoreOneTaskOfAnEvenLoad) {
  Simulation op;
  op.Run(1e7, kRows, 100, Takes(500000, 250000));
  EXPECT_EQ(op.latest_tasks, 2);
}

TEST(CostModel, EvensOutATriangularLoad) {
  for (const std::int64_t rows : {4, 6, 64}) {
    const std::int64_t unit = 100000 / (rows * rows);
    const auto triangle = [&](const Box& box) {
      return unit * (box.hi[0] * box.hi[0] - box.lo[0] * box.lo[0]);
    };
    // Two equal ranges would take three quarters of the whole.
    EXPECT_LT(Simulation().Run(1e6, {{rows, 1, 1}}, 1000, triangle), 60000)
        << rows;
  }
}

TEST(CostModel, DoesNotMistakeASlowCoreForAnUnevenLoad) {
  Simulation op;
  op.slowdown = 2;
  op.Run(1e6, kRows, 4000,
         [](const Box& box) { return 1000 * (box.hi[0] - box.lo[0]); });
  EXPECT_LT(op.folded_calls, 200);
}

TEST(Affinity, SendsTasksWhereTheirBytesWereWritten) {
  Affinity affinity;
  EXPECT_EQ(affinity.Place({1000, 2000}, 2, 8)[0], 0);
  affinity.Record({1000, 2000}, {.first = 4, .count = 4});
  EXPECT_EQ(affinity.Place({1000, 2000}, 4, 8)[0], 4);
  EXPECT_EQ(affinity.Place({1500, 1600}, 1, 8)[0], 6);
  EXPECT_EQ(affinity.Place({1000, 2000, /*descending=*/true}, 4, 8)[0], 7);
  EXPECT_EQ(affinity.Place({1900, 3000}, 4, 8)[3], 7);
  affinity.Record({1000, 2000}, {.first = 2, .count = 1});
  EXPECT_EQ(affinity.Place({1500, 1600}, 1, 8)[0], 2);
}

}  // namespace
}  // namespace sluice::placement
