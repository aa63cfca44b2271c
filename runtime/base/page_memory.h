// The runtime's tables must not disturb the program's heap, or call a malloc
// that the program has replaced. They come straight from the kernel instead,
// and cost nothing until they are touched.
#ifndef SLUICE_RUNTIME_BASE_PAGE_MEMORY_H_
#define SLUICE_RUNTIME_BASE_PAGE_MEMORY_H_

#include <sys/mman.h>

#include <cstddef>
#include <memory_resource>
#include <new>

namespace sluice::runtime {

class PageMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }
  void do_deallocate(void* pages, std::size_t bytes,
                     std::size_t /*alignment*/) override {
    munmap(pages, bytes);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

// Gives nothing back until it is destroyed. Not thread-safe.
class Arena {
 public:
  std::pmr::memory_resource* resource() { return &buffer_; }

  template <typename T, typename... Args>
  T* New(Args&&... args) {
    return new (buffer_.allocate(sizeof(T), alignof(T)))
        T(std::forward<Args>(args)...);
  }

 private:
  PageMemory pages_;
  std::pmr::monotonic_buffer_resource buffer_{std::size_t{64} << 10, &pages_};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_PAGE_MEMORY_H_
