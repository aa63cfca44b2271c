#include "cache/sim/simulator.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace sluice::cache {
namespace {

// Ops that each read one block of one byte.
Trace Reading(const std::vector<int>& blocks) {
  Workload workload;
  workload.tensor_bytes.assign(std::ranges::max(blocks) + 1, 1);
  for (const int block : blocks) workload.ops.push_back({{block}, {}});
  return *MakeTrace(workload, 1, 1, blocks.size());
}

void Sweep(int first, int count, int times, std::vector<int>& blocks) {
  for (int i = 0; i < count * times; ++i) blocks.push_back(first + i % count);
}

// Over the lower bound's, with a window too short to see an iteration.
double Loads(const Trace& trace, std::uint64_t capacity, PolicyKind policy,
             int iterations = 1) {
  return static_cast<double>(
             Simulate(trace, capacity, iterations, policy, 4).bytes_loaded) /
         static_cast<double>(
             LowerBound(trace, capacity, iterations).bytes_loaded);
}

TEST(Learning, KeepsPartOfACycleThatLruLosesWhole) {
  std::vector<int> blocks;
  Sweep(0, 110, 1, blocks);
  const Trace trace = Reading(blocks);
  EXPECT_EQ(Simulate(trace, 100, 20, PolicyKind::kLru, 4).hits, 0);
  EXPECT_LT(Loads(trace, 100, PolicyKind::kAuto, 20), 1.05);
  EXPECT_LT(Loads(trace, 100, PolicyKind::kDistance, 20), 1.4);
}

TEST(Learning, FollowsAForwardAndABackwardPass) {
  std::vector<int> blocks;
  for (int i = 0; i < 400; ++i)
    blocks.insert(blocks.end(), {std::min(i, 399 - i), 200 + i % 3});
  EXPECT_LT(Loads(Reading(blocks), 100, PolicyKind::kAuto, 20), 1.1);
}

TEST(Learning, FollowsALoopInALoop) {
  std::vector<int> blocks;
  Sweep(0, 60, 5, blocks);
  Sweep(60, 150, 1, blocks);
  Sweep(210, 40, 3, blocks);
  EXPECT_LT(Loads(Reading(blocks), 100, PolicyKind::kAuto, 20), 1.15);
}

TEST(Learning, RecoversWhenTheProgramMovesOn) {
  std::vector<int> blocks;
  Sweep(0, 200, 10, blocks);
  Sweep(200, 90, 30, blocks);
  Sweep(290, 150, 20, blocks);
  EXPECT_LT(Loads(Reading(blocks), 100, PolicyKind::kAuto), 1.25);
}

TEST(Learning, FallsBackWhereNothingRepeats) {
  std::mt19937 random(1);
  std::vector<int> blocks(20000);
  // A skewed choice among blocks that drift.
  for (std::size_t i = 0; i < blocks.size(); ++i)
    blocks[i] = static_cast<int>(i / 2000 * 50) +
                static_cast<int>(std::pow(400, random() % 1000 / 1000.0));
  const Trace trace = Reading(blocks);
  EXPECT_LT(Loads(trace, 100, PolicyKind::kAuto),
            1.03 * Loads(trace, 100, PolicyKind::kLru));
}

TEST(LowerBound, IsBeladysOnEqualBlocks) {
  const Trace trace =
      Reading({7, 0, 1, 2, 0, 3, 0, 4, 2, 3, 0, 3, 2, 1, 2, 0, 1, 7, 0, 1});
  EXPECT_EQ(LowerBound(trace, 3, 1).bytes_loaded, 9);
  EXPECT_EQ(Simulate(trace, 3, 1, PolicyKind::kDistance, 20).bytes_loaded, 9);
  EXPECT_EQ(Simulate(trace, 3, 1, PolicyKind::kLru, 20).bytes_loaded, 12);
}

TEST(LowerBound, CountsWhatMustBeWrittenBack) {
  const Workload workload = {
      {1, 1, 1},
      {{{}, {0}}, {{}, {1}}, {{}, {2}}, {{2}, {}}, {{1}, {}}, {{0}, {}}}};
  const Bound bound = LowerBound(*MakeTrace(workload, 1, 1, 100), 2, 3);
  EXPECT_EQ(bound.bytes_written_back, 3);
  EXPECT_EQ(bound.bytes_loaded, 3);
}

TEST(LowerBound, NoPolicyBeatsIt) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Workload workload;
    for (int i = 0; i < 12; ++i) workload.tensor_bytes.push_back(random() % 40);
    workload.ops.resize(1 + random() % 20);
    for (Workload::Op& op : workload.ops) {
      for (unsigned n = random() % 5; n > 0; --n)
        (random() % 2 == 0 ? op.reads : op.writes)
            .push_back(static_cast<int>(random() % 12));
    }
    const Trace trace =
        *MakeTrace(workload, 1 + random() % 20, 1 + random() % 80, 100'000);
    const std::uint64_t peak = PeakFootprint(workload);
    const std::uint64_t capacity =
        LeastCapacity(trace) + random() % (peak / 2 + 1);
    const Bound bound = LowerBound(trace, capacity, 3);
    for (const std::string_view name : kPolicyNames) {
      const Counts counts =
          Simulate(trace, capacity, 3, *FindPolicy(name), 1 + random() % 60);
      EXPECT_GE(counts.bytes_loaded, bound.bytes_loaded);
      EXPECT_GE(counts.bytes_written_back, bound.bytes_written_back);
      EXPECT_EQ(Simulate(trace, peak, 3, *FindPolicy(name), 1).evictions, 0);
    }
  }
}

TEST(Trace, SplitsALargeOpAndDiscardsWhatIsDead) {
  // Weights, an input, a hidden layer and a result.
  const Workload workload = {{100, 4, 4, 2}, {{{0, 1}, {2}}, {{2}, {3}}}};
  EXPECT_EQ(PeakFootprint(workload), 110);
  const Trace trace = *MakeTrace(workload, 10, 30, 100);
  EXPECT_EQ(LeastCapacity(trace), 28);
  EXPECT_EQ(trace.op_starts, (std::vector<std::size_t>{0, 5, 7}));
  EXPECT_EQ(trace.Task(0)[1].mode, Mode::kOverwrite);
  EXPECT_EQ(trace.Task(1)[1].mode, Mode::kUpdate);
  EXPECT_EQ(trace.Task(6)[0].mode, Mode::kDiscard);
  EXPECT_FALSE(MakeTrace(workload, 10, 30, 20));
}

}  // namespace
}  // namespace sluice::cache
