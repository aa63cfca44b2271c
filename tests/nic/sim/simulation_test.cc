#include "nic/sim/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "nic/sim/theory.h"

namespace sluice::nic::sim {
namespace {

Setup SetupOf(Policy policy, const char* workload, Nanos delay = 0) {
  return {.policy = policy,
          .workload = ParseWorkload(workload).value(),
          .delay = delay,
          .requests = 100'000};
}

TEST(Simulation, MeansAgreeWithQueueingTheory) {
  for (const auto& [policy, servers] : {std::pair(Policy::kCentral, 16),
                                        {Policy::kJbsrq, 16},
                                        {Policy::kRss, 1}}) {
    sim::Setup setup = SetupOf(policy, "exp:10us");
    setup.requests = 500'000;
    EXPECT_NEAR(
        Simulate(setup).latencies[0].Mean() / 10'000 / MeanOfMmc(servers, 0.8),
        1, 0.03);
  }
}

TEST(Simulation, AnUnloadedRequestCrossesTheLinkOnce) {
  for (const Policy policy :
       {Policy::kCentral, Policy::kRss, Policy::kSteal, Policy::kShinjuku,
        Policy::kJbsq, Policy::kJbsrq}) {
    sim::Setup setup = SetupOf(policy, "fixed:10us", 3000);
    setup.load = 0.001;
    setup.requests = 2000;
    const double expected = policy == Policy::kShinjuku ? 13'200 : 13'000;
    EXPECT_NEAR(Simulate(setup).latencies[0].Percentile(50), expected, 50);
  }
}

TEST(Simulation, ThePoliciesRankAsThePapersFind) {
  const auto tail = [](Policy policy) {
    return Simulate(SetupOf(policy, "bimodal", 1000))
        .latencies[0]
        .Percentile(99);
  };
  EXPECT_LT(5 * tail(Policy::kJbsrq), tail(Policy::kCentral));
  EXPECT_LT(tail(Policy::kCentral), tail(Policy::kSteal));
  EXPECT_LT(tail(Policy::kSteal), tail(Policy::kRss));
  EXPECT_LT(tail(Policy::kShinjuku), tail(Policy::kRss));
}

TEST(Simulation, TheAdaptiveBoundKeepsCoresBusyAcrossASlowLink) {
  sim::Setup setup = SetupOf(Policy::kJbsq, "fixed:1us", 2000);
  const Outcome adaptive = Simulate(setup);
  setup.bound = 2;
  const Outcome fixed = Simulate(setup);
  EXPECT_EQ(adaptive.bound, 5);
  EXPECT_LT(100 * adaptive.latencies[0].Mean(), fixed.latencies[0].Mean());
}

TEST(Simulation, TheAllocatorFollowsABurstUpAndDown) {
  sim::Setup setup = SetupOf(Policy::kJbsrq, "exp:10us", 1000);
  setup.load = 0.2;
  Burst burst = {.load = 0.8, .length = 5'000'000};
  const BurstOutcome moving = SimulateBurst(setup, burst);
  burst.reallocates = false;
  const BurstOutcome fixed = SimulateBurst(setup, burst);
  EXPECT_GT(moving.reaction, 0);
  EXPECT_LT(moving.reaction, 1'000'000);
  EXPECT_GE(moving.windows[30].cores, 13);
  EXPECT_LE(moving.windows.back().cores, 8);
  EXPECT_LT(10 * moving.latency.Percentile(99), fixed.latency.Percentile(99));
  EXPECT_GT(moving.batch_cores, 5);
  EXPECT_EQ(fixed.reaction, -1);
}

TEST(Histogram, PercentilesAreNearTheSortedSamples) {
  Arrivals arrivals(ParseWorkload("exp:1ms").value(), 1);
  Histogram histogram;
  std::vector<Nanos> samples(10'000);
  for (Nanos& sample : samples) histogram.Add(sample = arrivals.Next().work);
  std::ranges::sort(samples);
  for (const int rank : {1, 100, 5000, 9900, 10'000}) {
    EXPECT_NEAR(histogram.Percentile(rank / 100.0 - 1e-9), samples[rank - 1],
                0.004 * samples[rank - 1]);
  }
  histogram.Add(INT64_MAX);
  EXPECT_NEAR(histogram.Percentile(100) / 0x1p63, 1, 0.004);
}

TEST(Workload, ArrivalsHaveTheRateAndTheShares) {
  const Workload workload = ParseWorkload("mix:10@3us,90@1us").value();
  EXPECT_DOUBLE_EQ(workload.MeanWork(), 1200);
  Arrivals arrivals(workload, 1);
  arrivals.SetRate(1e6);
  int longer = 0;
  for (int i = 0; i < 100'000; ++i) longer += arrivals.Next().kind;
  EXPECT_NEAR(longer, 10'000, 400);
  EXPECT_NEAR(arrivals.Next().time, 1e8, 2e6);
}

TEST(Workload, BadTextIsRefused) {
  for (const char* text :
       {"", "exp", "exp:10", "exp:-1us", "exp:inf", "fixed:2s", "exp:1us:2",
        "mix:50@1us", "mix:nan@1us", "mix:150@1us,-50@2us", "chain:0:1us",
        "wavefront:33:1us", "tree:x:1us"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseWorkload(text).status())) << text;
  }
}

}  // namespace
}  // namespace sluice::nic::sim
