// The searches behind the default latency planner. Each offers what it finds to
// an Incumbent, and stops when its budget is spent or the bound is met.
#ifndef SLUICE_PLACEMENT_PLAN_SEARCHES_H_
#define SLUICE_PLACEMENT_PLAN_SEARCHES_H_

#include <utility>

#include "placement/plan/bounds.h"
#include "placement/plan/budget.h"
#include "placement/plan/builder.h"
#include "placement/plan/problem.h"
#include "placement/plan/schedule.h"

namespace sluice::placement {

// Times within this share of each other count as equal.
inline constexpr double kTolerance = 1e-9;

// The best schedule so far.
class Incumbent {
 public:
  // `first` has its transfers and its excess.
  Incumbent(const Problem& problem, Schedule first, double lower_bound)
      : problem_(problem), best_(std::move(first)), lower_bound_(lower_bound) {}

  // If `memory` is counted, the schedule has its transfers and its excess.
  // Returns whether it was kept.
  bool Offer(Schedule schedule, Memory memory);

  const Schedule& best() const { return best_; }
  // A schedule is of use only if it is shorter than this.
  double limit() const {
    return best_.excess > 0 ? kInfinity : best_.makespan * (1 - kTolerance);
  }
  bool MeetsBound() const { return limit() <= lower_bound_; }
  // Whether memory has ruled out a schedule that is shorter than the best.
  bool IsHeldBack() const {
    return best_.excess > 0 || shortest_refused_ < limit();
  }

 private:
  const Problem& problem_;
  Schedule best_;
  const double lower_bound_;
  double shortest_refused_ = kInfinity;
};

// Schedules the graph forwards and backwards in turn, each time in the order
// that the last pass ended with, under varied rules for choosing a device.
void SearchBothWays(const Problem& problem, const WorkBound& work,
                    Budget budget, Incumbent& incumbent);

// Tabu search: moves an op of the schedule's critical path to the device and
// the place where the longest path through it is shortest.
void SearchCriticalMoves(const Problem& problem, const WorkBound& work,
                         Budget budget, Incumbent& incumbent);

// List scheduling that charges for the memory that an op keeps, at varied
// prices, so that scarce room goes to the ops that gain most from it.
void SearchMemoryPrices(const Problem& problem, Budget budget,
                        Incumbent& incumbent);

// Moves groups and runs of ops at random, and builds the schedule anew. Slow,
// but it alone moves groups and works within memory.
void SearchRebuilding(const Problem& problem, Memory memory, Budget budget,
                      Incumbent& incumbent);

// Branch and bound. Returns whether it ended within the budget, so that no
// schedule is shorter than the best, unless that is held back.
bool SearchExhaustively(const Problem& problem, const WorkBound& work,
                        Budget budget, Incumbent& incumbent);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_SEARCHES_H_
