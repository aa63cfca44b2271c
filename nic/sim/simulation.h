// A seeded event simulation of one server, for core counts that the machine
// lacks. JBSQ and JBSRQ run the real scheduler; the other policies are models.
// A request's latency runs from its arrival at the card to its end on a core.
#ifndef SLUICE_NIC_SIM_SIMULATION_H_
#define SLUICE_NIC_SIM_SIMULATION_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "nic/core/types.h"
#include "nic/load/histogram.h"
#include "nic/load/workload.h"

namespace sluice::nic::sim {

enum class Policy { kCentral, kRss, kSteal, kShinjuku, kJbsq, kJbsrq };

inline constexpr auto kPolicyNames = std::to_array<std::string_view>(
    {"central", "rss", "steal", "shinjuku", "jbsq", "jbsrq"});

struct Setup {
  Policy policy = Policy::kJbsrq;
  int workers = 16;
  double load = 0.8;    // Offered work over the workers' time.
  Workload workload{};  // No graph, and some work.
  Nanos delay = 0;      // One way, between the card and a core.
  std::int64_t requests = 500'000;
  std::uint64_t seed = 1;
  int bound = 0;         // 0 is adaptive.
  Nanos quantum = 5000;  // 0 is no yield and no preemption.
  // These four are assumptions, not measurements.
  Nanos yield_cost = 100;
  Nanos steal_cost = 200;
  Nanos dispatch_cost = 200;
  Nanos preempt_cost = 500;
};

struct Outcome {
  // For each class. The first twentieth of the arrivals only warms up.
  std::vector<Histogram> latencies;
  std::uint64_t dropped = 0;
  double throughput = 0;  // Requests a second.
  int bound = 0;          // At the end, if the policy has one.
};

Outcome Simulate(const Setup& setup);

// The workload shares the cores with a batch service of a lower priority that
// always has work. Its load jumps to `load` for the middle third of the time.
struct Burst {
  double load = 0;
  Nanos length = 0;
  Nanos epoch = 20'000;
  // Otherwise the workload keeps one core more than its usual load fills.
  bool reallocates = true;
};

struct BurstOutcome {
  struct Window {
    Nanos start = 0;
    int cores = 0;  // The workload's, at the window's end.
    Histogram latency{};
  };

  std::vector<Window> windows;
  Histogram latency{};  // Of the requests that arrived in the burst.
  std::uint64_t dropped = 0;
  // From the burst's start until the workload had enough cores, or -1.
  Nanos reaction = -1;
  double batch_cores = 0;  // Kept busy by the batch service, on average.
};

// Requires at least two workers. Ignores the policy and the count of requests.
BurstOutcome SimulateBurst(const Setup& setup, const Burst& burst);

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_SIMULATION_H_
