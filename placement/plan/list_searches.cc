// The searches that build each schedule from a list of the ops.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "placement/plan/searches.h"

namespace sluice::placement {
namespace {

// How much, beside an op's end, speaks against a device.
struct Rule {
  // The weight of the time that must follow the op there.
  double lookahead = 0;
  // The weight of the device's time that the op uses up.
  double thrift = 0;
  // What leaving its device of the last pass costs, in mean costs of the op.
  double loyalty = 0;
};

// The problem in one direction of time.
class Direction {
 public:
  explicit Direction(const Problem& problem)
      : problem_(problem),
        tails_(OptimisticTails(problem, MeanLink(problem))) {}

  // `last` runs in the other direction.
  Schedule Pass(const Schedule& last, const Rule& rule, const WorkBound& work,
                double noise, Random& random) const {
    const int count = problem_.op_count();
    const std::size_t devices = problem_.devices.size();
    std::vector<double> priority(count);
    for (int op = 0; op < count; ++op)
      priority[op] = last.end[count - 1 - op] + noise * random.Fraction();
    Builder builder(problem_, Memory::kIgnored);
    for (const int op : PriorityOrder(problem_, priority)) {
      const double loyalty = rule.loyalty * MeanCost(problem_, op);
      builder.PlaceBest(op, [&](int device) {
        return rule.lookahead * tails_[op * devices + device] +
               rule.thrift * work.prices[device] * devices *
                   problem_.Cost(op, device) +
               (device == last.device[count - 1 - op] ? 0 : loyalty);
      });
    }
    return std::move(builder).Finish();
  }

 private:
  const Problem& problem_;
  const std::vector<double> tails_;
};

Rule RandomRule(Random& random) {
  const auto sometimes = [&](double most) {
    const double fraction = random.Fraction();
    return random.Below(4) == 0 ? 0 : most * fraction * fraction;
  };
  return {sometimes(1.5), sometimes(6), sometimes(2)};
}

// What one schedule from a list costs.
double ListSteps(const Problem& problem) {
  return (problem.PassSteps() + 8.0 * problem.op_count()) *
             problem.device_count() +
         40.0 * problem.op_count() + 200;
}

// What counting memory adds to that.
double LedgerSteps(const Problem& problem) {
  return 120.0 * static_cast<double>(problem.reads.item_count() +
                                     problem.writes.item_count());
}

// By op: its share of the bytes that stay on its device throughout.
std::vector<double> KeptBytes(const Problem& problem) {
  std::vector<int> readers(problem.values.size());
  for (int op = 0; op < problem.op_count(); ++op) {
    for (const int value : problem.reads[op]) ++readers[value];
  }
  std::vector<double> kept = problem.held;
  for (int op = 0; op < problem.op_count(); ++op) {
    for (const int value : problem.reads[op]) {
      if (problem.values[value].writer < 0)
        kept[op] += problem.TensorOf(value).bytes / readers[value];
    }
  }
  return kept;
}

// Sends the groups of a run of ops to another device, or trades two devices'
// ops within the run.
void Reassign(const Problem& problem, const std::vector<int>& order,
              Random& random, std::vector<int>& device) {
  const int count = problem.op_count();
  const int first = random.Below(count);
  const int length = random.Below(2) == 0
                         ? 1
                         : static_cast<int>(std::pow(count, random.Fraction()));
  const int from = device[order[first]];
  const int to = random.Below(problem.device_count());
  const bool trades = random.Below(3) == 0;
  std::vector<int> moved(count, -1);
  for (int i = first; i < std::min(count, first + length + trades); ++i) {
    const int op = order[i];
    if (device[op] == from) moved[problem.group[op]] = to;
    if (device[op] == to && trades) moved[problem.group[op]] = from;
  }
  for (int op = 0; op < count; ++op) {
    if (moved[problem.group[op]] >= 0) device[op] = moved[problem.group[op]];
  }
}

// Moves one op to another place in the list that its dependencies allow.
void Reorder(const Problem& problem, Random& random, std::vector<int>& order) {
  const int count = problem.op_count();
  std::vector<int> place(count);
  for (int i = 0; i < count; ++i) place[order[i]] = i;
  const int op = random.Below(count);
  int first = 0;
  int last = count - 1;
  for (const auto& edge : problem.before[op])
    first = std::max(first, place[edge.op] + 1);
  for (const auto& edge : problem.after[op])
    last = std::min(last, place[edge.op] - 1);
  order.erase(order.begin() + place[op]);
  order.insert(order.begin() + first + random.Below(last - first + 1), op);
}

}  // namespace

void SearchBothWays(const Problem& problem, const WorkBound& work,
                    Budget budget, Incumbent& incumbent) {
  const double steps = 2 * ListSteps(problem);
  if (budget.left() <= steps) return;
  const Problem reversed = Reversed(problem);
  const Direction forwards(problem);
  const Direction backwards(reversed);
  Random random;
  Schedule current = incumbent.best();
  Rule favourite = {0.5, 1, 0};
  for (int round = 0; !incumbent.MeetsBound() && budget.Spend(steps); ++round) {
    const Rule rule = round % 2 == 0 ? favourite : RandomRule(random);
    const double noise = round == 0
                             ? 0
                             : random.Fraction() * 2 * current.makespan *
                                   problem.device_count() / problem.op_count();
    const Schedule back = backwards.Pass(current, rule, work, noise, random);
    Schedule next = forwards.Pass(back, rule, work, 0, random);
    if (back.makespan < next.makespan) {
      std::vector<int> order = StartOrder(back);
      std::ranges::reverse(order);
      for (int& op : order) op = problem.op_count() - 1 - op;
      next = Replay(problem, order,
                    std::vector(back.device.rbegin(), back.device.rend()));
    }
    if (next.makespan < incumbent.limit() &&
        incumbent.Offer(next, Memory::kIgnored))
      favourite = rule;
    const double slack = 0.02 * (1 - budget.progress()) * random.Fraction();
    if (next.makespan <= current.makespan * (1 + slack))
      current = std::move(next);
  }
}

void SearchMemoryPrices(const Problem& problem, Budget budget,
                        Incumbent& incumbent) {
  const double steps = 2 * ListSteps(problem) + LedgerSteps(problem);
  const std::vector<double> kept = KeptBytes(problem);
  const double total = std::accumulate(kept.begin(), kept.end(), 0.0);
  if (budget.left() <= steps) return;
  const std::size_t devices = problem.devices.size();
  const std::vector<double> tails = OptimisticTails(problem, MeanLink(problem));
  std::vector<int> in_program(problem.op_count());
  std::iota(in_program.begin(), in_program.end(), 0);
  const std::vector<int> by_rank =
      PriorityOrder(problem, UpwardRanks(problem, MeanLink(problem)));
  Random random;
  std::vector<double> prices(devices);
  while (!incumbent.MeetsBound() && budget.Spend(steps)) {
    const double price = incumbent.best().makespan / (total + 1) * 30 *
                         std::pow(1e-3, random.Fraction());
    for (std::size_t d = 0; d < devices; ++d)
      prices[d] = problem.devices[d].memory < kInfinity
                      ? price * (0.5 + random.Fraction())
                      : 0;
    const double lookahead = random.Fraction();
    Builder builder(problem, Memory::kCounted);
    // A program's own order often keeps less alive.
    for (const int op : random.Below(3) == 0 ? in_program : by_rank) {
      builder.PlaceBest(op, [&](int device) {
        return prices[device] * kept[op] +
               lookahead * tails[op * devices + device];
      });
    }
    incumbent.Offer(std::move(builder).Finish(), Memory::kCounted);
  }
}

void SearchRebuilding(const Problem& problem, Memory memory, Budget budget,
                      Incumbent& incumbent) {
  const double steps = 4 * problem.PassSteps() + 20.0 * problem.op_count() +
                       200 +
                       (memory == Memory::kCounted ? LedgerSteps(problem) : 0);
  Random random;
  Schedule current = incumbent.best();
  std::vector<int> current_order = StartOrder(current);
  while (!incumbent.MeetsBound() && budget.Spend(steps)) {
    std::vector<int> order = current_order;
    std::vector<int> device = current.device;
    do {
      if (random.Below(3) == 0) {
        Reorder(problem, random, order);
      } else {
        Reassign(problem, order, random, device);
      }
    } while (random.Below(3) == 0);
    Builder builder(problem, memory);
    for (const int op : order) builder.PlacePreferably(op, device[op]);
    Schedule next = std::move(builder).Finish();
    if (next.IsBetterThan(incumbent.best())) incumbent.Offer(next, memory);
    const double slack =
        1 - (1 - budget.progress()) * std::log(1 - random.Fraction()) *
                (current.excess > 0 ? 0.5 : 0.3 / problem.op_count());
    if (current.excess > 0
            ? next.excess <= current.excess * slack
            : next.excess == 0 && next.makespan <= current.makespan * slack) {
      current = std::move(next);
      current_order = std::move(order);
    }
  }
}

}  // namespace sluice::placement
