#include "placement/plan/repetition.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace sluice::placement {

std::optional<Repetition> FindRepetition(const OpGraph& graph) {
  constexpr std::size_t kMaxOps = 16384;
  std::map<std::tuple<std::string, std::string, int>, int> ids;
  std::vector<int> sites;
  for (const OpGraph::Op& op : graph.ops) {
    if (!op.site || sites.size() == kMaxOps) break;
    sites.push_back(
        ids.try_emplace({op.site->file, op.site->function, op.site->line},
                        static_cast<int>(ids.size()))
            .first->second);
  }
  const int count = static_cast<int>(sites.size());
  std::optional<Repetition> best;
  int most = 0;
  for (int length = 1; 2 * length <= count && most < count; ++length) {
    for (int op = length, run = 0; op < count; ++op) {
      run = sites[op] == sites[op - length] ? run + 1 : 0;
      if (run < length || run + length <= most) continue;
      most = run + length;
      best = {op + 1 - most, length, most / length};
    }
  }
  return best;
}

void KeepTypicalIteration(const Repetition& repetition, OpGraph& graph) {
  std::vector<std::pair<double, int>> times;
  for (int i = 0; i < repetition.count; ++i) {
    auto& [seconds, first] =
        times.emplace_back(0, repetition.first + i * repetition.length);
    for (int op = first; op < first + repetition.length; ++op)
      seconds += graph.ops[op].elapsed_seconds;
  }
  std::ranges::sort(times);
  const int first = times[(times.size() - 1) / 2].second;
  graph.ops.erase(graph.ops.begin() + first + repetition.length,
                  graph.ops.end());
  graph.ops.erase(graph.ops.begin(), graph.ops.begin() + first);
}

}  // namespace sluice::placement
