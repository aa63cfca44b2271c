#include "placement/cpu/speculation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

namespace sluice::placement {
namespace {

// A simulated loop that is run again and again on 2 cores, in nanoseconds.
struct PacedLoop {
  using End = StretchOutcome::End;
  static constexpr std::int64_t kVisit = 100;
  static constexpr std::int64_t kFork = 3'000;

  StretchOutcome Speculate(const StretchPlan& plan, std::int64_t left) const {
    if (hindrance != End::kPaused)
      return {.end = hindrance,
              .time = kFork + (2 * as_task),
              .iterations_to_obstacle = 1};
    const std::int64_t wanted =
        plan.is_rehearsal ? 5
                          : std::max(plan.most_time * plan.threads / as_task,
                                     plan.least_tasks);
    const std::int64_t count = std::min(wanted, left);
    return {.end = count == left ? End::kEndOfLoop : End::kPaused,
            .time = kFork + (count * as_task / plan.threads),
            .iterations = count,
            .tasks = count,
            .task_time = count * as_task,
            .speculative_tasks = std::max<std::int64_t>(count - 1, 0),
            .speculative_time = count * as_task};
  }

  void RunOnce() {
    bool is_first = true;
    for (std::int64_t i = 0;;
         ++i, now += as_written + inner_trials, overhead += inner_trials) {
      if (--wait < 0) {
        auto plan = pacer.OnVisit(
            {now += kVisit, std::exchange(is_first, false),
             has_ops ? static_cast<std::uint64_t>(now) : 0, 2, overhead, 0,
             splits ? static_cast<std::uint64_t>(now) : 0},
            allowance);
        bool has_ended = false;
        while (plan) {
          const StretchOutcome outcome = Speculate(*plan, length - i);
          i += outcome.iterations;
          shared_stretches += plan->threads > 1 ? 1 : 0;
          has_ended = outcome.end == End::kEndOfLoop;
          plan = pacer.OnStretch(
              outcome, {now += outcome.time, false, 0, 2, overhead}, allowance);
        }
        wait = pacer.wait();
        if (has_ended) return;
      }
      if (i == length) return;
    }
  }

  // Gives the speed-up over so many seconds.
  double Run(double seconds) {
    const std::int64_t start = now;
    double work = 0;
    while (static_cast<double>(now - start) < seconds * 1e9) {
      RunOnce();
      work += static_cast<double>(length * as_written);
    }
    return work / static_cast<double>(now - start);
  }

  std::int64_t length;
  std::int64_t as_written;
  std::int64_t as_task;
  End hindrance = End::kPaused;
  // Whether its ops use the other core.
  bool splits = false;
  bool has_ops = false;
  int shared_stretches = 0;
  std::int64_t inner_trials = 0;
  std::int64_t overhead = 0;
  std::int64_t now = 1;
  std::int64_t wait = 0;
  Pacer pacer{};
  Allowance allowance{0};
};

TEST(Pacer, KeepsALoopThatGains) {
  for (const auto& [length, each] : {std::pair{1'000'000, 200},
                                     {500, 2'000},
                                     {40, 50'000},
                                     {200, 5'000'000}}) {
    PacedLoop loop = {length, each, each * 11 / 10};
    EXPECT_GT(loop.Run(2), 1.6) << length << " of " << each;
    EXPECT_EQ(loop.pacer.verdict(), Pacer::Verdict::kGains);
  }
}

TEST(Pacer, LosesLittleWhereTasksAreSlowOrHindered) {
  using End = PacedLoop::End;
  for (const End end : {End::kPaused, End::kObstacle, End::kDependent}) {
    for (const auto& [length, each] :
         {std::pair{100'000, 300}, {50, 4'000}, {3, 200'000}}) {
      PacedLoop loop = {length, each, each * 5, end};
      EXPECT_GT(loop.Run(2), 0.97) << length << " of " << each;
      EXPECT_NE(loop.pacer.verdict(), Pacer::Verdict::kGains);
    }
  }
}

TEST(Pacer, SparesAShortRunTheTrialsThatItCannotAfford) {
  PacedLoop filling = {4, 3'000'000, 15'000'000};
  EXPECT_GT(filling.Run(0.01), 0.99);
  PacedLoop layers = {12, 60'000, 600'000};
  layers.splits = true;
  EXPECT_GT(layers.Run(0.2), 0.99);
  EXPECT_EQ(layers.pacer.verdict(), Pacer::Verdict::kUntried);
}

TEST(Pacer, StopsAtARehearsalThatIsFarSlowerThanTheOps) {
  for (const auto& [as_task, is_tried] :
       {std::pair{200'000, true}, {1'200'000, false}}) {
    PacedLoop layers = {12, 60'000, as_task};
    layers.has_ops = true;
    layers.Run(1);
    EXPECT_EQ(layers.pacer.verdict(), Pacer::Verdict::kNoGain);
    EXPECT_EQ(layers.shared_stretches > 0, is_tried) << as_task;
  }
}

// Tasks are as slow as the trials of inner loops make the samples seem.
TEST(Pacer, LeavesOtherTrialsOutOfASample) {
  PacedLoop loop = {16, 50'000, 300'000};
  loop.inner_trials = 600'000;
  loop.Run(2);
  EXPECT_EQ(loop.pacer.verdict(), Pacer::Verdict::kNoGain);
}

TEST(Pacer, NeverTriesLightIterations) {
  PacedLoop loop = {100'000, 10, 10};
  EXPECT_GT(loop.Run(0.2), 0.98);
  EXPECT_EQ(loop.pacer.verdict(), Pacer::Verdict::kTooLight);
  EXPECT_EQ(loop.pacer.gain(), 0);
}

TEST(Pacer, LetsOnlyALightLoopGoUnseen) {
  for (const auto& [each, may] : {std::pair{10, true}, {50'000, false}}) {
    PacedLoop loop = {1'000, each, each * 5};
    EXPECT_FALSE(loop.pacer.MayGoUnseen(loop.now));
    loop.Run(2);
    EXPECT_EQ(loop.pacer.MayGoUnseen(loop.now), may) << each;
    EXPECT_FALSE(loop.pacer.MayGoUnseen(loop.now + 10'000'000'000));
  }
}

TEST(Pacer, FollowsAChangeInTheLoop) {
  PacedLoop loop = {1'000, 3'000, 3'000, PacedLoop::End::kDependent};
  EXPECT_LT(loop.Run(1), 1.0);
  loop.hindrance = PacedLoop::End::kPaused;
  loop.Run(5);
  EXPECT_GT(loop.Run(1), 1.7);
  loop.as_task = 12'000;
  loop.Run(3);
  EXPECT_GT(loop.Run(5), 0.97);
}

}  // namespace
}  // namespace sluice::placement
