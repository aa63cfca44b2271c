#include "runtime/memory/hooks.h"

#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <utility>

#include "runtime/base/loaded_objects.h"
#include "runtime/base/memory_access.h"
#include "runtime/base/thread_state.h"
#include "runtime/libc/aliases.h"
#include "runtime/libc/rebinding.h"
#include "runtime/memory/recycling.h"

namespace sluice::runtime {
namespace {

// The first four are all that a call reads when nobody listens.
std::size_t least_size = SIZE_MAX;
std::uintptr_t heap_begin = 0;
std::size_t heap_size = 0;
SmallBlockCount* small_blocks = nullptr;
Store* heap_store = nullptr;
bool (*is_runtimes_call)() = nullptr;
Store* mapping_store = nullptr;
ConstantFiles* constant_files = nullptr;

// A child of vfork shares these variables, and is not the one to report.
pid_t budgeted_process = 0;
bool uses_dpdk = false;
bool is_heap_plain = false;
// Whether this thread is in a call that a hook makes to the store.
[[gnu::tls_model("initial-exec")]] thread_local bool is_in_store = false;

bool IsForStore(std::size_t size) {
  return size >= least_size && heap_store != nullptr && !is_runtimes_call();
}

bool IsInStore(void* block) {
  return reinterpret_cast<std::uintptr_t>(block) - heap_begin < heap_size;
}

template <typename Call>
void KeepingErrno(Call call) {
  const KeptErrno kept;
  const bool was_in_store = std::exchange(is_in_store, true);
  try {
    call();
  } catch (const std::bad_alloc&) {
    std::abort();  // There is no room for a few bytes of a table.
  }
  is_in_store = was_in_store;
}

[[gnu::noinline]] void* Allocate(std::size_t size, bool zeroes,
                                 std::size_t alignment = 1) {
  void* block = nullptr;
  KeepingErrno([&] { block = heap_store->Allocate(size, zeroes, alignment); });
  if (block == nullptr) errno = ENOMEM;
  return block;
}

[[gnu::noinline]] void Free(void* block) {
  KeepingErrno([&] { heap_store->Free(block); });
}

template <typename Function>
Function* Next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::size_t UsableSize(void* block) {
  if (IsInStore(block)) return heap_store->UsableSize(block);
  static auto* const next =
      Next<decltype(malloc_usable_size)>("malloc_usable_size");
  return next(block);
}

// `sign` is 1 for a new block of the C library's, and -1 for one to be freed.
[[gnu::noinline]] void CountIfSmall(void* block, int sign) {
  if (is_in_store || is_runtimes_call()) return;
  const std::size_t size = UsableSize(block);
  if (size < Store::kLeastRegion + PageSize())
    small_blocks->Add(sign * static_cast<std::int64_t>(size));
}

void* Counted(void* block) {
  if (small_blocks != nullptr) CountIfSmall(block, 1);
  return block;
}

// `allocate` calls the C library, which may find room once the caches are
// empty.
template <typename Call>
void* FromLibrary(std::size_t size, Call allocate) {
  MakeRoomFor(size);
  void* block = allocate();
  if (block == nullptr) {
    FreeKeptBlocks();
    block = allocate();
  }
  return Counted(block);
}

void* Aligned(void* block, std::size_t size) {
  return is_heap_plain ? BlockCache::OnCacheLine(block, size) : block;
}

[[gnu::noinline, maybe_unused]] void* AllocateUncached(std::size_t size) {
  if (void* const block = TakeLargeBlock(size, false)) return block;
  return IsForStore(size) ? Allocate(size, false) : FromLibrary(size, [=] {
    return Aligned(__libc_malloc(size), size);
  });
}

[[gnu::noinline]] void FreeUncached(void* block) {
  if (IsInStore(block)) return Free(block);
  if (small_blocks != nullptr) CountIfSmall(block, -1);
  if (!KeepLargeBlock(block)) __libc_free(block);
}

[[gnu::always_inline]] inline void FreeAnywhere(void* block) {
  if (block != nullptr && !KeepSmallBlock(block)) FreeUncached(block);
}

// The C++ library's operator, which calls malloc, and the new-handler.
void* (*library_new)(std::size_t) = nullptr;

void* QuickNew(std::size_t size) {
  void* const block = TakeSmallBlock(size);
  return block != nullptr ? block : library_new(size);
}

// Spares the program the way through that library, which takes longer than a
// cached block does.
void ShortenNewAndDelete() {
  auto* const quick_new = reinterpret_cast<void*>(QuickNew);
  auto* const quick_delete = reinterpret_cast<void*>(FreeAnywhere);
  const std::array<Binding, 6> shortcuts = {{{"_Znwm", quick_new},
                                             {"_Znam", quick_new},
                                             {"_ZdlPv", quick_delete},
                                             {"_ZdlPvm", quick_delete},
                                             {"_ZdaPv", quick_delete},
                                             {"_ZdaPvm", quick_delete}}};
  const bool is_librarys =
      std::ranges::all_of(shortcuts, [](const Binding& shortcut) {
        return IsInCxxLibrary(dlsym(RTLD_DEFAULT, shortcut.name));
      });
  // A failed search must not show in the program's dlerror.
  dlerror();
  if (!is_librarys) return;
  library_new =
      reinterpret_cast<decltype(library_new)>(dlsym(RTLD_DEFAULT, "_Znwm"));
  RebindProgram(shortcuts);
}

[[maybe_unused]] void* ReallocateInLibrary(void* old, std::size_t size) {
  if (small_blocks == nullptr && size == 0) return __libc_realloc(old, 0);
  if (small_blocks == nullptr)
    return FromLibrary(size, [=] { return __libc_realloc(old, size); });
  CountIfSmall(old, -1);
  void* const block = __libc_realloc(old, size);
  CountIfSmall(block == nullptr && size > 0 ? old : block, 1);
  return block;
}

// A block that grows gets room to spare, so that it is not copied each time.
[[gnu::noinline, maybe_unused]] void* Reallocate(void* old, std::size_t size) {
  const std::size_t had = UsableSize(old);
  if (IsInStore(old) && size <= had && size >= had / 2) return old;
  void* block = nullptr;
  if (size > 0) {
    const bool grows = old != nullptr && size > had && size <= PTRDIFF_MAX;
    block = IsForStore(size) ? Allocate(size + (grows ? size / 8 : 0), false)
                             : Counted(__libc_malloc(size));
    if (block == nullptr) return nullptr;
    if (old != nullptr) std::memcpy(block, old, std::min(had, size));
  }
  FreeAnywhere(old);
  return block;
}

[[maybe_unused]] bool IsAlignedForStore(std::size_t alignment,
                                        std::size_t size) {
  return IsForStore(size) && std::has_single_bit(alignment) &&
         alignment <= heap_size / 16;
}

Interval PagesAt(const void* start, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(start);
  return {begin, begin + RoundUp(size, PageSize())};
}

void BeforeChange(const void* start, std::size_t size) {
  if (heap_store == nullptr && constant_files == nullptr) return;
  KeepingErrno([&] {
    if (heap_store != nullptr) heap_store->Forget(PagesAt(start, size));
    if (constant_files != nullptr) constant_files->Forget(PagesAt(start, size));
  });
}

[[maybe_unused]] void* Map(void* at, std::size_t size, int protection,
                           int flags, int file, off_t offset) {
  if ((flags & MAP_FIXED) != 0) BeforeChange(at, size);
  MakeRoomFor(size);
  const bool is_of_file = (flags & MAP_ANONYMOUS) == 0;
  const bool is_covered = is_of_file && protection == PROT_READ &&
                          size >= Store::kLeastRegion &&
                          (flags & MAP_LOCKED) == 0;
  if (is_covered && mapping_store != nullptr) flags &= ~MAP_POPULATE;
  void* const start = MapDirectly(at, size, protection, flags, file, offset);
  if (start == MAP_FAILED) return start;
  sluice_note_mmap(protection, flags, file);
  if (!is_of_file) return start;
  KeepingErrno([&] {
    if (is_covered && mapping_store != nullptr)
      mapping_store->AddMapping(PagesAt(start, size), file, offset);
    if (constant_files == nullptr) return;
    if (is_covered) {
      constant_files->Add(PagesAt(start, size), file);
    } else if ((flags & MAP_SHARED) != 0) {
      constant_files->Distrust(file);
    }
  });
  return start;
}

void BeforeQuickExit() {
  if (budgeted_process == getpid() && !is_runtimes_call())
    heap_store->SayIfBudgetWasPassed(uses_dpdk);
}

// What the program itself reaches under this name.
template <typename Function>
Function* Global(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(nullptr, RTLD_LAZY), name));
}

bool IsOwn(const char* name) { return IsInRuntime(Global<void>(name)); }

}  // namespace

// A library ahead of this one may only watch the calls, and pass them on.
bool TellOfHeap(Store& store, bool (*is_inside_runtime)()) {
  heap_store = &store;
  is_runtimes_call = is_inside_runtime;
  heap_begin = store.heap().begin;
  heap_size = SizeOf(store.heap());
  least_size = Store::kLeastRegion;
  void* const block = Global<decltype(malloc)>("malloc")(least_size);
  const bool is_told = IsInStore(block);
  Global<decltype(free)>("free")(block);
  if (!is_told) least_size = SIZE_MAX;
  // The first call looks a symbol up, which may allocate.
  UsableSize(nullptr);
  small_blocks = &store.small_blocks();
  return is_told;
}

void WatchProtection() {
  if (IsOwn("mprotect")) sluice_find_readable_memory();
}

void CacheFreedBlocks() {
  if (!AreBlocksUsual()) return;
  is_heap_plain = std::ranges::all_of(
      std::array{"malloc", "calloc", "aligned_alloc", "free"}, IsOwn);
  if (StartRecycling(is_heap_plain) && is_heap_plain) ShortenNewAndDelete();
}

bool IsHeapPlain() { return is_heap_plain; }

long BlockBound(const void* block) {
  std::size_t header = 0;
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  if (start < sizeof header ||
      sluice_copy_if_mapped(&header, start - sizeof header, sizeof header) == 0)
    return 0;
  return static_cast<long>(header & PTRDIFF_MAX);
}

void WatchQuickExits(bool has_dpdk) {
  if (heap_store == nullptr) return;
  budgeted_process = getpid();
  uses_dpdk = has_dpdk;
  std::at_quick_exit(BeforeQuickExit);
}

bool TellOfMappings(Store* store, ConstantFiles* files) {
  if (!std::ranges::all_of(
          std::array{"mmap", "mmap64", "munmap", "mremap", "mprotect"}, IsOwn))
    return false;
  mapping_store = store;
  constant_files = files;
  return true;
}

// A sanitizer has an allocator of its own, and calls these before it has
// started.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// NOLINTBEGIN(readability-identifier-naming): glibc's names
#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept {
  void* const block = TakeSmallBlock(size);
  return block != nullptr ? block : AllocateUncached(size);
}

void* calloc(size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) {
    if (void* const block = TakeSmallBlock(bytes))
      return std::memset(block, 0, bytes);
    if (void* const block = TakeLargeBlock(bytes, true)) return block;
    if (IsForStore(bytes)) return Allocate(bytes, true);
  }
  return FromLibrary(
      bytes, [=] { return Aligned(__libc_calloc(count, size), bytes); });
}

void* realloc(void* old, size_t size) noexcept {
  return IsInStore(old) || IsForStore(size) ? Reallocate(old, size)
                                            : ReallocateInLibrary(old, size);
}

void free(void* block) noexcept { FreeAnywhere(block); }

int malloc_trim(size_t pad) noexcept {
  static auto* const next = Next<decltype(malloc_trim)>("malloc_trim");
  FreeKeptBlocks();
  return next(pad);
}

size_t malloc_usable_size(void* block) noexcept { return UsableSize(block); }

void* memalign(size_t alignment, size_t size) noexcept {
  return IsAlignedForStore(alignment, size)
             ? Allocate(size, false, alignment)
             : FromLibrary(size,
                           [=] { return __libc_memalign(alignment, size); });
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  static auto* const next = Next<decltype(aligned_alloc)>("aligned_alloc");
  return IsAlignedForStore(alignment, size)
             ? Allocate(size, false, alignment)
             : FromLibrary(size, [=] { return next(alignment, size); });
}

int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment))
    return EINVAL;
  void* const block =
      IsAlignedForStore(alignment, size)
          ? Allocate(size, false, alignment)
          : FromLibrary(size, [=] { return __libc_memalign(alignment, size); });
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

void _exit(int status) {
  BeforeQuickExit();
  while (true) syscall(SYS_exit_group, status);
}

void _Exit(int status) noexcept { _exit(status); }

void* mmap(void* at, size_t size, int protection, int flags, int file,
           off_t offset) noexcept {
  return Map(at, size, protection, flags, file, offset);
}

void* mmap64(void* at, size_t size, int protection, int flags, int file,
             off64_t offset) noexcept {
  return Map(at, size, protection, flags, file, offset);
}

int munmap(void* start, size_t size) noexcept {
  BeforeChange(start, size);
  const auto result = syscall(SYS_munmap, start, size);
  sluice_note_munmap();
  return static_cast<int>(result);
}

int mprotect(void* start, size_t size, int protection) noexcept {
  BeforeChange(start, size);
  sluice_note_mprotect(start, size, protection);
  return static_cast<int>(syscall(SYS_mprotect, start, size, protection));
}

void* mremap(void* old, size_t old_size, size_t size, int flags, ...) noexcept {
  void* to = nullptr;
  if ((flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0) {
    va_list rest;
    va_start(rest, flags);
    to = va_arg(rest, void*);
    va_end(rest);
  }
  if ((flags & MREMAP_FIXED) != 0) BeforeChange(to, size);
  BeforeChange(old, old_size);
  const auto start = syscall(SYS_mremap, old, old_size, size, flags, to);
  sluice_note_mremap();
  return reinterpret_cast<void*>(start);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
#endif

}  // namespace sluice::runtime
