#include "placement/plan/list_schedulers.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "placement/plan/bounds.h"

namespace sluice::placement {
namespace {

double NoPenalty(int /*device*/) { return 0; }

// For ETF: the ops that wait for no other, as each device sees them.
class Offers {
 public:
  // The start, the negated level, the cost and the op. The least goes first.
  using Offer = std::tuple<double, double, double, int>;

  void Add(const Offer& offer) { arriving_.push(offer); }

  // The best of those that are `valid`, if the device is idle from `idle` on.
  template <typename Valid>
  std::optional<Offer> Best(double idle, Valid valid) {
    for (; !arriving_.empty(); arriving_.pop()) {
      const auto [ready, level, cost, op] = arriving_.top();
      if (!valid(op)) continue;
      if (ready > idle) break;
      here_.emplace(0, level, cost, op);
    }
    while (!here_.empty() && !valid(std::get<3>(here_.top()))) here_.pop();
    if (here_.empty())
      return arriving_.empty() ? std::nullopt : std::optional(arriving_.top());
    Offer offer = here_.top();
    std::get<0>(offer) = idle;
    return offer;
  }

 private:
  using Heap = std::priority_queue<Offer, std::vector<Offer>, std::greater<>>;
  Heap arriving_;
  Heap here_;
};

}  // namespace

Schedule Heft(const Problem& problem, Memory memory) {
  Builder builder(problem, memory);
  for (const int op :
       PriorityOrder(problem, UpwardRanks(problem, MeanLink(problem))))
    builder.PlaceBest(op, NoPenalty);
  return std::move(builder).Finish();
}

Schedule Cpop(const Problem& problem, Memory memory) {
  const Link link = MeanLink(problem);
  const std::vector<double> upward = UpwardRanks(problem, link);
  std::vector<double> downward(problem.op_count());
  std::vector<double> priority(problem.op_count());
  for (int op = 0; op < problem.op_count(); ++op) {
    const double end = downward[op] + MeanCost(problem, op);
    for (const auto& [next, volume] : problem.after[op])
      downward[next] = std::max(downward[next], end + link.Time(volume));
    priority[op] = upward[op] + downward[op];
  }

  std::vector<bool> is_critical(problem.op_count());
  // For each device: how many of the path's ops it cannot run, and the others'
  // cost.
  std::vector<std::pair<int, double>> totals(problem.device_count());
  int op = static_cast<int>(std::ranges::max_element(upward) - upward.begin());
  while (op < problem.op_count()) {
    is_critical[op] = true;
    for (int device = 0; device < problem.device_count(); ++device) {
      if (problem.Cost(op, device) == kInfinity) {
        ++totals[device].first;
      } else {
        totals[device].second += problem.Cost(op, device);
      }
    }
    if (problem.after[op].empty()) break;
    op =
        std::ranges::max(problem.after[op], {}, [&](const Problem::Edge& edge) {
          return link.Time(edge.volume) + upward[edge.op];
        }).op;
  }
  const int path_device =
      static_cast<int>(std::ranges::min_element(totals) - totals.begin());

  Builder builder(problem, memory);
  for (const int next : PriorityOrder(problem, priority)) {
    if (is_critical[next]) {
      builder.PlacePreferably(next, path_device);
    } else {
      builder.PlaceBest(next, NoPenalty);
    }
  }
  return std::move(builder).Finish();
}

Schedule Peft(const Problem& problem, Memory memory) {
  const std::size_t devices = problem.devices.size();
  const std::vector<double> tails = OptimisticTails(problem, MeanLink(problem));
  std::vector<double> rank(problem.op_count());
  for (std::size_t i = 0; i < tails.size(); ++i) rank[i / devices] += tails[i];
  Builder builder(problem, memory);
  for (const int op : PriorityOrder(problem, rank))
    builder.PlaceBest(op,
                      [&](int device) { return tails[op * devices + device]; });
  return std::move(builder).Finish();
}

Schedule Etf(const Problem& problem, Memory memory) {
  const std::vector<double> level = UpwardRanks(problem, Link());
  Builder builder(problem, memory);
  std::vector<Offers> offers(problem.device_count());
  const auto release = [&](int op) {
    for (int d = 0; d < problem.device_count(); ++d) {
      if (builder.Allows(op, d))
        offers[d].Add(
            {builder.Ready(op, d), -level[op], problem.Cost(op, d), op});
    }
  };
  // -1 once placed.
  std::vector<int> waits_for(problem.op_count());
  for (int op = 0; op < problem.op_count(); ++op) {
    waits_for[op] = static_cast<int>(problem.before[op].size());
    if (waits_for[op] == 0) release(op);
  }
  for (int placed = 0; placed < problem.op_count(); ++placed) {
    std::optional<Offers::Offer> best;
    int device = 0;
    for (int d = 0; d < problem.device_count(); ++d) {
      const auto offer = offers[d].Best(builder.BusyUntil(d), [&](int op) {
        return waits_for[op] == 0 && builder.Allows(op, d);
      });
      if (!offer || (best && *best <= *offer)) continue;
      best = offer;
      device = d;
    }
    const int op = std::get<3>(*best);
    const Builder::Slot slot = builder.Probe(op, device, std::get<0>(*best));
    if (slot.shortage == 0) {
      builder.Place(op, slot);
    } else {
      builder.PlaceBest(op, NoPenalty);
    }
    waits_for[op] = -1;
    for (const Problem::Edge& edge : problem.after[op]) {
      if (--waits_for[edge.op] == 0) release(edge.op);
    }
  }
  return std::move(builder).Finish();
}

Schedule InOrderOn(const Problem& problem, int device, Memory memory) {
  Builder builder(problem, memory);
  for (int op = 0; op < problem.op_count(); ++op)
    builder.PlacePreferably(op, device);
  return std::move(builder).Finish();
}

}  // namespace sluice::placement
