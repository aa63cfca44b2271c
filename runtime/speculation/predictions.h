// A task that runs ahead must guess what earlier iterations will leave, such as
// a counter's value. These are one loop's guesses, and how to treat each of its
// accesses. A wrong one only makes a task start again.
#ifndef SLUICE_RUNTIME_SPECULATION_PREDICTIONS_H_
#define SLUICE_RUNTIME_SPECULATION_PREDICTIONS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/base/reserved.h"
#include "runtime/speculation/page_roles.h"
#include "runtime/speculation/shared_engine.h"

namespace sluice::runtime {

// How to treat one access, or one call that allocates.
enum class Prediction : std::uint8_t {
  kPlain,
  // It adds to numbers that other iterations add to, so it logs its terms.
  kLogs,
  // It reads what the last iteration wrote, so it waits for that.
  kWaits,
  // Its loop also reads the bytes that it writes.
  kUpdates,
  // Its blocks have been freed by their own task; some have outlived theirs.
  kTemporary,
  kLasting,
};

// A word that each iteration moves by the same amount.
struct Counter {
  std::uintptr_t address;
  std::uint32_t size;
  std::int64_t stride;
  // It has `value` before this iteration.
  std::int64_t iteration;
  std::uint64_t value;
  int mistakes;
};

struct Counters {
  static constexpr std::size_t kMost = 12;

  Counter* begin() { return list.data(); }
  Counter* end() { return list.data() + size; }
  const Counter* begin() const { return list.data(); }
  const Counter* end() const { return list.data() + size; }

  std::size_t size = 0;
  std::array<Counter, kMost> list;
};

// The values that a task's first iteration is predicted to find.
struct Guesses {
  Counters counters;
  SharedEngine engine;
};

// The blocks that a stretch's tasks have allocated and left to the program.
// Only whoever commits changes it.
class NewBlocks {
 public:
  std::size_t count() const { return count_; }
  void Add(const Interval& block) {
    if (Interval* const place = list_.Grow()) *place = block;
    ++count_;
  }
  // For the oldest task. Absent if some did not fit.
  std::optional<std::span<const Interval>> Since(std::size_t count) const {
    if (count_ != list_.size()) return std::nullopt;
    return std::span<const Interval>(list_.begin() + count, list_.end());
  }
  void Clear() {
    list_.clear();
    count_ = 0;
  }

  static constexpr std::size_t kMost = 1 << 22;

 private:
  std::atomic<std::size_t> count_ = 0;
  ReservedList<Interval> list_{kMost};
};

class Predictions {
 public:
  // Throws std::bad_alloc.
  explicit Predictions(std::size_t accesses)
      : predictions_(
            static_cast<std::atomic<Prediction>*>(Reserve(accesses + 1))) {}

  Prediction Of(std::uint32_t access) const {
    return predictions_[access].load(std::memory_order_relaxed);
  }
  void Set(std::uint32_t access, Prediction prediction) {
    predictions_[access].store(prediction, std::memory_order_relaxed);
  }

  void StopWaiting() {
    while (waiting > 0) Set(waiters[--waiting], Prediction::kPlain);
  }

  PageRoles pages;
  NewBlocks new_blocks;
  // Only whoever hands out the tasks touches the rest.
  Counters counters;
  SharedEngine engine;
  // The accesses that have been told to wait.
  std::size_t waiting = 0;
  std::array<std::uint32_t, 32> waiters = {};
  // Shorter tasks lose less to a conflict.
  std::int64_t longest_task = 0;

 private:
  std::atomic<Prediction>* const predictions_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_PREDICTIONS_H_
