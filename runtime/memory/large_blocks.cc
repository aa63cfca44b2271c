#include "runtime/memory/large_blocks.h"

#include <algorithm>
#include <span>

#include "runtime/base/system.h"

namespace sluice::runtime {

void* LargeBlocks::Take(std::size_t size) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return nullptr;
  // glibc rounds a mapped block up to whole pages.
  const auto fits = [&](std::size_t room) {
    return room >= size && room - size <= PageSize();
  };
  for (std::size_t i = count_; i-- > 0;) {
    if (fits(blocks_[i].size)) return Remove(i);
  }
  for (FreedSize& freed : sizes_) freed.is_wanted |= fits(freed.size);
  return nullptr;
}

bool LargeBlocks::Keep(void* block, std::size_t size) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock || size > kMostBytes) return false;
  const auto* const freed = std::ranges::find(sizes_, size, &FreedSize::size);
  if (freed == sizes_.end())
    sizes_[next_size_++ % sizes_.size()] = {size, false};
  if (freed == sizes_.end() || !freed->is_wanted) return false;
  const std::span kept = std::span(blocks_).first(count_);
  if (const auto same = std::ranges::find(kept, block, &Block::start);
      same != kept.end()) {
    // glibc now sees the block freed twice, and aborts.
    free_(Remove(same - kept.begin()));
    return false;
  }
  while (count_ == kMostBlocks || bytes_ + size > kMostBytes) free_(Remove(0));
  blocks_[count_++] = {block, size};
  bytes_ += size;
  return true;
}

void LargeBlocks::Empty() {
  const std::unique_lock lock(lock_, std::try_to_lock);
  while (lock && count_ > 0) free_(Remove(0));
}

void LargeBlocks::Repay(std::size_t size) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return;
  while (credit_ < size && bytes_ > kSlackBytes) {
    credit_ += blocks_[0].size;
    free_(Remove(0));
  }
  credit_ -= std::min(credit_, size);
}

void* LargeBlocks::Remove(std::size_t index) {
  const Block block = blocks_[index];
  std::shift_left(blocks_.begin() + index, blocks_.begin() + count_--, 1);
  bytes_ -= block.size;
  return block.start;
}

}  // namespace sluice::runtime
