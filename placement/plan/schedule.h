// Where and when each op runs, and what that moves and holds.
#ifndef SLUICE_PLACEMENT_PLAN_SCHEDULE_H_
#define SLUICE_PLACEMENT_PLAN_SCHEDULE_H_

#include <span>
#include <utility>
#include <vector>

#include "placement/plan/problem.h"

namespace sluice::placement {

struct Transfer {
  int value = 0;
  int from = 0;
  int to = 0;
  double start = 0;
  double end = 0;
};

struct Schedule {
  // One that fits is better than any that does not.
  bool IsBetterThan(const Schedule& other) const {
    return std::pair(excess, makespan) <
           std::pair(other.excess, other.makespan);
  }

  // By op.
  std::vector<int> device;
  std::vector<double> start;
  std::vector<double> end;
  double makespan = 0;
  std::vector<Transfer> transfers;
  // By how many bytes the devices' peaks pass their memory, in all.
  double excess = 0;
};

// The ops by their start, each after those that it depends on.
std::vector<int> StartOrder(const Schedule& schedule);

// Runs the ops in `order` on their devices, each as early as it can. Ignores
// memory.
Schedule Replay(const Problem& problem, std::span<const int> order,
                std::span<const int> device);

// Sends each value as soon as it is written, and sets `excess`.
void SendEagerly(const Problem& problem, Schedule& schedule);

// From `time` until the next level, a device holds `bytes`.
struct MemoryLevel {
  double time = 0;
  double bytes = 0;
};

// Each device's levels, the first at time 0. A value takes room from when its
// op or its transfer starts until its last reader there, or its last transfer
// from there, ends.
std::vector<std::vector<MemoryLevel>> MemoryUse(const Problem& problem,
                                                const Schedule& schedule);

MemoryLevel Peak(std::span<const MemoryLevel> levels);

// What `excess` should be, given the transfers.
double Excess(const Problem& problem, const Schedule& schedule);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_SCHEDULE_H_
