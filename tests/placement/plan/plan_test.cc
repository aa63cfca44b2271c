#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "placement/plan/gaps.h"
#include "placement/plan/iteration.h"
#include "placement/plan/latency.h"
#include "placement/plan/random_graph.h"
#include "placement/plan/searches.h"
#include "placement/plan/throughput.h"
#include "tests/placement/plan/plan_checker.h"

namespace sluice::placement {
namespace {

using testing::HasSubstr;

constexpr std::array<ListScheduler, 4> kSchedulers = {Heft, Cpop, Peft, Etf};

// Both papers' examples have the same ten tasks and fifteen edges.
OpGraph PaperGraph(const std::array<double, 30>& costs,
                   const std::array<double, 15>& bytes) {
  constexpr std::array kFrom = {1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 9};
  constexpr std::array kTo = {2, 3, 4, 5, 6, 8, 9, 7, 8, 9, 9, 8, 10, 10, 10};
  OpGraph graph;
  graph.machine = {{{"p1", "cpu"}, {"p2", "cpu"}, {"p3", "cpu"}}, {0, 1}};
  for (int op = 0; op < 10; ++op) {
    graph.ops.push_back({.name = "t" + std::to_string(op + 1),
                         .costs = {{"p1", costs[3 * op]},
                                   {"p2", costs[3 * op + 1]},
                                   {"p3", costs[3 * op + 2]}}});
  }
  for (int edge = 0; edge < 15; ++edge) {
    graph.tensors.push_back({"e" + std::to_string(edge), bytes[edge]});
    graph.ops[kFrom[edge] - 1].writes.push_back(edge);
    graph.ops[kTo[edge] - 1].reads.push_back(edge);
  }
  return graph;
}

// Topcuoglu, Hariri and Wu, IEEE TPDS 2002.
OpGraph HeftExample() {
  return PaperGraph(
      {14, 16, 9, 13, 19, 18, 11, 13, 19, 13, 8,  17, 12, 13, 10,
       13, 16, 9, 7,  15, 11, 5,  11, 14, 18, 12, 20, 21, 7,  16},
      {18, 12, 9, 11, 14, 19, 16, 23, 27, 23, 13, 15, 17, 11, 13});
}

// Arabnejad and Barbosa, IEEE TPDS 2014.
OpGraph PeftExample() {
  return PaperGraph({22, 21, 36, 22, 18, 18, 32, 27, 43, 7,  10, 4, 29, 27, 35,
                     26, 17, 24, 14, 25, 30, 29, 23, 36, 15, 21, 8, 13, 16, 33},
                    {17, 31, 29, 13, 7, 3, 30, 16, 11, 7, 57, 5, 9, 42, 7});
}

// Has all that the format allows: tensors that are rewritten, updated in place
// or never written, ops that cost nothing, kinds, groups, ties and unlike
// links.
OpGraph AwkwardGraph(int seed, int ops, int most_devices, bool limits_memory) {
  Random random(seed);
  const double unit = seed % 2 == 0 ? 1 : 0.1;
  OpGraph graph;
  graph.machine.link = {unit * random.Below(3), unit * 0.25 * random.Below(4)};
  const int tensors = 2 + random.Below(2 * ops);
  for (int i = 0; i < tensors; ++i)
    graph.tensors.push_back({"t" + std::to_string(i), 1.0 * random.Below(10)});
  for (int i = 0, count = 1 + random.Below(most_devices); i < count; ++i) {
    Machine::Device device = {"d" + std::to_string(i), i == 0 ? "cpu" : "gpu"};
    if (limits_memory && (i > 0 || seed % 3 == 0))
      device.memory = 25 + random.Below(3 * tensors);
    if (random.Below(4) == 0)
      device.link = {unit * random.Below(3), unit * random.Below(2)};
    graph.machine.devices.push_back(device);
  }
  for (int i = 0; i < ops; ++i) {
    OpGraph::Op op = {.name = "op" + std::to_string(i),
                      .costs = {{"cpu", unit * random.Below(20)}}};
    if (random.Below(5) > 0)
      op.costs.emplace_back("gpu", unit * random.Below(8));
    if (seed % 5 < 2 && random.Below(2) == 0)
      op.costs.emplace_back("d2", unit * random.Below(8));
    for (int n = random.Below(4); n > 0; --n) {
      const OpGraph::Op* source =
          i > 0 && random.Below(4) > 0 ? &graph.ops[random.Below(i)] : nullptr;
      op.reads.push_back(source != nullptr && !source->writes.empty()
                             ? source->writes[0]
                             : random.Below(tensors));
    }
    for (int n = random.Below(3); n > 0; --n)
      op.writes.push_back(random.Below(tensors));
    if (seed % 4 == 0 && random.Below(3) == 0)
      op.colocation = std::to_string(random.Below(3));
    if (random.Below(8) == 0) op.held = 2;
    graph.ops.push_back(op);
  }
  return graph;
}

// `count` ops in a row, each with weights of its own and an output.
OpGraph Chain(int count, double weights, double output, double gpu_memory) {
  OpGraph graph;
  graph.machine = {{{"cpu0", "cpu"}, {"gpu0", "gpu", gpu_memory}}, {1, 0}};
  for (int i = 0; i < count; ++i) {
    graph.tensors.push_back({"w" + std::to_string(i), weights});
    graph.tensors.push_back({"h" + std::to_string(i), output});
    graph.ops.push_back({.name = "op" + std::to_string(i),
                         .costs = {{"cpu", 10}, {"gpu", 1}},
                         .reads = {2 * i, std::max(0, 2 * i - 1)},
                         .writes = {2 * i + 1}});
  }
  return graph;
}

double Makespan(const OpGraph& graph, ListScheduler scheduler) {
  const Problem problem = ToProblem(graph).value();
  const LatencyPlan plan = scheduler != nullptr
                               ? PlanLatency(problem, scheduler)
                               : SearchLatency(problem, Budget(2e7));
  EXPECT_EQ(CheckSchedule(graph, problem, plan.schedule), "");
  return plan.schedule.makespan;
}

TEST(Latency, GivesThePublishedMakespans) {
  EXPECT_EQ(Makespan(HeftExample(), Heft), 80);
  EXPECT_EQ(Makespan(HeftExample(), Cpop), 86);
  EXPECT_EQ(Makespan(PeftExample(), Heft), 133);
  EXPECT_EQ(Makespan(PeftExample(), Peft), 122);
}

TEST(Latency, ProvesTheExamplesOptima) {
  for (const auto& [graph, optimum] :
       {std::pair(HeftExample(), 73), std::pair(PeftExample(), 113)}) {
    EXPECT_EQ(Makespan(graph, nullptr), optimum);
    EXPECT_EQ(SearchLatency(ToProblem(graph).value(), Budget(2e7)).lower_bound,
              optimum);
  }
}

TEST(Latency, EtfTakesWhateverStartsFirst) {
  OpGraph graph = Chain(2, 0, 0, kInfinity);
  graph.ops[0].costs = {{"cpu", 1}};
  EXPECT_EQ(Makespan(graph, Etf), 11);
  EXPECT_EQ(Makespan(graph, Heft), 3);
}

TEST(Latency, FindsTheCriticalPath) {
  OpGraph graph = Chain(3, 0, 0, kInfinity);
  graph.ops[1].costs = {{"cpu", 10}};
  graph.ops.push_back({.name = "aside", .costs = {{"cpu", 5}}});
  const CriticalPath path = FindCriticalPath(ToProblem(graph).value());
  EXPECT_EQ(path.seconds, 14);
  EXPECT_THAT(path.ops, testing::ElementsAre(0, 1, 2));
}

TEST(Latency, WeightsStayAndActivationsDoNot) {
  EXPECT_EQ(Makespan(Chain(8, 0, 100, 200), nullptr), 8);
  // Three ops fit on the GPU, and one transfer joins them to the other five.
  EXPECT_EQ(Makespan(Chain(8, 100, 10, 330), nullptr), 3 + 1 + 50);
}

TEST(Latency, ReportsAGraphThatCannotFit) {
  OpGraph graph = Chain(8, 100, 10, 330);
  graph.machine.devices[0].memory = 330;
  EXPECT_GT(
      SearchLatency(ToProblem(graph).value(), Budget(1e6)).schedule.excess, 0);
}

TEST(Latency, EverySchedulePassesTheChecker) {
  int tight = 0;
  int fitted = 0;
  // Under 3315, counting memory makes a list scheduler's result shorter.
  for (int seed = 3100; seed < 3400; ++seed) {
    SCOPED_TRACE(seed);
    const OpGraph graph = AwkwardGraph(seed, 1 + seed % 41, 4, seed % 7 > 1);
    const auto problem = ToProblem(graph);
    if (!problem.ok()) continue;
    const LatencyPlan best = SearchLatency(*problem, Budget(2e5));
    std::vector<LatencyPlan> plans = {best};
    for (const ListScheduler scheduler : kSchedulers)
      plans.push_back(PlanLatency(*problem, scheduler));
    for (const auto& [schedule, path, bound] : plans) {
      const std::string fault = CheckSchedule(graph, *problem, schedule);
      if (schedule.excess > 0) {
        EXPECT_THAT(fault, HasSubstr("over its memory"));
        continue;
      }
      EXPECT_EQ(fault, "");
      EXPECT_EQ(best.schedule.excess, 0);
      EXPECT_LE(best.schedule.makespan, schedule.makespan + 1e-6);
      EXPECT_LE(bound, best.schedule.makespan + 1e-6);
    }
    Schedule careless = Heft(*problem, Memory::kIgnored);
    SendEagerly(*problem, careless);
    tight += careless.excess > 0 ? 1 : 0;
    fitted += careless.excess > 0 && best.schedule.excess == 0 ? 1 : 0;
  }
  EXPECT_GT(tight, 50);
  EXPECT_GT(fitted, tight / 2);
}

TEST(Latency, TheExhaustiveSearchAloneFindsTheOptimum) {
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const OpGraph graph = AwkwardGraph(seed, 3 + seed % 3, 3, false);
    const Problem problem = ToProblem(graph).value();
    const WorkBound work = FindWorkBound(problem);
    Incumbent incumbent(problem, InOrderOn(problem, 0, Memory::kIgnored), 0);
    ASSERT_TRUE(SearchExhaustively(problem, work, Budget(1e9), incumbent));
    const double optimum = ShortestMakespan(graph);
    EXPECT_NEAR(incumbent.best().makespan, optimum, 1e-6);
    EXPECT_LE(std::max(work.seconds, FindCriticalPath(problem).seconds),
              optimum + 1e-6);
  }
}

TEST(Latency, BeatsHeftAndRepeats) {
  double ratios = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const OpGraph graph =
        RandomGraph({.ops = 60, .is_layered = seed % 2 == 0, .seed = seed});
    const Problem problem = ToProblem(graph).value();
    const Schedule schedule = SearchLatency(problem, Budget(2e6)).schedule;
    EXPECT_EQ(CheckSchedule(graph, problem, schedule), "");
    EXPECT_EQ(SearchLatency(problem, Budget(2e6)).schedule.start,
              schedule.start);
    ratios += schedule.makespan / Makespan(graph, Heft);
  }
  EXPECT_LT(ratios / 6, 0.95);
}

TEST(Latency, StopsWhenItIsLate) {
  const Problem problem = ToProblem(RandomGraph({})).value();
  EXPECT_EQ(
      SearchLatency(problem, Budget(1e18, [] { return true; })).schedule.start,
      SearchLatency(problem, Budget(0)).schedule.start);
}

TEST(Checker, CatchesEachFault) {
  OpGraph graph = HeftExample();
  const Problem problem = ToProblem(graph).value();
  const Schedule good = PlanLatency(problem, Heft).schedule;
  const auto fault = [&](auto damage) {
    Schedule schedule = good;
    damage(schedule);
    return CheckSchedule(graph, problem, schedule);
  };
  EXPECT_THAT(fault([](Schedule& s) { --s.start[9], --s.end[9]; }),
              HasSubstr("too early"));
  EXPECT_THAT(fault([](Schedule& s) { ++s.start[9]; }), HasSubstr("length"));
  EXPECT_THAT(fault([](Schedule& s) { --s.start[4], --s.end[4]; }),
              HasSubstr("overlaps"));
  EXPECT_THAT(fault([](Schedule& s) { s.transfers.pop_back(); }),
              HasSubstr("lacks"));
  EXPECT_THAT(fault([](Schedule& s) { --s.transfers[0].end; }),
              HasSubstr("impossible"));
  EXPECT_THAT(fault([](Schedule& s) { --s.makespan; }), HasSubstr("makespan"));
  graph.machine.devices[2].memory = 63;
  EXPECT_THAT(CheckSchedule(graph, problem, good), HasSubstr("memory"));
  graph.ops[0].colocation = graph.ops[9].colocation = "x";
  EXPECT_THAT(CheckSchedule(graph, problem, good), HasSubstr("group"));
}

TEST(Gaps, AgreeWithAPlainList) {
  Random random;
  Gaps gaps;
  std::vector<std::pair<double, double>> busy;
  for (int i = 0; i < 2000; ++i) {
    const double ready = random.Below(4 * i + 1);
    const double length = random.Below(6);
    double start = ready;
    for (const auto& [from, to] : busy) {
      if (start + length > from && start < to) start = to;
    }
    ASSERT_EQ(gaps.Find(ready, length), start);
    gaps.Occupy(start, start + length);
    const std::pair taken(start, start + length);
    busy.insert(std::ranges::lower_bound(busy, taken), taken);
  }
}

TEST(Throughput, EveryPipelinePassesTheChecker) {
  int staged = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const OpGraph graph = AwkwardGraph(seed, 1 + seed % 41, 4, seed % 7 > 3);
    const auto problem = ToProblem(graph);
    if (!problem.ok()) continue;
    const ThroughputPlan plan = SearchThroughput(*problem, Budget(2e5));
    EXPECT_EQ(CheckPipeline(graph, plan),
              plan.excess > 0 ? "a device is over its memory" : "");
    const auto stages = PlanStages(*problem, Budget(1e5));
    if (!stages) continue;
    ++staged;
    EXPECT_EQ(plan.excess, 0);
    EXPECT_EQ(CheckPipeline(graph, *stages), "");
    EXPECT_TRUE(IsContiguous(graph, stages->device));
  }
  EXPECT_GT(staged, 150);
}

TEST(Throughput, IsOptimalOnSmallGraphs) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const OpGraph graph = AwkwardGraph(seed, 6, 3, seed % 2 == 0);
    const auto problem = ToProblem(graph);
    if (!problem.ok()) continue;
    const ThroughputPlan plan = SearchThroughput(*problem, Budget(1e6));
    const double optimum = LeastTimePerSample(graph);
    EXPECT_EQ(plan.excess > 0, optimum == kInfinity);
    if (plan.excess > 0) continue;
    EXPECT_NEAR(plan.time_per_sample, optimum, 1e-6);
    EXPECT_LE(plan.lower_bound, optimum + 1e-6);
  }
}

TEST(Throughput, ADeviceMayTakeBothEnds) {
  OpGraph graph = Chain(3, 0, 0, kInfinity);
  graph.machine = {{{"a", "gpu"}, {"b", "gpu"}}, {0, 0}};
  graph.ops[1].costs = {{"gpu", 2}};
  const Problem problem = ToProblem(graph).value();
  EXPECT_EQ(PlanStages(problem, Budget(1e5))->time_per_sample, 3);
  EXPECT_EQ(SearchThroughput(problem, Budget(1e5)).time_per_sample, 2);
}

TEST(Throughput, TheBackwardPassReturnsThroughTheStages) {
  OpGraph graph = Chain(8, 0, 0, kInfinity);
  graph.machine = {{{"a", "gpu"}, {"b", "gpu"}}, {0, 0}};
  for (int op = 0; op < 8; ++op) {
    graph.ops[op].is_backward = op >= 4;
    graph.ops[op].colocation = std::to_string(std::min(op, 7 - op));
  }
  EXPECT_THAT(PlanStages(ToProblem(graph).value(), Budget(1e5))->device,
              testing::ElementsAre(0, 0, 1, 1, 1, 1, 0, 0));
}

TEST(Iteration, MovesOpsOnlyWhereThatPaysForTheTransfers) {
  const std::array devices = {Link(), Link{1, 0.01}};
  // The middle two are quicker on device 1, and the others cannot run there.
  const std::array<double, 8> costs = {1,  kInfinity, 10, 1,
                                       10, 1,         1,  kInfinity};
  std::array<Dependency, 3> edges = {{{0, 1, 100}, {1, 2, 1e6}, {2, 3, 100}}};
  std::array<int, 4> placed = {};
  EXPECT_EQ(PlanIteration({devices, costs, edges}, placed),
            1 + 2 + 1 + 1 + 2 + 1);
  EXPECT_THAT(placed, testing::ElementsAre(0, 1, 1, 0));
  edges[2].volume = 1e4;
  EXPECT_EQ(PlanIteration({devices, costs, edges}, placed), 22);
  EXPECT_THAT(placed, testing::Each(0));
  EXPECT_EQ(PlanIteration({devices, {}, {}}, {}), 0);
}

}  // namespace
}  // namespace sluice::placement
