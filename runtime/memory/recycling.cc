#include "runtime/memory/recycling.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "runtime/base/reserved.h"
#include "runtime/base/system.h"
#include "runtime/base/thread_state.h"
#include "runtime/memory/large_blocks.h"

namespace sluice::runtime {

constinit thread_local BlockCache* block_cache = nullptr;

namespace {

constinit thread_local bool keeps_large_blocks = false;
constinit LargeBlocks large_blocks(__libc_free);

// Freeing a shorter mapping teaches glibc to use its heap for that size. And
// one that was never filled would cost more to clear than to map again.
bool IsWorthKeeping(void* block, std::size_t size) {
  constexpr std::size_t kAlwaysMapped = 32 << 20;
  if (!BlockCache::IsMapped(block)) return size > BlockCache::kLargestBlock;
  if (size < kAlwaysMapped) return false;
  const KeptErrno kept;
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  const auto is_resident = [&](std::size_t eighths) {
    const std::uintptr_t page = (start + (size / 8 * eighths)) & -PageSize();
    unsigned char state = 0;
    mincore(reinterpret_cast<void*>(page), 1, &state);
    return (state & 1) != 0;
  };
  // It may still have a guard page in it.
  return std::ranges::all_of(std::array{1, 3, 5, 7}, is_resident) &&
         syscall(SYS_mprotect, start & -PageSize(), size + (start % PageSize()),
                 PROT_READ | PROT_WRITE) == 0;
}

}  // namespace

bool AreBlocksUsual() {
  constexpr std::size_t kSize = 100;
  void* const probe = __libc_malloc(kSize);
  const bool is_usual =
      probe != nullptr &&
      (BlockCache::HeaderOf(probe) & ~7UL) == BlockCache::ChunkFor(kSize);
  __libc_free(probe);
  return is_usual;
}

bool StartRecycling(bool may_keep_large_blocks) {
  static BlockCache cache;
  // That asks glibc to fill each block.
  if (std::getenv("MALLOC_PERTURB_") != nullptr) return false;
  block_cache = &cache;
  keeps_large_blocks = may_keep_large_blocks && IsAddressSpaceFree();
  return true;
}

// glibc would have mapped a mapped one anew, and programs count on its zeros.
void* TakeLargeBlock(std::size_t size, bool zeroes) {
  void* const block = size > BlockCache::kLargestBlock && keeps_large_blocks
                          ? large_blocks.Take(size)
                          : nullptr;
  if (block != nullptr && (zeroes || BlockCache::IsMapped(block)))
    std::memset(block, 0, size);
  return block;
}

bool KeepLargeBlock(void* block) {
  if (!keeps_large_blocks) return false;
  const std::size_t size = BlockCache::RoomIn(block);
  return IsWorthKeeping(block, size) && large_blocks.Keep(block, size);
}

void MakeRoomFor(std::size_t size) { large_blocks.MakeRoom(size); }

void FreeKeptBlocks() {
  large_blocks.Empty();
  if (block_cache != nullptr) block_cache->Empty(__libc_free);
}

}  // namespace sluice::runtime
