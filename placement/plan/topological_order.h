// Orders nodes that a file lists in any order.
#ifndef SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_
#define SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sluice::placement {

// Each node after its inputs, and otherwise by number. If there is no such
// order, the error names a cycle, such as "a -> b -> a".
absl::StatusOr<std::vector<int>> SortTopologically(
    const std::vector<std::vector<int>>& inputs,
    const std::function<std::string(int)>& name);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_TOPOLOGICAL_ORDER_H_
