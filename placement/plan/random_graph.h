// Seeded graphs for the tests and the benchmarks, with the parameters that the
// HEFT paper varies.
#ifndef SLUICE_PLACEMENT_PLAN_RANDOM_GRAPH_H_
#define SLUICE_PLACEMENT_PLAN_RANDOM_GRAPH_H_

#include <cstdint>

#include "placement/plan/op_graph.h"

namespace sluice::placement {

struct GraphRecipe {
  int ops = 100;
  int devices = 4;
  // Layers read only the layer before. Otherwise an op reads any earlier ones.
  bool is_layered = false;
  // The mean width of a layer, over the square root of `ops`.
  double width = 1;
  // The mean transfer's time over the mean op's.
  double communication = 1;
  // An op's costs spread over this share of its mean, from 0 to 2.
  double heterogeneity = 1;
  std::uint64_t seed = 0;
};

// Each op writes one tensor, and reads up to four.
OpGraph RandomGraph(const GraphRecipe& recipe);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_RANDOM_GRAPH_H_
