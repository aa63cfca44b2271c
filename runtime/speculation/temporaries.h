// A heap for the blocks that a task frees before it ends. It is one stretch of
// addresses, so one comparison shows that an access is private. Its tables lie
// elsewhere, where a task that runs on wrong values cannot damage them.
//
// Not thread-safe.
#ifndef SLUICE_RUNTIME_SPECULATION_TEMPORARIES_H_
#define SLUICE_RUNTIME_SPECULATION_TEMPORARIES_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "runtime/base/reserved.h"

namespace sluice::runtime {

class Temporaries {
 public:
  static constexpr std::size_t kBytes = std::size_t{1} << 30;
  static constexpr std::size_t kAlignment = 16;

  // `memory` has kBytes. Throws std::bad_alloc.
  explicit Temporaries(char* memory)
      : memory_(memory),
        blocks_(
            static_cast<Block*>(Reserve(kBytes / kAlignment * sizeof(Block)))) {
  }

  bool Holds(const void* block) const { return OffsetOf(block) < kBytes; }
  bool empty() const { return live_ == 0; }
  std::size_t used() const { return top_ * kAlignment; }

  // Null if it is full.
  void* Allocate(std::size_t size, std::uint32_t origin) {
    if (size > kBytes) return nullptr;
    const std::uint8_t size_class = ClassOf(size);
    std::uint32_t index = free_[size_class];
    if (index != 0) {
      free_[size_class] = blocks_[index].link;
    } else {
      const std::size_t units = UnitsOf(size_class);
      if (top_ + units > kBytes / kAlignment) return nullptr;
      index = std::exchange(top_, top_ + units);
    }
    blocks_[index] = {origin, size_class, true};
    ++live_;
    return memory_ + (index * kAlignment);
  }

  // False if that is no live block.
  bool Free(void* address) {
    const std::size_t index = OffsetOf(address) / kAlignment;
    Block& block = blocks_[index];
    if (index >= top_ || !block.is_live) return false;
    block.is_live = false;
    block.link = std::exchange(free_[block.size_class], index);
    --live_;
    return true;
  }

  std::size_t SizeOf(const void* address) const {
    return UnitsOf(blocks_[OffsetOf(address) / kAlignment].size_class) *
           kAlignment;
  }

  template <typename Visit>
  void ForEachLiveOrigin(Visit visit) const {
    for (std::size_t i = 1; i < top_; i += UnitsOf(blocks_[i].size_class)) {
      if (blocks_[i].is_live) visit(blocks_[i].link);
    }
  }

  void Clear() {
    if (used() > kKeptBytes) {
      Wipe(memory_, used());
      Wipe(blocks_, top_ * sizeof(Block));
    }
    free_ = {};
    top_ = 1;
    live_ = 0;
  }

  // More than this goes back to the system between tasks.
  static constexpr std::size_t kKeptBytes = 64 << 20;

 private:
  struct Block {
    // The origin of a live block, and for a free one the next.
    std::uint32_t link;
    std::uint8_t size_class;
    bool is_live;
  };

  // Up to 8 units each size has a class, and then each doubling has four.
  static std::uint8_t ClassOf(std::size_t size) {
    const std::size_t last = size == 0 ? 0 : (size - 1) / kAlignment;
    if (last < 8) return last;
    const int shift = std::bit_width(last) - 3;
    return (4 * shift) + (last >> shift);
  }
  static std::size_t UnitsOf(std::uint8_t size_class) {
    if (size_class < 8) return size_class + 1;
    return std::size_t{5U + (size_class % 4)} << (size_class / 4 - 1);
  }
  std::size_t OffsetOf(const void* block) const {
    return reinterpret_cast<std::uintptr_t>(block) -
           reinterpret_cast<std::uintptr_t>(memory_);
  }

  char* const memory_;
  // For each unit at which a block starts. Unit 0 stands for none.
  Block* const blocks_;
  std::size_t top_ = 1;
  std::size_t live_ = 0;
  std::array<std::uint32_t, 128> free_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_TEMPORARIES_H_
