// The requests that one core holds, and cooperative yield among them. The core
// calls Choose whenever a request ends or has run for a quantum, so a request
// yields to one of a higher priority and resumes later. Not thread-safe.
#ifndef SLUICE_NIC_CORE_RUN_QUEUE_H_
#define SLUICE_NIC_CORE_RUN_QUEUE_H_

#include <array>
#include <bit>

#include "nic/core/balancer.h"
#include "nic/core/types.h"

namespace sluice::nic {

class RunQueue {
 public:
  // Lower priorities take one turn, in rotation, after waiting this many.
  static constexpr int kPatience = 64;

  bool empty() const { return occupied_ == 0; }

  // Requires fewer than Balancer::kMostPerCore requests of the priority.
  void Push(int priority, TaskId id) {
    Level& level = levels_[priority];
    level.ids[level.tail++ % kSlots] = id;
    occupied_ |= 1U << priority;
  }

  // The request to run next. Requires !empty().
  TaskId Choose() {
    chosen_ = std::countr_zero(occupied_);
    const unsigned lower = occupied_ & (occupied_ - 1);
    passed_over_ = lower == 0 ? 0 : passed_over_ + 1;
    if (passed_over_ > kPatience) {
      passed_over_ = 0;
      const unsigned later = lower & (~1U << last_favoured_);
      chosen_ = last_favoured_ = std::countr_zero(later != 0 ? later : lower);
    }
    const Level& level = levels_[chosen_];
    return level.ids[level.head % kSlots];
  }

  // Removes the request that was last chosen.
  void Finish() {
    Level& level = levels_[chosen_];
    if (++level.head == level.tail) occupied_ &= ~(1U << chosen_);
  }

 private:
  static constexpr unsigned kSlots = 64;
  static_assert(kSlots >= Balancer::kMostPerCore);

  struct Level {
    unsigned head = 0;
    unsigned tail = 0;
    std::array<TaskId, kSlots> ids = {};
  };

  unsigned occupied_ = 0;
  int chosen_ = 0;
  int passed_over_ = 0;
  int last_favoured_ = 0;
  std::array<Level, kPriorities> levels_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_RUN_QUEUE_H_
