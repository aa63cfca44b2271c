// A split that speeds up its own call can still slow the program. The first one
// makes the process threaded, which costs every later malloc and shared_ptr.
// And each moves data between caches, which the following calls pay for. So one
// thread's calls stay whole until splitting would have saved a good share of
// its time. After that, whole cycles of its repeating calls are timed both
// ways.
//
// Not thread-safe. All times are in nanoseconds.
#ifndef SLUICE_PLACEMENT_CPU_SPLIT_JUDGE_H_
#define SLUICE_PLACEMENT_CPU_SPLIT_JUDGE_H_

#include <array>
#include <cstdint>

namespace sluice::placement {

class SplitJudge {
 public:
  // Whether calls of ordinary length are being split at present.
  bool is_on() const { return has_started_ && splits_; }
  // Whether they soon will be, if the thread goes on as it has.
  bool is_starting() const { return !has_started_ && is_saving_; }

  // Whether the next call with this key ends a cycle. Earlier calls must then
  // finish before the clock is read for it.
  bool EndsCycle(std::uint64_t key) const {
    return key == anchor_ && calls_left_ == 1;
  }

  // For a call that would itself gain from `cores`, and takes `time` whole.
  // Equal keys stand for the same op and shape, and none is 0.
  bool MaySplit(std::uint64_t key, double time, int cores, std::int64_t now);

 private:
  // The least and the most that the cycles of one way took.
  struct Cycles {
    std::int64_t shortest = INT64_MAX;
    std::int64_t longest = 0;
  };

  bool Start(double time, int cores, std::int64_t now);
  void EndCycle(std::int64_t now);
  void EndTrial(bool splits, std::int64_t now);

  bool has_started_ = false;
  // What splitting would have saved of late.
  double forgone_ = 0;
  bool is_saving_ = false;
  std::int64_t latest_ = 0;

  bool splits_ = true;
  std::int64_t next_trial_ = 0;
  std::int64_t pause_ = 0;

  // A cycle runs from a call with this key to a later one. It is 0 between
  // trials.
  std::uint64_t anchor_ = 0;
  std::int64_t calls_per_cycle_ = 0;
  std::int64_t calls_left_ = 0;
  int cycle_ = 0;
  std::int64_t cycle_start_ = 0;
  std::int64_t trial_start_ = 0;
  bool split_before_ = true;
  // Whole, and split.
  std::array<Cycles, 2> cycles_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_SPLIT_JUDGE_H_
