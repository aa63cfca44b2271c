// Plans for the shortest time from the first op's start to the last one's end.
#ifndef SLUICE_PLACEMENT_PLAN_LATENCY_H_
#define SLUICE_PLACEMENT_PLAN_LATENCY_H_

#include "placement/plan/bounds.h"
#include "placement/plan/budget.h"
#include "placement/plan/list_schedulers.h"
#include "placement/plan/problem.h"
#include "placement/plan/schedule.h"

namespace sluice::placement {

struct LatencyPlan {
  // If it has an excess, no schedule that fits was found.
  Schedule schedule;
  CriticalPath critical_path;
  // No schedule is shorter. Equal to the makespan if that is proved optimal.
  double lower_bound = 0;
};

// The scheduler's own result if that fits in memory. Otherwise it runs again,
// and counts memory.
LatencyPlan PlanLatency(const Problem& problem, ListScheduler scheduler);

// Starts from the best of the list schedulers, whatever the budget.
LatencyPlan SearchLatency(const Problem& problem, Budget budget);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_LATENCY_H_
