#include "runtime/base/reserved.h"

#include <sys/resource.h>

#include <array>
#include <new>

#include "runtime/base/system.h"

namespace sluice::runtime {
namespace {

void* MapZeros(std::size_t bytes) {
  return MapDirectly(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool AreNewPagesLocked() {
  void* const page = MapZeros(1);
  if (page == MAP_FAILED) return true;
  const bool is_locked = madvise(page, 1, MADV_DONTNEED) != 0;
  syscall(SYS_munmap, page, 1);
  return is_locked;
}

}  // namespace

bool IsAddressSpaceFree() {
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
      return false;
  }
  std::array<char, 8> room;
  return !KeptFile::Open("/proc/sys/vm/overcommit_memory", O_RDONLY)
              .Read(room)
              .starts_with('2') &&
         !AreNewPagesLocked();
}

void* Reserve(std::size_t bytes) {
  void* const pages = AreNewPagesLocked() ? MAP_FAILED : MapZeros(bytes);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  for (const int advice : {MADV_NOHUGEPAGE, MADV_DONTDUMP, MADV_DONTFORK})
    madvise(pages, bytes, advice);
  return pages;
}

void Wipe(void* pages, std::size_t bytes) {
  if (madvise(pages, bytes, MADV_DONTNEED) != 0)
    __builtin_memset(pages, 0, bytes);
}

}  // namespace sluice::runtime
