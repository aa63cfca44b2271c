// Tables that other threads read must never move, and their final size is not
// known. So each reserves address space for the most that it could need, and
// only the pages that it touches take memory.
#ifndef SLUICE_RUNTIME_BASE_RESERVED_H_
#define SLUICE_RUNTIME_BASE_RESERVED_H_

#include <cstddef>

namespace sluice::runtime {

// Whether untouched pages cost the program nothing. They do under a limit on
// its address space, without overcommit, and after mlockall.
bool IsAddressSpaceFree();

// Pages of zeros, which are never unmapped. Throws std::bad_alloc.
void* Reserve(std::size_t bytes);

// Makes them zeros again, and gives their memory back.
void Wipe(void* pages, std::size_t bytes);

// A vector of trivial elements, with a fixed capacity.
template <typename T>
class ReservedList {
 public:
  explicit ReservedList(std::size_t capacity)
      : data_(static_cast<T*>(Reserve(capacity * sizeof(T)))),
        capacity_(capacity) {}

  // Null if there is no room.
  T* Grow(std::size_t count = 1) {
    if (count > capacity_ - size_) return nullptr;
    size_ += count;
    return end() - count;
  }
  void clear() { size_ = 0; }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  std::size_t room() const { return capacity_ - size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& back() const { return data_[size_ - 1]; }

 private:
  T* const data_;
  const std::size_t capacity_;
  std::size_t size_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_RESERVED_H_
