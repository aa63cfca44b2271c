#include <algorithm>
#include <ranges>
#include <utility>

#include "placement/plan/stages.h"

namespace sluice::placement {
namespace {

using Pairs = std::vector<std::pair<int, int>>;

// For each second of a pair, its firsts.
Lists<int> Firsts(Pairs pairs, int count) {
  std::erase_if(pairs,
                [](const auto& pair) { return pair.first == pair.second; });
  std::ranges::sort(pairs, {}, [](const auto& pair) {
    return std::pair(pair.second, pair.first);
  });
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  Lists<int> lists;
  std::vector<int> firsts;
  auto pair = pairs.begin();
  for (int second = 0; second < count; ++second) {
    firsts.clear();
    for (; pair != pairs.end() && pair->second == second; ++pair)
      firsts.push_back(pair->first);
    lists.Append(firsts);
  }
  return lists;
}

// Appends what is reached from `root` and not yet seen, in depth-first
// postorder.
void Postorder(const Lists<int>& edges, int root, Random* random,
               std::vector<bool>& is_seen, std::vector<int>& order) {
  // A complemented node has had its edges followed.
  std::vector<int> stack = {root};
  while (!stack.empty()) {
    const int node = stack.back();
    stack.pop_back();
    if (node < 0) order.push_back(~node);
    if (node < 0 || is_seen[node]) continue;
    is_seen[node] = true;
    stack.push_back(~node);
    const std::size_t first = stack.size();
    stack.insert(stack.end(), edges[node].rbegin(), edges[node].rend());
    for (std::size_t i = first + 1; random != nullptr && i < stack.size(); ++i)
      std::swap(stack[i], stack[first + random->Below(i - first + 1)]);
  }
}

// The backward pass goes through the stages in reverse, though some files draw
// its edges in the forward pass's direction.
Pairs UnitPairs(const Units& units) {
  const Problem& problem = units.problem;
  Pairs forward;
  Pairs backward;
  for (int op = 0; op < problem.op_count(); ++op) {
    for (const Problem::Edge& edge : problem.before[op]) {
      if (problem.is_backward[edge.op] != problem.is_backward[op]) continue;
      (problem.is_backward[op] ? backward : forward)
          .emplace_back(units.unit_of_op[edge.op], units.unit_of_op[op]);
    }
  }
  std::ranges::sort(forward);
  int alike = 0;
  for (const auto& [from, to] : backward) {
    alike += std::ranges::binary_search(forward, std::pair(from, to)) ? 1 : 0;
    alike -= std::ranges::binary_search(forward, std::pair(to, from)) ? 1 : 0;
  }
  for (const auto& [from, to] : backward)
    forward.push_back(alike > 0 ? std::pair(from, to) : std::pair(to, from));
  return forward;
}

}  // namespace

Precedence::Precedence(const Units& units) {
  const int count = units.count();
  Pairs pairs = UnitPairs(units);
  earlier_ = Firsts(pairs, count);
  later_ = Invert(earlier_, count);

  // Kosaraju's algorithm, which finds the last block first.
  std::vector<bool> is_seen(count);
  std::vector<int> finished;
  for (int unit = 0; unit < count; ++unit)
    Postorder(earlier_, unit, nullptr, is_seen, finished);
  is_seen.assign(count, false);
  std::vector<std::vector<int>> blocks;
  for (const int unit : std::views::reverse(finished)) {
    if (!is_seen[unit])
      Postorder(later_, unit, nullptr, is_seen, blocks.emplace_back());
  }
  std::vector<int> block_of(count);
  for (const auto& block : std::views::reverse(blocks)) {
    for (const int unit : block) block_of[unit] = blocks_.size();
    blocks_.Append(block);
  }
  for (auto& [from, to] : pairs) {
    from = block_of[from];
    to = block_of[to];
  }
  earlier_blocks_ = Firsts(std::move(pairs), blocks_.size());
  later_blocks_ = Invert(earlier_blocks_, blocks_.size());
}

// A depth-first order keeps each branch together. From the sinks it puts a
// source just before its first use; from the sources, a sink just after its
// input.
Lists<int> Precedence::Linearise(int variant) const {
  if (variant == 0) return blocks_;
  const bool from_sinks = variant % 2 == 1;
  const int count = blocks_.size();
  Random random(variant);
  std::vector<bool> is_seen(count);
  std::vector<int> order;
  for (int i = 0; i < count; ++i) {
    const int block = from_sinks ? i : count - 1 - i;
    if (!(from_sinks ? later_blocks_ : earlier_blocks_)[block].empty())
      continue;
    Postorder(from_sinks ? earlier_blocks_ : later_blocks_, block,
              variant > 2 ? &random : nullptr, is_seen, order);
  }
  if (!from_sinks) std::ranges::reverse(order);
  Lists<int> blocks;
  for (const int block : order) blocks.Append(blocks_[block]);
  return blocks;
}

}  // namespace sluice::placement
