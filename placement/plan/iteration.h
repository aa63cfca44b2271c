// Plans one iteration of a running program, quickly enough to do so while it
// runs. Needs only the standard library, and throws std::bad_alloc.
#ifndef SLUICE_PLACEMENT_PLAN_ITERATION_H_
#define SLUICE_PLACEMENT_PLAN_ITERATION_H_

#include <span>

#include "placement/plan/problem.h"

namespace sluice::placement {

// Ops are numbered in program order.
struct Iteration {
  // For each device, its link to the host's memory: `Link()` for the CPU. Data
  // between two devices crosses the links of both.
  std::span<const Link> devices;
  // Seconds by op, then device; kInfinity where the op cannot run. Each op can
  // run somewhere. Add here the time to fetch an input that no op of the
  // iteration writes and that does not stay on the device, and to bring back a
  // result that the host reads.
  std::span<const double> costs;
  // Each from an earlier op to a later one, in any order. Pairs may repeat, and
  // then the largest volume counts.
  std::span<const Dependency> dependencies;
};

// Sets a device for each op, and returns the predicted seconds. That is never
// more than HEFT's plan takes, or than one device that can run every op does.
double PlanIteration(const Iteration& iteration, std::span<int> device_of_op);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_ITERATION_H_
