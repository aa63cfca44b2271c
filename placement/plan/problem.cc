#include "placement/plan/problem.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sluice::placement {
namespace {

// Sorts items into `count` lists. `visit` passes each list and item to its
// argument, and is called twice.
template <typename T, typename Visit>
Lists<T> Distribute(int count, Visit visit) {
  std::vector<std::size_t> next(count + 1);
  visit([&](int list, const T&) { ++next[list + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<T> items(next.back());
  visit([&](int list, const T& item) { items[next[list]++] = item; });
  Lists<T> lists;
  std::size_t begin = 0;
  for (int list = 0; list < count; ++list) {
    lists.Append(std::span(items).subspan(begin, next[list] - begin));
    begin = next[list];
  }
  return lists;
}

bool AreEqual(const Problem& problem, int a, int b) {
  const int count = problem.device_count();
  const auto link = [&](int from, int to) {
    return problem.links[from * count + to];
  };
  if (problem.devices[a].memory != problem.devices[b].memory ||
      problem.devices[a].port != problem.devices[b].port ||
      link(a, b) != link(b, a)) {
    return false;
  }
  for (int c = 0; c < count; ++c) {
    if (c != a && c != b &&
        (link(a, c) != link(b, c) || link(c, a) != link(c, b))) {
      return false;
    }
  }
  for (int op = 0; op < problem.op_count(); ++op) {
    if (problem.Cost(op, a) != problem.Cost(op, b)) return false;
  }
  return true;
}

}  // namespace

Lists<int> Invert(const Lists<int>& lists, int count) {
  return Distribute<int>(count, [&](auto add) {
    for (int list = 0; list < lists.size(); ++list) {
      for (const int item : lists[list]) add(item, list);
    }
  });
}

bool Problem::LimitsMemory() const {
  return std::ranges::any_of(
      devices, [](const Device& device) { return device.memory < kInfinity; });
}

bool Problem::HasGroups() const {
  for (int op = 0; op < op_count(); ++op) {
    if (group[op] != op) return true;
  }
  return false;
}

void Connect(int op_count, std::span<const Dependency> dependencies,
             Problem& problem) {
  using Edge = Problem::Edge;
  const auto all = Distribute<Edge>(op_count, [&](auto add) {
    for (const auto& [from, to, volume] : dependencies) add(to, {from, volume});
  });
  problem.before = {};
  std::vector<Edge> edges;
  for (int op = 0; op < op_count; ++op) {
    edges.assign(all[op].begin(), all[op].end());
    std::ranges::sort(edges, {}, [](const Edge& edge) {
      return std::pair(edge.op, -edge.volume);
    });
    edges.erase(std::ranges::unique(edges, {}, &Edge::op).begin(), edges.end());
    problem.before.Append(edges);
  }
  problem.after = Distribute<Edge>(op_count, [&](auto add) {
    for (int op = 0; op < op_count; ++op) {
      for (const Edge& edge : problem.before[op])
        add(edge.op, {op, edge.volume});
    }
  });
  problem.group.resize(op_count);
  std::iota(problem.group.begin(), problem.group.end(), 0);
}

Problem Reversed(const Problem& problem) {
  const int last = problem.op_count() - 1;
  const int devices = problem.device_count();
  Problem reversed;
  reversed.devices.resize(devices);
  for (int from = 0; from < devices; ++from) {
    for (int to = 0; to < devices; ++to)
      reversed.links.push_back(problem.links[to * devices + from]);
  }
  std::vector<Dependency> dependencies;
  for (int op = last; op >= 0; --op) {
    const auto costs = problem.CostsOf(op);
    reversed.costs.insert(reversed.costs.end(), costs.begin(), costs.end());
    for (const auto& [next, volume] : problem.after[op])
      dependencies.push_back({last - next, last - op, volume});
  }
  Connect(last + 1, dependencies, reversed);
  std::vector<int> first(last + 1, -1);
  for (int op = 0; op <= last; ++op) {
    int& leader = first[problem.group[last - op]];
    if (leader < 0) leader = op;
    reversed.group[op] = leader;
  }
  return reversed;
}

std::vector<int> FirstEquals(const Problem& problem) {
  std::vector<int> equals(problem.device_count());
  for (int device = 0; device < problem.device_count(); ++device) {
    int& equal = equals[device];
    while (equal < device &&
           (equals[equal] != equal || !AreEqual(problem, equal, device))) {
      ++equal;
    }
  }
  return equals;
}

}  // namespace sluice::placement
