#include "placement/plan/annealer.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace sluice::placement {
namespace {

class Annealer {
 public:
  Annealer(const Units& units, const Precedence& precedence,
           const WorkBound& work, std::span<const int> start,
           std::span<const int> stage_order)
      : units_(units),
        precedence_(precedence),
        work_(work),
        devices_(units.problem.device_count()),
        stage_order_(stage_order),
        stage_(devices_),
        loads_(units),
        best_(start.begin(), start.end()) {
    for (std::size_t i = 0; i < stage_order.size(); ++i)
      stage_[stage_order[i]] = static_cast<int>(i);
    loads_.Assign(best_);
    best_score_ = Score();
  }

  // Cools once, from the best so far.
  void Cool(Budget budget) {
    loads_.Assign(best_);
    scale_ = best_score_.second > 0 ? best_score_.second : 1;
    target_ = 1 - 0.1 * std::pow(random_.Fraction(), 3);
    const double heat = 0.1 * std::pow(0.002, random_.Fraction());
    // On a large graph one move changes little.
    const double size = std::min(1.0, 100.0 * devices_ / units_.count());
    double energy = Energy();
    while (!IsDone() && budget.Spend(steps_ + 3 * devices_ + 20)) {
      steps_ = 0;
      moved_.clear();
      const bool is_valid =
          stage_order_.empty() ? MoveFreely() : MoveBoundary();
      const double next = is_valid ? Energy() : kInfinity;
      const double cooled = 1 - budget.progress();
      if (next <= energy - heat * size * cooled * cooled *
                               std::log(1 - random_.Fraction())) {
        energy = next;
        Remember();
      } else {
        for (const auto& [unit, from] : std::views::reverse(moved_))
          loads_.Move(unit, from);
      }
    }
  }

  bool IsDone() const {
    return best_score_.first == 0 &&
           best_score_.second <= work_.seconds * (1 + 1e-9);
  }
  const std::vector<int>& best() const { return best_; }

 private:
  static constexpr int kMaxMoved = 256;

  std::pair<double, double> Score() const {
    return {loads_.Excess(), loads_.Busiest()};
  }

  // The busiest device alone gives a search nothing to go by. This counts each
  // device's load over a target, and a little of all of it.
  double Energy() const {
    double energy = 0;
    for (int d = 0; d < devices_; ++d) {
      const double load = loads_.load(d) / scale_;
      const double memory = units_.problem.devices[d].memory;
      energy += std::max(0.0, load - target_) +
                0.1 * work_.prices[d] * devices_ * load * load;
      if (loads_.bytes(d) > memory)
        energy += (best_score_.first > 0 ? 1000 : 5) *
                  (1.002 - memory / loads_.bytes(d));
    }
    return energy;
  }

  // Where a plan is remembered often, it costs no more than the moves since.
  void Remember() {
    for (const auto& [unit, from] : moved_) {
      if (changed_.size() <= best_.size()) changed_.push_back(unit);
    }
    const auto [excess, busiest] = Score();
    if (std::pair(excess, busiest * (1 + 1e-12)) >= best_score_) return;
    best_score_ = {excess, busiest};
    if (changed_.size() > best_.size()) best_ = loads_.devices();
    for (const int unit : changed_) best_[unit] = DeviceOf(unit);
    changed_.clear();
  }

  int DeviceOf(int unit) const { return loads_.devices()[unit]; }

  bool Move(int unit, int to) {
    if (units_.Cost(unit, to) == kInfinity) return false;
    moved_.emplace_back(unit, DeviceOf(unit));
    loads_.Move(unit, to);
    steps_ += 10 + 6 * static_cast<double>(units_.nets_in[unit].size() +
                                           units_.nets_out[unit].size() +
                                           units_.tensors[unit].size());
    return true;
  }

  // One that shares a net with the unit, or else the unit itself.
  int RandomNeighbour(int unit) {
    const auto in = units_.nets_in[unit];
    const auto out = units_.nets_out[unit];
    if (in.empty() && out.empty()) return unit;
    const std::size_t pick = random_.Below(in.size() + out.size());
    if (pick < in.size()) return units_.writer[in[pick]];
    const auto readers = units_.readers[out[pick - in.size()]];
    return readers[random_.Below(readers.size())];
  }

  // Mostly one with a neighbour elsewhere. Returns it and where it might go.
  std::pair<int, int> RandomUnit() {
    const int tries = random_.Below(3) == 0 ? 0 : 30;
    for (int i = 0; i < tries; ++i, steps_ += 6) {
      const int unit = random_.Below(units_.count());
      const int to = DeviceOf(RandomNeighbour(unit));
      if (to != DeviceOf(unit)) return {unit, to};
    }
    return {random_.Below(units_.count()), random_.Below(devices_)};
  }

  // Moves the unit, and then what its heaviest nets tie to it on its device, as
  // far along as leaves the least energy.
  bool MoveCluster(int seed, int to) {
    const int from = DeviceOf(seed);
    const double fraction = random_.Fraction();
    const auto most = moved_.size() + static_cast<std::size_t>(std::pow(
                                          kMaxMoved, fraction * fraction));
    const bool stops_at_best = random_.Below(2) == 0;
    std::pair<double, std::size_t> best = {kInfinity, 0};
    frontier_ = {{0, seed}};
    const auto reach = [&](int net, int unit) {
      steps_ += 4;
      if (DeviceOf(unit) != from) return;
      frontier_.emplace_back(units_.volume[net] * (1 + random_.Fraction()),
                             unit);
      std::ranges::push_heap(frontier_);
    };
    while (!frontier_.empty() && moved_.size() < most) {
      std::ranges::pop_heap(frontier_);
      const int unit = frontier_.back().second;
      frontier_.pop_back();
      if (DeviceOf(unit) != from || !Move(unit, to)) continue;
      steps_ += devices_;
      best = std::min(best, {stops_at_best ? Energy() : 0, ~moved_.size()});
      if (moved_.size() == most) break;
      for (const int net : units_.nets_in[unit]) reach(net, units_.writer[net]);
      for (const int net : units_.nets_out[unit]) {
        for (const int reader : units_.readers[net]) reach(net, reader);
      }
    }
    if (best.first == kInfinity) return false;
    for (; moved_.size() > ~best.second; moved_.pop_back())
      loads_.Move(moved_.back().first, from);
    return true;
  }

  // Moves a cluster, and perhaps another out of its way.
  bool MoveFreely() {
    const auto [unit, to] = RandomUnit();
    const int from = DeviceOf(unit);
    if (to == from || !MoveCluster(unit, to)) return false;
    if (random_.Below(2) == 0) return true;
    for (int i = 0; i < 4 * devices_; ++i, steps_ += 2) {
      const int other = random_.Below(units_.count());
      if (DeviceOf(other) != to) continue;
      const int next =
          random_.Below(2) == 0 ? from : DeviceOf(RandomNeighbour(other));
      if (next != to) MoveCluster(other, next);
      break;
    }
    return true;
  }

  // Moves a unit to the next stage or the last, with all that must go with it.
  bool MoveBoundary() {
    auto [seed, to] = RandomUnit();
    const int step = stage_[to] > stage_[DeviceOf(seed)] ? 1 : -1;
    const int stage = stage_[DeviceOf(seed)] + step;
    if (stage < 0 || stage >= static_cast<int>(stage_order_.size()))
      return false;
    for (int i = random_.Below(8); i > 0; --i) {
      const int near = RandomNeighbour(seed);
      if (DeviceOf(near) == DeviceOf(seed)) seed = near;
    }
    if (!Move(seed, stage_order_[stage])) return false;
    const Lists<int>& bound =
        step > 0 ? precedence_.later() : precedence_.earlier();
    for (std::size_t done = 0; done < moved_.size();) {
      for (const int unit : bound[moved_[done++].first]) {
        if ((stage_[DeviceOf(unit)] - stage) * step >= 0) continue;
        if (moved_.size() == kMaxMoved || !Move(unit, stage_order_[stage]))
          return false;
      }
    }
    return true;
  }

  const Units& units_;
  const Precedence& precedence_;
  const WorkBound& work_;
  const int devices_;
  const std::span<const int> stage_order_;
  // By device: its place in `stage_order_`.
  std::vector<int> stage_;
  Loads loads_;
  Random random_;
  std::vector<int> best_;
  std::pair<double, double> best_score_;
  // The units that may differ from `best_`; all, if it is longer than that.
  std::vector<int> changed_;
  // Loads are in units of `scale_`.
  double scale_ = 1;
  double target_ = 1;
  // The move being tried: its cost, and each unit with the device that it left.
  double steps_ = 0;
  std::vector<std::pair<int, int>> moved_;
  std::vector<std::pair<double, int>> frontier_;
};

}  // namespace

std::vector<int> Anneal(const Units& units, const Precedence& precedence,
                        const WorkBound& work, std::span<const int> start,
                        std::span<const int> stage_order, Budget budget) {
  Annealer annealer(units, precedence, work, start, stage_order);
  const double count = units.count();
  const double steps = std::min(1e3 * count * count + 1e4,
                                std::max(budget.left() / 16, 1e4 * count));
  for (int round = 0; round < 64 && !annealer.IsDone() && budget.Spend(count);
       ++round)
    annealer.Cool(budget.Take(steps));
  return annealer.best();
}

}  // namespace sluice::placement
