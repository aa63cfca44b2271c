// Programs that make a new matrix for each operation spend their time in the
// allocator and in page faults. So one thread keeps the blocks that it frees,
// small ones in a BlockCache and large ones in LargeBlocks, for its next
// requests. On other threads, nothing is kept or taken.
#ifndef SLUICE_RUNTIME_MEMORY_RECYCLING_H_
#define SLUICE_RUNTIME_MEMORY_RECYCLING_H_

#include <cstddef>

#include "runtime/memory/block_cache.h"

// NOLINTBEGIN(readability-identifier-naming): glibc's names
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);
}
// NOLINTEND(readability-identifier-naming)

namespace sluice::runtime {

// Whether blocks are laid out as BlockCache expects.
bool AreBlocksUsual();

// Makes the caller that thread. False if it cannot be. Call at most once, and
// only if blocks are usual.
bool StartRecycling(bool may_keep_large_blocks);

// Only one thread has one, which spares it locks and any work at its exit.
[[gnu::tls_model(
    "initial-exec")]] extern constinit thread_local BlockCache* block_cache;

// These give null if they have no such block.
inline void* TakeSmallBlock(std::size_t size) {
  return block_cache == nullptr ? nullptr : block_cache->Take(size);
}
void* TakeLargeBlock(std::size_t size, bool zeroes);

// These give false if the caller must free the block.
inline bool KeepSmallBlock(void* block) {
  return block_cache != nullptr && block_cache->Keep(block, __libc_free);
}
bool KeepLargeBlock(void* block);

// Precedes a request to the C library or the kernel.
void MakeRoomFor(std::size_t size);
void FreeKeptBlocks();

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_RECYCLING_H_
