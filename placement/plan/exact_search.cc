// Some shortest schedule starts every op as early as its device's order allows.
// This search lists those schedules, each once, by placing ops in order of
// their starts.

#include <algorithm>
#include <tuple>
#include <vector>

#include "placement/plan/searches.h"

namespace sluice::placement {
namespace {

class ExactSearch {
 public:
  ExactSearch(const Problem& problem, const WorkBound& work, Budget& budget,
              Incumbent& incumbent)
      : problem_(problem),
        work_(work),
        budget_(budget),
        incumbent_(incumbent),
        devices_(problem.devices.size()),
        tails_(OptimisticTails(problem, FastestLink(problem))),
        equals_(FirstEquals(problem)),
        device_(problem.op_count(), -1),
        group_device_(problem.op_count(), -1),
        end_(problem.op_count()),
        idle_(devices_),
        placed_(devices_),
        earliest_(problem.costs.size()),
        choices_(problem.op_count()) {}

  // Tries every way to go on from an op that started at `now`. Returns false if
  // the budget runs out.
  bool Extend(double now) {
    if (!budget_.Spend(problem_.PassSteps() * static_cast<double>(devices_) +
                       20))
      return false;
    if (order_.size() == device_.size()) {
      incumbent_.Offer(Replay(problem_, order_, device_), Memory::kIgnored);
      return budget_.Spend(100 * problem_.PassSteps());
    }
    std::vector<Choice>& choices = choices_[order_.size()];
    choices.clear();
    const double bound = Survey(now, choices);
    if (bound >= incumbent_.limit()) return true;
    std::ranges::sort(choices);
    for (const auto& [least, start, op, device] : choices) {
      if (std::max(least, bound) >= incumbent_.limit()) break;
      const double idle = idle_[device];
      const int chosen = group_device_[problem_.group[op]];
      device_[op] = group_device_[problem_.group[op]] = device;
      idle_[device] = end_[op] = start + problem_.Cost(op, device);
      ++placed_[device];
      order_.push_back(op);
      if (!Extend(start)) return false;
      order_.pop_back();
      --placed_[device];
      idle_[device] = idle;
      device_[op] = -1;
      group_device_[problem_.group[op]] = chosen;
    }
    return true;
  }

 private:
  // The least makespan that it leads to, the start, the op and the device.
  using Choice = std::tuple<double, double, int, int>;

  // Of like devices that are still empty, only the first needs trying.
  bool IsSpare(int device) const {
    for (int other = 0; other < device && placed_[device] == 0; ++other) {
      if (equals_[other] == equals_[device] && placed_[other] == 0) return true;
    }
    return false;
  }

  // Ops that start together are taken in one order only: those that take no
  // time first, and the others by number.
  bool IsInTurn(int op, double start, double now) const {
    if (start != now || order_.empty()) return start >= now;
    return end_[order_.back()] == now || op > order_.back();
  }

  // No earlier than this can the op start there, and whether that is exact.
  std::pair<double, bool> Start(int op, int device) const {
    double start = idle_[device];
    bool is_ready = true;
    for (const auto& [from, volume] : problem_.before[op]) {
      double arrival = kInfinity;
      if (device_[from] >= 0) {
        arrival = end_[from] + problem_.Delay(volume, device_[from], device);
      } else {
        is_ready = false;
        for (int d = 0; d < problem_.device_count(); ++d) {
          arrival = std::min(arrival, earliest_[from * devices_ + d] +
                                          problem_.Delay(volume, d, device));
        }
      }
      start = std::max(start, arrival);
    }
    return {start, is_ready};
  }

  // Lists what can come next, and returns a bound on the makespan.
  double Survey(double now, std::vector<Choice>& choices) {
    double bound = std::ranges::max(idle_);
    double work = 0;
    for (std::size_t d = 0; d < devices_; ++d)
      work += work_.prices[d] * std::max(now, idle_[d]);
    for (int op = 0; op < problem_.op_count() && bound < incumbent_.limit();
         ++op) {
      if (device_[op] >= 0) continue;
      const int chosen = group_device_[problem_.group[op]];
      double shortest = kInfinity;
      double cheapest = kInfinity;
      for (int d = 0; d < problem_.device_count(); ++d) {
        double& end = earliest_[op * devices_ + d] = kInfinity;
        const double cost = problem_.Cost(op, d);
        if (cost == kInfinity || (chosen >= 0 && chosen != d)) continue;
        const auto [start, is_ready] = Start(op, d);
        const double least =
            std::max(start, now) + cost + tails_[op * devices_ + d];
        if (least >= incumbent_.limit()) continue;
        end = std::max(start, now) + cost;
        shortest = std::min(shortest, least);
        cheapest = std::min(cheapest, work_.prices[d] * cost);
        if (is_ready && IsInTurn(op, start, now) && !IsSpare(d))
          choices.emplace_back(least, start, op, d);
      }
      bound = std::max(bound, shortest);
      work += cheapest;
    }
    return std::max(bound, work);
  }

  const Problem& problem_;
  const WorkBound& work_;
  Budget& budget_;
  Incumbent& incumbent_;
  const std::size_t devices_;
  const std::vector<double> tails_;
  const std::vector<int> equals_;

  std::vector<int> order_;
  // By op; -1 until it is placed.
  std::vector<int> device_;
  std::vector<int> group_device_;
  std::vector<double> end_;
  // By device.
  std::vector<double> idle_;
  std::vector<int> placed_;
  // By op, then device: the earliest end of an op that is not placed.
  std::vector<double> earliest_;
  // By depth.
  std::vector<std::vector<Choice>> choices_;
};

}  // namespace

bool SearchExhaustively(const Problem& problem, const WorkBound& work,
                        Budget budget, Incumbent& incumbent) {
  return ExactSearch(problem, work, budget, incumbent).Extend(0);
}

}  // namespace sluice::placement
