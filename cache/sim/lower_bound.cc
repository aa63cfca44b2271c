// A block that stays resident between two tasks takes room at each task
// between. To give up the fewest bytes of such stays, it is best always to give
// up the one that ends last (Belady's rule, which is exact once blocks may be
// divided). Loads and write-backs are each bounded so, as if the other were
// free.

#include <algorithm>
#include <utility>
#include <vector>

#include "cache/block_order.h"
#include "cache/sim/simulator.h"

namespace sluice::cache {
namespace {

class Stays {
 public:
  explicit Stays(const Trace& trace)
      : kept_(trace.block_bytes.size()),
        by_end_(static_cast<std::uint32_t>(kept_.size())) {}

  void Begin(BlockId block, std::uint64_t bytes, std::uint64_t end) {
    total_ += kept_[block] = bytes;
    by_end_.Set(block, ~end);
  }

  // Returns the bytes that have stayed.
  std::uint64_t End(BlockId block) {
    by_end_.Remove(block);
    total_ -= kept_[block];
    return std::exchange(kept_[block], 0);
  }

  // Returns the bytes given up.
  std::uint64_t ShrinkTo(std::uint64_t room) {
    const std::uint64_t before = total_;
    while (total_ > room) {
      const BlockId block = by_end_.first();
      const std::uint64_t bytes = std::min(kept_[block], total_ - room);
      total_ -= bytes;
      kept_[block] -= bytes;
      if (kept_[block] == 0) by_end_.Remove(block);
    }
    return before - total_;
  }

 private:
  std::vector<std::uint64_t> kept_;
  BlockHeap by_end_;
  std::uint64_t total_ = 0;
};

// Of each access of the run, as places among them. 0 stands for none.
struct Future {
  // The block's next access, if that reads it.
  std::uint32_t next_read = 0;
  // The last access that reads what the block holds after this one.
  std::uint32_t last_read = 0;
};

std::vector<Future> LookAhead(const Trace& trace, int iterations) {
  std::vector<Future> futures(trace.accesses.size() * iterations);
  std::vector<Future> ahead(trace.block_bytes.size());
  for (auto place = static_cast<std::uint32_t>(futures.size()); place-- > 0;) {
    const auto [block, mode] = trace.accesses[place % trace.accesses.size()];
    Future& future = ahead[block];
    if (mode != Mode::kDiscard) futures[place] = future;
    if (!Reads(mode)) {
      future = {};
    } else {
      future = {place, Writes(mode) || future.last_read == 0
                           ? place
                           : future.last_read};
    }
  }
  return futures;
}

}  // namespace

Bound LowerBound(const Trace& trace, std::uint64_t capacity, int iterations) {
  const std::vector<Future> futures = LookAhead(trace, iterations);
  // From each use to the next read; from each write to the last read of it.
  Stays resident(trace);
  Stays dirty(trace);
  std::vector<std::uint32_t> dirty_until(trace.block_bytes.size());
  Bound bound;
  std::uint32_t place = 0;
  for (std::size_t task = 0; task < trace.task_count() * iterations; ++task) {
    const auto accesses = trace.Task(task % trace.task_count());
    std::uint64_t pinned = 0;
    std::uint64_t pinned_beside_dirty = 0;
    for (std::uint32_t i = 0; i < accesses.size(); ++i) {
      const auto [block, mode] = accesses[i];
      if (mode == Mode::kDiscard) continue;
      const std::uint64_t bytes = trace.block_bytes[block];
      pinned += bytes;
      if (Reads(mode)) bound.bytes_loaded += bytes - resident.End(block);
      if (dirty_until[block] > place + i) continue;
      dirty.End(block);
      pinned_beside_dirty += bytes;
    }
    resident.ShrinkTo(capacity - pinned);
    bound.bytes_written_back += dirty.ShrinkTo(capacity - pinned_beside_dirty);
    for (const auto& [block, mode] : accesses) {
      const auto [next_read, last_read] = futures[place++];
      if (next_read == 0) continue;
      resident.Begin(block, trace.block_bytes[block], next_read);
      if (Writes(mode))
        dirty.Begin(block, trace.block_bytes[block],
                    dirty_until[block] = last_read);
    }
  }
  return bound;
}

}  // namespace sluice::cache
