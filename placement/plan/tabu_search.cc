// After Mastrolilli and Gambardella's search for flexible job shops, 2000.

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "placement/plan/searches.h"

namespace sluice::placement {
namespace {

class TabuSearch {
 public:
  TabuSearch(const Problem& problem, const WorkBound& work)
      : problem_(problem),
        work_(work),
        is_grouped_(problem.op_count()),
        head_(problem.op_count()),
        tail_(problem.op_count()),
        cost_(problem.op_count()),
        place_(problem.op_count()),
        turn_(problem.op_count()),
        free_at_(problem.op_count()),
        queues_(problem.device_count()) {
    for (int op = 0; op < problem.op_count(); ++op) {
      if (problem.group[op] != op)
        is_grouped_[op] = is_grouped_[problem.group[op]] = true;
    }
  }

  void Run(Budget& budget, Incumbent& incumbent) {
    const int patience = 200 + 4 * problem_.op_count();
    int last_gain = -patience;
    for (round_ = 0; !incumbent.MeetsBound(); ++round_) {
      if (round_ - last_gain >= patience) {
        order_ = StartOrder(incumbent.best());
        device_ = incumbent.best().device;
        for (const int op : order_) cost_[op] = problem_.Cost(op, device_[op]);
        thrift_ = random_.Fraction() * random_.Fraction() * 2;
        last_gain = round_;
      }
      if (!budget.Spend(2.5 * problem_.PassSteps() + extra_steps_ + 50)) return;
      extra_steps_ = 0;
      Measure();
      if (makespan_ < incumbent.limit()) {
        if (problem_.LimitsMemory()) extra_steps_ += 60 * problem_.PassSteps();
        if (incumbent.Offer(Replay(problem_, order_, device_),
                            Memory::kIgnored))
          last_gain = round_;
      }
      Step();
    }
  }

 private:
  // How many ops of the critical path are tried in a round.
  static constexpr int kCandidates = 12;

  // `op` goes to `device`, just before what is at `place` in the order.
  struct Move {
    double score = kInfinity;
    int op = -1;
    int device = 0;
    int place = 0;
  };

  double End(int op) const { return head_[op] + cost_[op]; }

  double Arrival(int op, int device) const {
    double time = 0;
    for (const auto& [from, volume] : problem_.before[op])
      time = std::max(
          time, End(from) + problem_.Delay(volume, device_[from], device));
    return time;
  }

  double Remainder(int op, int device) const {
    double time = 0;
    for (const auto& [to, volume] : problem_.after[op])
      time = std::max(time,
                      tail_[to] + problem_.Delay(volume, device, device_[to]));
    return time;
  }

  // Finds the longest path to each op's start, and from there to the end.
  void Measure() {
    edge_.assign(queues_.size(), 0);
    for (const int op : order_) {
      head_[op] = std::max(edge_[device_[op]], Arrival(op, device_[op]));
      edge_[device_[op]] = End(op);
    }
    makespan_ = std::ranges::max(edge_);
    edge_.assign(queues_.size(), 0);
    for (const int op : std::views::reverse(order_)) {
      double& later = edge_[device_[op]];
      later = tail_[op] =
          cost_[op] + std::max(later, Remainder(op, device_[op]));
    }
    // Sorting by the middle of each op's slack keeps every path in order, and
    // leaves a move the most room.
    const auto middle = [&](int op) { return head_[op] - tail_[op]; };
    for (std::size_t i = 1; i < order_.size(); ++i) {
      const int op = order_[i];
      std::size_t to = i;
      for (; to > 0 && middle(order_[to - 1]) > middle(op); --to)
        order_[to] = order_[to - 1];
      order_[to] = op;
      extra_steps_ += static_cast<double>(i - to);
    }
    for (std::vector<int>& queue : queues_) queue.clear();
    critical_.clear();
    for (int i = 0; i < problem_.op_count(); ++i) {
      const int op = order_[i];
      place_[op] = i;
      turn_[op] = static_cast<int>(queues_[device_[op]].size());
      queues_[device_[op]].push_back(op);
      if (head_[op] + tail_[op] >= makespan_ * (1 - kTolerance))
        critical_.push_back(op);
    }
  }

  void Consider(int op, int device, Move& best) {
    int first = 0;
    int last = problem_.op_count();
    for (const auto& edge : problem_.before[op])
      first = std::max(first, place_[edge.op] + 1);
    for (const auto& edge : problem_.after[op])
      last = std::min(last, place_[edge.op]);
    const double arrival = Arrival(op, device);
    const double remainder = Remainder(op, device);
    const double cost = problem_.Cost(op, device);
    const double waste =
        thrift_ * static_cast<double>(queues_.size()) *
        (work_.prices[device] * cost - work_.prices[device_[op]] * cost_[op]);
    extra_steps_ += 10 + 2.0 * static_cast<double>(problem_.before[op].size() +
                                                   problem_.after[op].size());
    if (arrival + cost + remainder + waste >= best.score) return;

    const std::vector<int>& queue = queues_[device];
    const int size = static_cast<int>(queue.size());
    const bool stays = device == device_[op];
    int turn = static_cast<int>(
        std::ranges::lower_bound(queue, first, {},
                                 [&](int other) { return place_[other]; }) -
        queue.begin());
    for (; turn <= size && (turn == 0 || place_[queue[turn - 1]] < last);
         ++turn) {
      extra_steps_ += 2;
      if (stays && (turn == turn_[op] || turn == turn_[op] + 1)) continue;
      double idle = turn == 0 ? 0 : End(queue[turn - 1]);
      double later = turn == size ? 0 : tail_[queue[turn]];
      // The ops that it passes close up behind it, as far as their data allow.
      if (stays && turn > turn_[op]) {
        const int passed = queue[turn - 1];
        idle = std::max(idle - cost, Arrival(passed, device) + cost_[passed]);
      } else if (stays) {
        const int passed = queue[turn];
        later =
            std::max(later - cost, Remainder(passed, device) + cost_[passed]);
      }
      const double score =
          std::max(arrival, idle) + cost + std::max(remainder, later) + waste;
      // A move within a run of critical ops changes nothing.
      if (stays && std::abs(score - makespan_) <= makespan_ * kTolerance)
        continue;
      if (score < best.score) {
        best = {score, op, device,
                std::max(first, turn == 0 ? 0 : place_[queue[turn - 1]] + 1)};
      }
    }
  }

  void Step() {
    const int length = static_cast<int>(critical_.size());
    Move best;
    for (int tried = 0; tried < kCandidates && !critical_.empty();) {
      std::swap(critical_[random_.Below(critical_.size())], critical_.back());
      const int op = critical_.back();
      critical_.pop_back();
      if (free_at_[op] > round_) continue;
      ++tried;
      for (int device = 0; device < problem_.device_count(); ++device) {
        if (is_grouped_[op] ? device == device_[op]
                            : problem_.Cost(op, device) < kInfinity)
          Consider(op, device, best);
      }
    }
    if (best.op < 0) return;
    const auto from = order_.begin() + place_[best.op];
    const auto to = order_.begin() + best.place;
    if (to <= from) {
      std::rotate(to, from, from + 1);
    } else {
      std::rotate(from, from + 1, to);
    }
    device_[best.op] = best.device;
    cost_[best.op] = problem_.Cost(best.op, best.device);
    free_at_[best.op] = round_ + 2 + random_.Below(length + 2);
  }

  const Problem& problem_;
  const WorkBound& work_;
  std::vector<bool> is_grouped_;
  Random random_;
  int round_ = 0;
  double extra_steps_ = 0;
  // The weight of the devices' time that a move uses up.
  double thrift_ = 0;

  // The schedule: every op after those that it depends on, and its device.
  std::vector<int> order_;
  std::vector<int> device_;

  double makespan_ = 0;
  // By op. A tail includes the op's own cost.
  std::vector<double> head_;
  std::vector<double> tail_;
  std::vector<double> cost_;
  // Where it is in `order_`, and in its device's queue.
  std::vector<int> place_;
  std::vector<int> turn_;
  // The round from which it may move again.
  std::vector<int> free_at_;
  std::vector<std::vector<int>> queues_;
  std::vector<int> critical_;
  // By device: how far a pass has come.
  std::vector<double> edge_;
};

}  // namespace

void SearchCriticalMoves(const Problem& problem, const WorkBound& work,
                         Budget budget, Incumbent& incumbent) {
  TabuSearch(problem, work).Run(budget, incumbent);
}

}  // namespace sluice::placement
