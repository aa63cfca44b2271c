// Logs the program's large blocks when they are freed, and at exit. Every block
// of the program starts as zeros, so bytes that it never writes compare equal.

#include <execinfo.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {
namespace {

struct Block {
  uint64_t number;
  uint64_t size;
  CallStack stack;
};

struct Heap {
  std::mutex mutex;
  std::map<void*, Block> live;
  uint64_t count = 0;
  uint64_t content_bytes = 0;
  uint64_t nanoseconds = 0;
};

// The caller of the operator new that is now calling malloc.
__attribute__((tls_model("initial-exec"))) thread_local void* caller_of_new;

Heap& TheHeap() {
  static Heap& heap = *new Heap;
  return heap;
}

bool ForProgram(void* caller) {
  void* const outer = std::exchange(caller_of_new, nullptr);
  return IsProgram(outer ? outer : caller);
}

CallStack ProgramStack() {
  std::array<void*, 32> frames;
  const int depth = backtrace(frames.data(), frames.size());
  CallStack stack{};
  size_t count = 0;
  for (int i = 0; i < depth && count < stack.size(); ++i) {
    if (IsProgram(frames[i]))
      stack[count++] = Program().OffsetOfCall(frames[i]);
  }
  return stack;
}

// Requires the heap's mutex.
void LogBlock(Heap& heap, void* address, const Block& block) {
  const uint64_t start = Nanoseconds();
  LogMemory({.kind = LogRecord::Kind::kBlock,
             .first = block.number,
             .second = block.size,
             .stack = block.stack},
            address, heap.content_bytes);
  heap.nanoseconds += Nanoseconds() - start;
}

// A pointer may outlive its block, and the allocator may give the pages back,
// so the mappings at exit do not tell all that was ever an address.
void NoteAddresses(const void* address, size_t size) {
  constexpr int kStretchBits = 20;
  static std::array<std::atomic<uintptr_t>, 1 << 12> noted;
  const auto begin = reinterpret_cast<uintptr_t>(address);
  const uintptr_t first = begin >> kStretchBits;
  const uintptr_t last = (begin + size) >> kStretchBits;
  bool is_new = false;
  for (uintptr_t stretch = first; stretch <= last; ++stretch) {
    std::atomic<uintptr_t>& slot = noted[stretch % noted.size()];
    if (slot.load(std::memory_order_relaxed) == stretch) continue;
    slot.store(stretch, std::memory_order_relaxed);
    is_new = true;
  }
  if (!is_new) return;
  NoteMapping(begin, begin + size);
  Log({LogRecord::Kind::kMapping, first << kStretchBits,
       (last + 1) << kStretchBits});
}

// Takes on a block of the program's whose first `written` bytes are defined.
void* Adopt(void* address, size_t size, size_t written) {
  if (!address) return nullptr;
  std::memset(static_cast<char*>(address) + written, 0,
              malloc_usable_size(address) - written);
  NoteAddresses(address, size);
  if (size >= kLargeBlock) {
    const uint64_t start = Nanoseconds();
    const CallStack stack = ProgramStack();
    Heap& heap = TheHeap();
    const std::scoped_lock lock(heap.mutex);
    heap.live[address] = {OnMainThread() ? ++heap.count : 0, size, stack};
    heap.nanoseconds += Nanoseconds() - start;
  }
  return address;
}

// The map's own nodes are small, so they never come back for the mutex.
void Release(void* address, bool log) {
  if (!Recording() || malloc_usable_size(address) < kLargeBlock) return;
  Heap& heap = TheHeap();
  const std::scoped_lock lock(heap.mutex);
  const auto found = heap.live.find(address);
  if (found == heap.live.end()) return;
  if (log) LogBlock(heap, address, found->second);
  heap.live.erase(found);
}

void* Aligned(size_t alignment, size_t size, void* caller) {
  const bool ours = ForProgram(caller);
  void* const address = SLUICE_NEXT(memalign)(alignment, size);
  return ours ? Adopt(address, size, 0) : address;
}

}  // namespace

void FinishHeap() {
  Heap& heap = TheHeap();
  const std::scoped_lock lock(heap.mutex);
  for (const auto& [address, block] : heap.live) LogBlock(heap, address, block);
  Log({LogRecord::Kind::kOverhead, heap.nanoseconds});
}

// NOLINTBEGIN(readability-identifier-naming): glibc's names

SLUICE_INTERPOSE void* malloc(size_t size) noexcept {
  if (!ForProgram(__builtin_return_address(0)))
    return SLUICE_NEXT(malloc)(size);
  return Adopt(SLUICE_NEXT(calloc)(1, size), size, size);
}

SLUICE_INTERPOSE void* calloc(size_t count, size_t size) noexcept {
  void* const address = SLUICE_NEXT(calloc)(count, size);
  if (!ForProgram(__builtin_return_address(0))) return address;
  return Adopt(address, count * size, count * size);
}

SLUICE_INTERPOSE void* realloc(void* old, size_t size) noexcept {
  const bool ours = ForProgram(__builtin_return_address(0));
  const size_t kept = std::min(size, malloc_usable_size(old));
  Release(old, /*log=*/size == 0);
  void* const address = SLUICE_NEXT(realloc)(old, size);
  return ours ? Adopt(address, size, kept) : address;
}

SLUICE_INTERPOSE void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Aligned(alignment, size, __builtin_return_address(0));
}

SLUICE_INTERPOSE void* memalign(size_t alignment, size_t size) noexcept {
  return Aligned(alignment, size, __builtin_return_address(0));
}

SLUICE_INTERPOSE int posix_memalign(void** result, size_t alignment,
                                    size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1))) return EINVAL;
  void* const address = Aligned(alignment, size, __builtin_return_address(0));
  if (!address) return ENOMEM;
  *result = address;
  return 0;
}

SLUICE_INTERPOSE void free(void* address) noexcept {
  Release(address, /*log=*/true);
  SLUICE_NEXT(free)(address);
}

// The forms of operator new, under their linker names. Each notes its caller
// and goes on to the library's, which may itself call another of them.
#define SLUICE_INTERPOSE_NEW(name, parameters, arguments)            \
  SLUICE_INTERPOSE void* name parameters {                           \
    static auto* const next = Next<decltype(name)>(#name);           \
    if (!caller_of_new) caller_of_new = __builtin_return_address(0); \
    return next arguments;                                           \
  }

SLUICE_INTERPOSE_NEW(_Znwm, (size_t size), (size))
SLUICE_INTERPOSE_NEW(_Znam, (size_t size), (size))
SLUICE_INTERPOSE_NEW(_ZnwmSt11align_val_t, (size_t size, size_t to), (size, to))
SLUICE_INTERPOSE_NEW(_ZnamSt11align_val_t, (size_t size, size_t to), (size, to))

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::tools::recorder
