// Decides how many tasks a call of one op becomes, and learns from measured
// times. Calls are classed by shape: their work and extents, each rounded.
//
// A shape that is neither tiny nor long is surveyed now and then: a few calls
// run whole, a few run split, and the faster way is kept. Surveys start at
// fixed call counts, so the ops of one loop try each way together, and none is
// charged for moving data that its neighbours have left on other cores.
//
// Not thread-safe.
#ifndef SLUICE_PLACEMENT_CPU_COST_MODEL_H_
#define SLUICE_PLACEMENT_CPU_COST_MODEL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "placement/cpu/race.h"
#include "placement/cpu/split.h"

namespace sluice::placement {

inline constexpr int kMaxTasks = 256;

struct Plan {
  std::uint64_t shape = 0;
  double work = 1;
  // As predicted for one core, in nanoseconds.
  double time = 0;
  int cores = 1;
  int tasks = 1;  // With one, the call stays whole.
  // When iterations differ in cost, as in a triangular loop, tasks go to the
  // cores in the order 1, 2, 2, 1, so that each gets equal work.
  bool folded = false;
  // The model wants this call's times.
  bool timed = false;
  bool surveyed = false;
  // Which of the op's kernels runs, and whether as a trial.
  int variant = 0;
  bool raced = false;
};

struct TaskTime {
  int core;  // Below 256.
  std::int64_t nanoseconds;
};

// Never 0. Work is rounded to half an octave, and a long extent to an octave.
std::uint64_t ShapeKey(double work, const Space& space);

// Which of the plan's cores should run task `index` of `count`.
inline int CoreOf(const Plan& plan, int index, int count) {
  if (count <= plan.cores) return index;
  if (!plan.folded) return index * plan.cores / count;
  const int core = index % plan.cores;
  return index / plan.cores % 2 == 0 ? core : plan.cores - 1 - core;
}

class CostModel {
 public:
  // Returns true if the call is to stay whole and untimed, in which case this
  // stands in for Choose. It does no floating-point arithmetic.
  bool StaysWhole(double work, const Space& space);
  // The kernel for a call that has just been found to stay whole.
  int variant() const { return shapes_[latest_].race.best(); }

  // Unless `longest` is 0, tasks take about that many nanoseconds at most, as
  // far as the grain allows, even on one core.
  Plan Choose(double work, const Space& space, int cores, int variants = 1,
              double longest = 0);

  // Whether to hold a call back, so that the next may fuse with it. If nothing
  // joined the last one, the next few are held only if a reader will follow.
  bool ShouldHold(bool could_gain, bool has_reader) {
    if (could_gain && (calls_not_to_hold_ == 0 || has_reader)) return true;
    if (calls_not_to_hold_ > 0) --calls_not_to_hold_;
    return false;
  }
  void NoteHeldInVain() { calls_not_to_hold_ = 16; }

  // Takes the times of a timed plan's tasks, possibly after later Chooses.
  void Learn(const Plan& plan, std::span<const TaskTime> times);

 private:
  static constexpr int kMaxShapes = 32;

  // The second lowest of the latest samples: preemption and page faults only
  // ever add time.
  class Estimate {
   public:
    static constexpr int kSamples = 5;

    void Add(double sample);
    bool known() const { return value_ != 0; }
    float value() const { return value_; }

   private:
    float value_ = 0;
    int next_ = 0;
    std::array<float, kSamples> samples_ = {};
  };

  // Rates are in nanoseconds for each unit of work.
  struct Shape {
    std::uint64_t calls = 0;
    // Until this call, the plan is `settled`, which is not timed.
    std::uint64_t settled_until = 0;
    Plan settled;
    // Added to the current survey, one for each call that found no other core.
    std::uint64_t extra_calls = 0;
    bool measured = false;
    bool splits = true;
    bool uneven = false;
    int cores = 0;
    double rate = 0;  // Summed over the tasks.
    Estimate whole_rate;
    Estimate split_rate;          // Of the busiest core, with fork and join.
    Estimate skew;                // Of the tasks as they are dealt now.
    std::uint64_t fold_from = 0;  // The first call that may try folding.
    Race race;
  };

  Shape* Find(std::uint64_t key);
  Shape& FindOrAdd(std::uint64_t key);
  static bool ChooseToSplit(Shape& shape, double time, Plan& plan);
  static void ChooseTasks(Shape& shape, double time, int cores, Plan& plan);
  static bool ChooseVariant(Shape& shape, double time, int variants,
                            Plan& plan);
  static void LearnSkew(Shape& shape, bool folded,
                        std::span<const TaskTime> times);

  int latest_ = 0;
  int calls_not_to_hold_ = 0;
  unsigned added_ = 0;
  static constexpr double kFirstRate = 0.25;
  std::optional<double> latest_rate_;
  std::array<std::uint64_t, kMaxShapes> keys_ = {};
  std::array<Shape, kMaxShapes> shapes_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_COST_MODEL_H_
