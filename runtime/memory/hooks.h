// A memory budget, recycling and constant files must all hear of the program's
// allocations and mappings. So the runtime interposes on malloc, mmap and their
// relatives. Each call goes straight on to the library or the kernel, unless
// one of those features is on.
#ifndef SLUICE_RUNTIME_MEMORY_HOOKS_H_
#define SLUICE_RUNTIME_MEMORY_HOOKS_H_

#include "runtime/memory/constant_files.h"
#include "runtime/memory/store.h"

namespace sluice::runtime {

// These precede the program's code. Each returns false, and is told nothing, if
// the program's calls reach some other library first.

// Calls made while `is_inside_runtime` holds are not the program's.
bool TellOfHeap(Store& store, bool (*is_inside_runtime)());
// Has a process that ends by _exit or quick_exit, and so runs no destructor,
// say whether it passed its budget.
void WatchQuickExits(bool has_dpdk);
// Either may be null.
bool TellOfMappings(Store* store, ConstantFiles* files);

// Spares guards their system calls, if the program's mprotect comes here.
void WatchProtection();

// Has the calling thread recycle its blocks. Call at most once, and never with
// TellOfHeap.
void CacheFreedBlocks();

// After that: whether the program's blocks are glibc's, and reach it by way of
// these hooks alone.
bool IsHeapPlain();
// As sluice_block_size.
long BlockBound(const void* block);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_HOOKS_H_
