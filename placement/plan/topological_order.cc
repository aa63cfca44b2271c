#include "placement/plan/topological_order.h"

#include <algorithm>
#include <queue>

namespace sluice::placement {

absl::StatusOr<std::vector<int>> SortTopologically(
    const std::vector<std::vector<int>>& inputs,
    const std::function<std::string(int)>& name) {
  const int count = static_cast<int>(inputs.size());
  std::vector<std::vector<int>> outputs(count);
  std::vector<std::size_t> waits_for(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int node = 0; node < count; ++node) {
    for (const int input : inputs[node]) outputs[input].push_back(node);
    waits_for[node] = inputs[node].size();
    if (inputs[node].empty()) ready.push(node);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int next : outputs[order.back()]) {
      if (--waits_for[next] == 0) ready.push(next);
    }
  }
  if (order.size() == inputs.size()) return order;

  // Every node that is left waits for another, so a walk back comes round.
  const auto is_left = [&](int node) { return waits_for[node] > 0; };
  std::vector<bool> is_seen(count);
  std::vector<int> walk;
  int node = 0;
  while (!is_left(node)) ++node;
  for (; !is_seen[node]; node = *std::ranges::find_if(inputs[node], is_left)) {
    is_seen[node] = true;
    walk.push_back(node);
  }
  std::vector<int> cycle(std::ranges::find(walk, node), walk.end());
  std::reverse(cycle.begin() + 1, cycle.end());
  constexpr std::size_t kMostNamed = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(cycle.size(), kMostNamed); ++i)
    text += name(cycle[i]) + " -> ";
  return absl::FailedPreconditionError(
      text + (cycle.size() > kMostNamed ? "... -> " : "") + name(cycle[0]));
}

}  // namespace sluice::placement
