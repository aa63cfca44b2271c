// Plans for the most samples a second, when many are in flight and each device
// works on its own ops of each. `Loads` says what a device spends.
#ifndef SLUICE_PLACEMENT_PLAN_THROUGHPUT_H_
#define SLUICE_PLACEMENT_PLAN_THROUGHPUT_H_

#include <optional>
#include <vector>

#include "placement/plan/budget.h"
#include "placement/plan/problem.h"

namespace sluice::placement {

struct ThroughputPlan {
  // By op.
  std::vector<int> device;
  // By device.
  std::vector<double> load;
  std::vector<double> bytes;
  // The largest load.
  double time_per_sample = 0;
  double lower_bound = 0;
  // If it is not 0, no plan that fits was found.
  double excess = 0;
};

// Gives each device one contiguous stage, or nothing if it finds no such plan.
std::optional<ThroughputPlan> PlanStages(const Problem& problem, Budget budget);

// Starts from contiguous stages, and then lets a device take any ops.
ThroughputPlan SearchThroughput(const Problem& problem, Budget budget);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_THROUGHPUT_H_
