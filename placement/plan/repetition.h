// Finds the iterations of a program's main loop in the ops that it ran.
#ifndef SLUICE_PLACEMENT_PLAN_REPETITION_H_
#define SLUICE_PLACEMENT_PLAN_REPETITION_H_

#include <optional>

#include "placement/plan/op_graph.h"

namespace sluice::placement {

// From op `first` on, the same `length` sites come `count` times in a row.
struct Repetition {
  int first = 0;
  int length = 0;
  int count = 0;
};

// The repetition that covers most of the first 16,384 ops, and of those the one
// with the shortest iteration.
std::optional<Repetition> FindRepetition(const OpGraph& graph);

// Keeps only the iteration whose recorded time is the median.
void KeepTypicalIteration(const Repetition& repetition, OpGraph& graph);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_REPETITION_H_
