#include "placement/plan/bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sluice::placement {

Link MeanLink(const Problem& problem) {
  const int pairs =
      std::max(1, problem.device_count() * (problem.device_count() - 1));
  Link sum;
  for (const Link& link : problem.links) {
    sum.latency += link.latency;
    sum.seconds_per_byte += link.seconds_per_byte;
  }
  return {sum.latency / pairs, sum.seconds_per_byte / pairs};
}

Link FastestLink(const Problem& problem) {
  Link fastest = MeanLink(problem);
  for (std::size_t i = 0; i < problem.links.size(); ++i) {
    if (i % (problem.devices.size() + 1) == 0) continue;
    fastest.latency = std::min(fastest.latency, problem.links[i].latency);
    fastest.seconds_per_byte =
        std::min(fastest.seconds_per_byte, problem.links[i].seconds_per_byte);
  }
  return fastest;
}

double MeanCost(const Problem& problem, int op) {
  double sum = 0;
  int count = 0;
  for (const double cost : problem.CostsOf(op)) {
    if (cost == kInfinity) continue;
    sum += cost;
    ++count;
  }
  return sum / count;
}

std::vector<double> UpwardRanks(const Problem& problem, const Link& link) {
  std::vector<double> rank(problem.op_count());
  for (int op = problem.op_count() - 1; op >= 0; --op) {
    for (const auto& [next, volume] : problem.after[op])
      rank[op] = std::max(rank[op], link.Time(volume) + rank[next]);
    rank[op] += MeanCost(problem, op);
  }
  return rank;
}

std::vector<double> OptimisticTails(const Problem& problem, const Link& link) {
  const std::size_t devices = problem.devices.size();
  std::vector<double> tails(problem.costs.size());
  std::vector<double> from_start(devices);
  for (int op = problem.op_count() - 1; op >= 0; --op) {
    for (std::size_t d = 0; d < devices; ++d)
      from_start[d] = problem.costs[op * devices + d] + tails[op * devices + d];
    const double least = std::ranges::min(from_start);
    for (const auto& [from, volume] : problem.before[op]) {
      const double elsewhere = least + link.Time(volume);
      for (std::size_t d = 0; d < devices; ++d) {
        double& tail = tails[from * devices + d];
        tail = std::max(tail, std::min(from_start[d], elsewhere));
      }
    }
  }
  return tails;
}

CriticalPath FindCriticalPath(const Problem& problem) {
  const Link link = FastestLink(problem);
  const std::vector<double> tails = OptimisticTails(problem, link);
  // The least time from when its input is ready on `source`, and where.
  const auto best = [&](int op, int source, double volume) {
    std::pair<double, int> least = {kInfinity, 0};
    for (int d = 0; d < problem.device_count(); ++d) {
      least = std::min(
          least, {problem.Cost(op, d) + tails[op * problem.devices.size() + d] +
                      (d == source ? 0 : link.Time(volume)),
                  d});
    }
    return least;
  };
  std::vector<Problem::Edge> all(problem.op_count());
  for (int op = 0; op < problem.op_count(); ++op) all[op].op = op;

  CriticalPath path;
  int source = -1;
  for (std::span<const Problem::Edge> edges = all; !edges.empty();
       edges = problem.after[path.ops.back()]) {
    const Problem::Edge longest =
        std::ranges::max(edges, {}, [&](const Problem::Edge& edge) {
          return best(edge.op, source, edge.volume).first;
        });
    const auto [seconds, device] = best(longest.op, source, longest.volume);
    if (path.ops.empty()) path.seconds = seconds;
    path.ops.push_back(longest.op);
    source = device;
  }
  return path;
}

// At any prices, the busiest device's time is no less than the ops cost at
// their cheapest. The prices of devices in demand rise, which raises that sum.
WorkBound FindWorkBound(const Problem& problem) {
  const int devices = problem.device_count();
  const std::vector<int> equals = FirstEquals(problem);
  std::vector<int> copies(devices);
  for (const int equal : equals) ++copies[equal];
  std::vector<double> prices(devices, 1.0 / devices);
  WorkBound bound = {0, prices};
  const double affordable = 2e7 / static_cast<double>(problem.costs.size() + 1);
  const int rounds = static_cast<int>(std::clamp(affordable, 8.0, 200.0));
  for (int round = 0; round < rounds; ++round) {
    std::vector<double> demand(devices);
    double total = 0;
    for (int op = 0; op < problem.op_count(); ++op) {
      std::pair<double, int> cheapest = {kInfinity, 0};
      for (int d = 0; d < devices; ++d)
        cheapest = std::min(cheapest, {prices[d] * problem.Cost(op, d), d});
      total += cheapest.first;
      demand[cheapest.second] += problem.Cost(op, cheapest.second);
    }
    if (total > bound.seconds) bound = {total, prices};
    if (total == 0) break;
    const double step = std::pow(0.002, static_cast<double>(round) / rounds);
    for (int d = 0; d < devices; ++d) {
      const double load = demand[equals[d]] / copies[equals[d]];
      prices[d] *= std::exp(step * std::min(load / total - 1, 1.0));
      prices[d] = std::max(prices[d], 1e-100);
    }
    const double sum = std::accumulate(prices.begin(), prices.end(), 0.0);
    for (double& price : prices) price /= sum;
  }
  // A group is not shared out.
  std::vector<double> grouped(problem.costs.size());
  for (std::size_t i = 0; i < grouped.size(); ++i)
    grouped[problem.group[i / devices] * problem.devices.size() +
            i % devices] += problem.costs[i];
  for (auto row = grouped.begin(); row != grouped.end(); row += devices)
    bound.seconds =
        std::max(bound.seconds, *std::min_element(row, row + devices));
  return bound;
}

}  // namespace sluice::placement
