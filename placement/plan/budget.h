// What a search may spend, and its source of chance. Both make results repeat.
#ifndef SLUICE_PLACEMENT_PLAN_BUDGET_H_
#define SLUICE_PLACEMENT_PLAN_BUDGET_H_

#include <cstdint>
#include <functional>
#include <utility>

namespace sluice::placement {

// A count of steps, each about as long as a look at one edge.
class Budget {
 public:
  // `is_late`, if given, is asked now and then, and ends the search early.
  explicit Budget(double steps, std::function<bool()> is_late = {})
      : steps_(steps), is_late_(std::move(is_late)) {}

  // Returns false, and spends nothing, if there are too few steps.
  bool Spend(double steps) {
    if (spent_ >= next_question_) {
      next_question_ = spent_ + kStepsPerQuestion;
      if (is_late_ && is_late_()) spent_ = steps_;
    }
    if (spent_ + steps >= steps_) return false;
    spent_ += steps;
    return true;
  }

  // Moves some of the steps that are left to a budget of their own.
  Budget Take(double steps) {
    steps = steps < left() ? steps : left();
    spent_ += steps;
    return Budget(steps, is_late_);
  }

  double left() const { return steps_ - spent_; }
  // From 0 to 1.
  double progress() const { return steps_ > 0 ? spent_ / steps_ : 1; }

 private:
  static constexpr double kStepsPerQuestion = 1e5;

  double steps_;
  double spent_ = 0;
  double next_question_ = 0;
  std::function<bool()> is_late_;
};

// SplitMix64. The standard distributions differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  // In [0, 1).
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  // In [0, count).
  int Below(std::uint64_t count) {
    return static_cast<int>((Next() >> 32) * count >> 32);
  }

 private:
  std::uint64_t Next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_BUDGET_H_
