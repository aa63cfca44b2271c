// Improves a pipeline by simulated annealing.
#ifndef SLUICE_PLACEMENT_PLAN_ANNEALER_H_
#define SLUICE_PLACEMENT_PLAN_ANNEALER_H_

#include <span>
#include <vector>

#include "placement/plan/bounds.h"
#include "placement/plan/budget.h"
#include "placement/plan/loads.h"
#include "placement/plan/stages.h"

namespace sluice::placement {

// Returns a device for each unit, no worse than `start`. If `stage_order` is
// not empty, `start` is contiguous in that order of devices, and so is the
// result.
std::vector<int> Anneal(const Units& units, const Precedence& precedence,
                        const WorkBound& work, std::span<const int> start,
                        std::span<const int> stage_order, Budget budget);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_ANNEALER_H_
