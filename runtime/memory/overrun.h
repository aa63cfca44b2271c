// A budget can evict only what the store holds. The rest of a program's memory
// is measured, so that a run which passes its budget can say how far, and why.
#ifndef SLUICE_RUNTIME_MEMORY_OVERRUN_H_
#define SLUICE_RUNTIME_MEMORY_OVERRUN_H_

#include <atomic>
#include <cstdint>

#include "runtime/base/interval.h"

namespace sluice::runtime {

// The bytes in heap blocks that are too small for the store. Thread-safe.
class SmallBlockCount {
 public:
  void Add(std::int64_t bytes) {
    const std::int64_t now =
        bytes_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    if (now > peak()) peak_.store(now, std::memory_order_relaxed);
  }

  // Blocks from before the count began can take it below zero.
  std::int64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  std::int64_t peak() const { return peak_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> bytes_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
};

// How many of the bytes are in RAM, in whole pages.
std::int64_t ResidentBytesIn(const Interval& bytes);
// The most that this process has had in RAM so far.
std::int64_t PeakResidentBytes();

// How much of the executable's writable data is in RAM.
std::int64_t ResidentStaticBytes();

// All in bytes.
struct MemoryUse {
  std::int64_t budget = 0;
  // Less what the process held before the program began.
  std::int64_t peak = 0;
  // The most that the store held, or was allowed to.
  std::int64_t covered = 0;
  std::int64_t small_blocks = 0;
  std::int64_t statics = 0;
  // Large blocks that could not be moved to the spill file.
  std::int64_t unmoved = 0;
};

// Writes a line to standard error, unless the budget was kept. It allocates
// nothing, so a signal handler may call it.
void SayOverrun(const MemoryUse& use);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_OVERRUN_H_
