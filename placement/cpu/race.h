// Finds the fastest of a kernel's variants for one shape of call, by timing
// real calls. Variants are in the order of the compiler's preference, so each
// is tried only if the one before it won.
#ifndef SLUICE_PLACEMENT_CPU_RACE_H_
#define SLUICE_PLACEMENT_CPU_RACE_H_

#include <algorithm>
#include <cmath>
#include <optional>

namespace sluice::placement {

class Race {
 public:
  int best() const { return best_; }
  bool IsOver(int variants) const { return lost_ || best_ + 1 >= variants; }

  // The variant to time now. Nothing while a time is still to come.
  std::optional<int> Next() {
    if (waiting_) return std::nullopt;
    waiting_ = true;
    return best_ + (trials_ % 2);
  }

  // A `brief` call may have been slow only because its code was cold.
  void Learn(double rate, bool brief) {
    if (!waiting_) return;
    waiting_ = false;
    double& least = trials_++ % 2 == 0 ? holder_ : challenger_;
    least = std::min(least, rate);
    if (trials_ % 2 != 0) return;
    if (trials_ < 2 * kRounds) {
      lost_ = challenger_ > kHopeless * holder_ && (!brief || trials_ > 2);
    } else if (challenger_ < kClearWin * holder_) {
      *this = Race(best_ + 1);
    } else {
      lost_ = true;
    }
  }

  Race() = default;

 private:
  static constexpr int kRounds = 5;
  static constexpr double kClearWin = 0.9;
  static constexpr double kHopeless = 1.5;

  explicit Race(int best) : best_(best) {}

  int best_ = 0;
  int trials_ = 0;
  bool waiting_ = false;
  bool lost_ = false;
  // The least rates seen: noise only ever adds time.
  double holder_ = INFINITY;
  double challenger_ = INFINITY;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_RACE_H_
