// A loop whose iterations cannot be proved independent may still be so in
// practice. This runs such loops as tasks that commit in order, one loop at a
// time, where timing shows a gain. docs/speculation.md gives the method.
// Thread-safe, and never destroyed.
#ifndef SLUICE_RUNTIME_SPECULATION_SPECULATOR_H_
#define SLUICE_RUNTIME_SPECULATION_SPECULATOR_H_

#include <array>
#include <cstdint>
#include <random>

#include "placement/cpu/speculation.h"
#include "runtime/base/options.h"
#include "runtime/base/page_memory.h"
#include "runtime/include/abi.h"
#include "runtime/speculation/stretch.h"

namespace sluice::runtime {

class Speculator {
 public:
  struct Reply {
    // The default is for a thread that found another one speculating.
    long wait = 255;
    bool has_ended = false;
    bool may_rest = false;
  };

  explicit Speculator(const Options& options);

  // For sluice_speculate. Signals must be held.
  Reply Visit(sluice_loop& loop, long* cells, bool is_first, long rest);

 private:
  struct Loop;

  Reply Pace(Loop& loop, long* cells, bool is_first, long rest);
  Reply Stress(Loop& loop, long* cells);
  // Null if tasks can run, and otherwise why not.
  const char* Prepare(Loop& loop, int threads);
  placement::StretchOutcome Run(Loop& loop, const placement::StretchPlan& plan,
                                long* cells);
  void Record(Loop& loop) const;

  const Options& options_;
  const bool is_on_;

  SpinLock lock_;  // Guards the rest.
  placement::Allowance allowance_;
  std::int64_t overhead_ = 0;
  std::mt19937_64 random_;
  Arena arena_;
  // These are made for the first stretch.
  long* cells_ = nullptr;
  Effects* effects_ = nullptr;
  Draws* draws_ = nullptr;
  std::size_t slot_count_ = 0;
  std::array<TaskSlot*, Stretch::kSlotsPerThread * kMaxWorkers> slots_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_SPECULATOR_H_
