// Orders nodes that a file lists in any order.
#ifndef SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_
#define SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_

#include <functional>
#include <string>
#include <vector>

namespace sluice::placement {

struct TopologicalOrder {
  // Each node after its inputs, and otherwise by number.
  std::vector<int> nodes;
  // If there is no such order: nodes that each feed the next, and the last the
  // first.
  std::vector<int> cycle;
};

TopologicalOrder SortTopologically(const std::vector<std::vector<int>>& inputs);

// Such as "a -> b -> a".
std::string CycleText(const std::vector<int>& cycle,
                      const std::function<std::string(int)>& name);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_
