// Keeps a program within --memory. The store owns the large heap blocks and
// read-only file mappings, and numbers their parts for the cache.
//
// Heap blocks are ordinary memory while everything fits. Then they move into a
// spill file, and the store is spilling for good. From there on all of it has a
// file behind it, so the kernel brings back whatever is touched after an
// eviction: the cache decides how fast a program is, never what it computes.
// Thread-safe, and never destroyed.
#ifndef SLUICE_RUNTIME_MEMORY_STORE_H_
#define SLUICE_RUNTIME_MEMORY_STORE_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "cache/policy.h"
#include "runtime/base/interval_map.h"
#include "runtime/memory/overrun.h"
#include "runtime/memory/spill_file.h"

namespace sluice::runtime {

class Store {
 public:
  static constexpr std::size_t kLeastRegion = std::size_t{1} << 20;

  // One block's part of a region.
  struct Extent {
    Interval bytes;
    const KeptFile& file;
    off_t offset;
  };

  // The thread that passes the budget calls `finish_ops` before any block
  // moves, since no task may run meanwhile, and then `on_spilling`, once.
  Store(std::uint64_t budget, std::string folder, void (*finish_ops)(),
        std::function<void()> on_spilling);
  // Returns a problem, if there is one.
  std::optional<std::string> Open();

  bool is_spilling() const {
    return is_spilling_.load(std::memory_order_acquire);
  }
  std::size_t block_size() const { return block_size_; }
  std::uint32_t blocks() const { return blocks_; }
  // What the cache may use of the budget. Requires is_spilling().
  std::uint32_t budget_blocks() const { return budget_blocks_; }

  // The addresses of all heap blocks.
  const Interval& heap() const { return heap_; }
  // Aligned to a page at the least. Null if there is no room, which it says
  // once.
  void* Allocate(std::size_t size, bool zeroes, std::size_t alignment = 1);
  void Free(void* block);
  std::size_t UsableSize(void* block);

  // These take their part of the budget, and cannot be evicted.
  SmallBlockCount& small_blocks() { return small_blocks_; }
  // At the end of the run, which may come in a signal handler. DPDK's own
  // memory lies outside the budget.
  void SayIfBudgetWasPassed(bool has_dpdk);

  // Follows a read-only mapping's creation.
  void AddMapping(const Interval& bytes, int file, off_t offset);
  // Precedes a change to what is at these addresses.
  void Forget(const Interval& bytes);

  // Appends the blocks that hold any of the bytes.
  void FindBlocks(const Interval& bytes, cache::Mode mode,
                  std::vector<cache::BlockRun>& runs);
  // Appends those that have been freed since the last call.
  void TakeFreed(std::vector<cache::BlockRun>& runs);
  // The first block from `block` that has an extent, or kNoBlock.
  cache::BlockId NextBlock(cache::BlockId block);
  // Does nothing if the block has been freed. It stays during the visit.
  template <typename Visit>
  void WithExtent(cache::BlockId block, Visit visit) {
    const std::shared_lock lock(mutex_);
    if (const std::optional<Extent> extent = ExtentOf(block)) visit(*extent);
  }

  // The child of a fork gets a copy of the spill file, and no budget.
  void BeforeFork();
  void AfterForkInParent();
  void AfterForkInChild();

 private:
  struct Region {
    Interval bytes;
    Interval blocks;
    // Of a mapping. Its blocks are aligned in the file.
    std::shared_ptr<KeptFile> file;
    off_t offset = 0;
    bool is_spilled = false;
    // The program has protected or replaced some of a heap block's pages, so it
    // stays as it is.
    bool is_changed = false;

    bool is_paged() const { return !is_heap() || (is_spilled && !is_changed); }
    bool is_heap() const { return file == nullptr; }
  };
  using Regions = std::map<std::uintptr_t, Region>;  // By end.

  std::optional<Extent> ExtentOf(cache::BlockId block) const;
  std::optional<Interval> TakeBlocks(std::size_t size,
                                     std::size_t alignment = 1);
  void Insert(const Region& region);
  void Erase(Regions::iterator region);
  void* Reuse(std::size_t size, bool zeroes, std::size_t alignment);
  void ReleaseSpares(std::size_t keep);
  void ReleaseHeap(const Region& region);
  std::uint64_t SmallBytes() const;
  bool Fits(std::size_t size);
  void MakeRoom(std::size_t size);
  bool Spill(Region& region);
  void Complain(const char* failure, const char* fix);

  const std::uint64_t budget_;
  const std::string folder_;
  void (*const finish_ops_)();
  const std::function<void()> on_spilling_;
  const std::size_t block_size_;
  const std::uint32_t blocks_;
  Interval heap_ = {};
  std::atomic<bool> is_spilling_ = false;
  std::uint32_t budget_blocks_ = 0;
  std::atomic<bool> has_freed_ = false;
  std::atomic<bool> has_ended_ = false;
  SmallBlockCount small_blocks_;
  const std::int64_t bytes_at_start_ = PeakResidentBytes();

  std::shared_mutex mutex_;  // Guards the rest.
  std::optional<SpillFile> spill_;
  std::optional<SpillFile> childs_spill_;
  int fork_error_ = 0;
  Regions regions_;
  std::map<std::uintptr_t, const Region*> by_last_block_;
  IntervalSet taken_blocks_;
  IntervalSet freed_blocks_;
  // Freed heap blocks that keep their pages, to spare the next their faults.
  std::vector<Region> spares_;
  std::uint64_t bytes_ = 0;  // Of regions and spares.
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t unmoved_bytes_ = 0;
  bool has_stale_bytes_ = false;
  bool is_child_ = false;
  std::vector<const char*> complaints_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_STORE_H_
