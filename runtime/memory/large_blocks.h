// glibc gives a large block's pages back when it is freed, so a program that
// makes a large temporary for each operation spends its time in page faults.
// This keeps the freed blocks of sizes that have been asked for again. They
// stay glibc's own.
//
// Thread-safe. A call that finds another under way does nothing, so that
// neither a signal nor a fork can leave one waiting.
#ifndef SLUICE_RUNTIME_MEMORY_LARGE_BLOCKS_H_
#define SLUICE_RUNTIME_MEMORY_LARGE_BLOCKS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>

namespace sluice::runtime {

class LargeBlocks {
 public:
  static constexpr std::size_t kMostBlocks = 32;
  static constexpr std::size_t kMostBytes = 1 << 30;
  // Beyond this much, the heap grows only by what has been freed from here.
  static constexpr std::size_t kSlackBytes = 64 << 20;

  constexpr explicit LargeBlocks(void (*free)(void*)) : free_(free) {}

  // Null if it has none of about that size.
  void* Take(std::size_t size);
  // False if the caller must free the block, which has room for `size` bytes.
  bool Keep(void* block, std::size_t size);
  // Precedes a request to the C library or the kernel.
  void MakeRoom(std::size_t size) {
    if (bytes_.load(std::memory_order_relaxed) > kSlackBytes) Repay(size);
  }
  void Empty();

 private:
  struct Block {
    void* start;
    std::size_t size;
  };

  struct FreedSize {
    std::size_t size;
    bool is_wanted;
  };

  void Repay(std::size_t size);
  void* Remove(std::size_t index);

  void (*free_)(void*);
  std::mutex lock_;
  std::atomic<std::size_t> bytes_ = 0;
  // What Repay has freed beyond the requests so far.
  std::size_t credit_ = 0;
  // The oldest comes first.
  std::size_t count_ = 0;
  std::array<Block, kMostBlocks> blocks_ = {};
  // The sizes that have lately been freed.
  std::size_t next_size_ = 0;
  std::array<FreedSize, kMostBlocks> sizes_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_LARGE_BLOCKS_H_
