// Decides how many tasks a call of one op becomes, and learns from measured
// times. Calls are classed by their work, in powers of two. A class that is
// neither tiny nor long runs whole or split, whichever has measured faster, and
// tries the other way at growing intervals. Not thread-safe.
#ifndef SLUICE_PLACEMENT_COST_MODEL_H_
#define SLUICE_PLACEMENT_COST_MODEL_H_

#include <array>
#include <cstdint>
#include <span>

namespace sluice::placement {

inline constexpr int kMaxTasks = 256;

struct Plan {
  double work = 1;
  int cores = 1;  // With one, the call stays whole.
  int tasks = 1;
  // Tasks are dealt to cores back and forth, which evens out a triangular load.
  bool folded = false;
  // The model wants this call's times.
  bool timed = false;
};

struct TaskTime {
  int core;  // Below 256.
  std::int64_t nanoseconds;
};

// Which of the plan's cores should run task `index` of `count`.
int LaneOf(const Plan& plan, int index, int count);

class CostModel {
 public:
  Plan Choose(double work, int cores);

  // Takes the times of a timed plan's tasks, possibly after later Chooses.
  void Learn(const Plan& plan, std::span<const TaskTime> times);

 private:
  // The median of the latest full batch of samples, or 0 before there is one.
  struct Median {
    static constexpr int kBatch = 5;
    // Returns whether the sample completed a batch.
    bool Add(double sample);

    float value = 0;
    int count = 0;
    std::array<float, kBatch> batch = {};
  };

  // Rates are in nanoseconds for each unit of work.
  struct SizeClass {
    int exponent = -1;
    bool measured = false;
    bool splits = true;
    bool uneven = false;
    int cores = 0;
    unsigned calls = 0;
    int trial_interval = 64;
    int until_trial = 32;
    int trial_calls_left = 0;
    double rate = 0;  // Summed over the tasks.
    Median whole_rate;
    Median split_rate;  // Of the busiest core, with fork and join.
    Median skew;        // The longest task over the mean.
  };

  SizeClass& ClassOf(double work);
  static void Judge(SizeClass& size, bool split);

  double latest_rate_ = 0.25;
  std::array<SizeClass, 16> classes_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_COST_MODEL_H_
