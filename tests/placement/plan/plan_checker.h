// Checks plans against the graph as its file states it. It shares no code with
// the planners, and is written to be plainly right rather than quick.
#ifndef SLUICE_TESTS_PLACEMENT_PLAN_PLAN_CHECKER_H_
#define SLUICE_TESTS_PLACEMENT_PLAN_PLAN_CHECKER_H_

#include <string>
#include <vector>

#include "placement/plan/op_graph.h"
#include "placement/plan/schedule.h"
#include "placement/plan/throughput.h"

namespace sluice::placement {

// Each returns what is wrong, or nothing. Of the problem, only the tensor and
// the writer that a transfer's value stands for are used.
std::string CheckSchedule(const OpGraph& graph, const Problem& problem,
                          const Schedule& schedule);
std::string CheckPipeline(const OpGraph& graph, const ThroughputPlan& plan);

// Whether the devices have an order in which no dependency points back.
bool IsContiguous(const OpGraph& graph, const std::vector<int>& device);

// By trying every plan; kInfinity if there is none. The first ignores memory.
double ShortestMakespan(const OpGraph& graph);
double LeastTimePerSample(const OpGraph& graph);

}  // namespace sluice::placement

#endif  // SLUICE_TESTS_PLACEMENT_PLAN_PLAN_CHECKER_H_
