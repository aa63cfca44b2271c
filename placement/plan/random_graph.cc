#include "placement/plan/random_graph.h"

#include <cmath>
#include <string>

#include "placement/plan/budget.h"

namespace sluice::placement {

OpGraph RandomGraph(const GraphRecipe& recipe) {
  constexpr double kMeanSeconds = 1e-3;
  constexpr double kBandwidth = 1e9;
  Random random(recipe.seed);
  OpGraph graph;
  graph.machine.link.seconds_per_byte = 1 / kBandwidth;
  for (int device = 0; device < recipe.devices; ++device)
    graph.machine.devices.push_back({"d" + std::to_string(device), "cpu"});
  // The last layer's first op, and this layer's first and next one's.
  int earlier = 0;
  int first = 0;
  int next = 0;
  for (int id = 0; id < recipe.ops; ++id) {
    if (id == next) {
      earlier = first;
      first = id;
      next += 1 + static_cast<int>(2 * recipe.width * std::sqrt(recipe.ops) *
                                   random.Fraction());
    }
    OpGraph::Op& op = graph.ops.emplace_back();
    op.name = "op" + std::to_string(id);
    const double mean = kMeanSeconds * (0.1 + 1.8 * random.Fraction());
    for (const Machine::Device& device : graph.machine.devices)
      op.costs.emplace_back(
          device.name,
          mean * (1 + recipe.heterogeneity * (random.Fraction() - 0.5)));
    const int begin = recipe.is_layered ? earlier : 0;
    const int end = recipe.is_layered ? first : id;
    for (int reads = 1 + random.Below(4); reads > 0 && begin < end; --reads)
      op.reads.push_back(begin + random.Below(end - begin));
    op.writes = {id};
    graph.tensors.push_back(
        {"t" + std::to_string(id),
         std::round(2 * recipe.communication * kMeanSeconds * kBandwidth *
                    random.Fraction())});
  }
  return graph;
}

}  // namespace sluice::placement
