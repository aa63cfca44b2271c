// Path lengths that rank ops, and times that no plan can beat.
#ifndef SLUICE_PLACEMENT_PLAN_BOUNDS_H_
#define SLUICE_PLACEMENT_PLAN_BOUNDS_H_

#include <vector>

#include "placement/plan/problem.h"

namespace sluice::placement {

// Over all pairs of different devices.
Link MeanLink(const Problem& problem);
Link FastestLink(const Problem& problem);

// Over the devices that can run the op.
double MeanCost(const Problem& problem, int op);

// The longest path from each op's start to the end, at mean costs.
std::vector<double> UpwardRanks(const Problem& problem, const Link& link);

// By op, then device: the time that must pass after the op has ended there, if
// no device is ever busy and all are joined by `link`.
std::vector<double> OptimisticTails(const Problem& problem, const Link& link);

// The chain of ops that takes longest even on the devices that suit it best.
struct CriticalPath {
  double seconds = 0;
  std::vector<int> ops;
};
CriticalPath FindCriticalPath(const Problem& problem);

// Some device is busy for at least this long, however the ops are shared out.
struct WorkBound {
  double seconds = 0;
  // What a second of each device is worth. They sum to 1.
  std::vector<double> prices;
};
WorkBound FindWorkBound(const Problem& problem);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_BOUNDS_H_
