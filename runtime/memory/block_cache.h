// A program that makes and drops a matrix for every operation spends its time
// in glibc, which merges the freed rows, gives their pages back, and faults
// them in again. This keeps freed blocks in a list for each size instead. They
// stay glibc's own blocks, so any of its calls takes one that is handed out.
//
// Not thread-safe.
#ifndef SLUICE_RUNTIME_MEMORY_BLOCK_CACHE_H_
#define SLUICE_RUNTIME_MEMORY_BLOCK_CACHE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace sluice::runtime {

class BlockCache {
 public:
  static constexpr std::size_t kLargestBlock = 32 << 10;
  static constexpr std::size_t kMostBytes = 16 << 20;
  // A longer list means that a large structure is going. Any of its blocks that
  // stayed here would keep glibc from merging them, and scatter the next one.
  static constexpr std::size_t kLongestList = 4096;

  // glibc puts a word before each block: the size with that word, and flags.
  static std::size_t HeaderOf(const void* block) {
    return static_cast<const std::size_t*>(block)[-1];
  }
  static bool IsMapped(const void* block) {
    return (HeaderOf(block) & kIsMapped) != 0;
  }
  // A block in the heap may also use the first word of the next one's header.
  static std::size_t RoomIn(const void* block) {
    return (HeaderOf(block) & -kStep) - (IsMapped(block) ? kStep : kStep / 2);
  }
  // glibc starts a mapped block 16 bytes into a page, so every vector of it
  // would straddle two cache lines. If a new one of `size` bytes has plenty to
  // spare, this moves it up to the next line, as memalign would.
  static void* OnCacheLine(void* block, std::size_t size) {
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kLeastSpare = 1024;
    if (block == nullptr || !IsMapped(block) ||
        RoomIn(block) - size < kLeastSpare)
      return block;
    auto* const words = static_cast<std::size_t*>(block);
    const std::size_t shift = -reinterpret_cast<std::uintptr_t>(block) % kLine;
    std::size_t* const moved = words + (shift / sizeof *words);
    // The word before the size is the distance from the mapping's start.
    const std::size_t header = words[-1];
    moved[-2] = words[-2] + shift;
    moved[-1] = header - shift;
    return moved;
  }
  static std::size_t ChunkFor(std::size_t size) {
    return std::max<std::size_t>((size + sizeof size + kStep - 1) & -kStep,
                                 2 * kStep);
  }

  // Null if it has none of that size.
  void* Take(std::size_t size) {
    if (size > kLargestBlock) return nullptr;
    const std::size_t chunk = ChunkFor(size);
    void*& list = lists_[chunk / kStep];
    if (list == nullptr) return is_bypassed_ = false, nullptr;
    bytes_ -= chunk;
    MarkOf(list) = nullptr;
    return std::exchange(list, *static_cast<void**>(list));
  }

  // False if the caller must free the block. `free` is as for Empty.
  bool Keep(void* block, void (*free)(void*)) {
    const std::size_t header = HeaderOf(block);
    if (header >= lists_.size() * kStep || (header & kIsMapped) != 0)
      return false;
    // If the block is here already, glibc now sees it freed twice, and aborts.
    if (MarkOf(block) == this) return Empty(free), false;
    void*& list = lists_[header / kStep];
    if (list == nullptr && is_bypassed_) return false;
    const std::size_t length = list == nullptr ? 1 : LengthAt(list) + 1;
    if (length > kLongestList) return is_bypassed_ = true, Empty(free), false;
    MarkOf(block) = this;
    LengthAt(block) = length;
    *static_cast<void**>(block) = std::exchange(list, block);
    bytes_ += header & -kStep;
    if (bytes_ > kMostBytes) Empty(free);
    return true;
  }

  [[gnu::noinline]] void Empty(void (*free)(void*)) {
    if (bytes_ == 0) return;
    for (void*& list : lists_) {
      while (list != nullptr) {
        MarkOf(list) = nullptr;
        free(std::exchange(list, *static_cast<void**>(list)));
      }
    }
    bytes_ = 0;
  }

 private:
  static constexpr std::size_t kStep = 16;
  static constexpr std::size_t kIsMapped = 2;

  static void*& MarkOf(void* block) { return static_cast<void**>(block)[1]; }
  // Of the list from this block on. The smallest has room for three words.
  static std::size_t& LengthAt(void* block) {
    return static_cast<std::size_t*>(block)[2];
  }

  // Until the next request.
  bool is_bypassed_ = false;
  std::size_t bytes_ = 0;
  std::array<void*, (kLargestBlock / kStep) + 2> lists_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_BLOCK_CACHE_H_
