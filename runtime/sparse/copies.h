// Memory that every iteration of a sparse loop writes would make all of them
// conflict. So each part of the schedule gets a private copy, and the copies
// are merged in a fixed order.
#ifndef SLUICE_RUNTIME_SPARSE_COPIES_H_
#define SLUICE_RUNTIME_SPARSE_COPIES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/include/abi.h"

namespace sluice::runtime {

// Calls `visit` with a zero of the type of a copy's elements.
template <typename Copy, typename Visit>
void WithType(const Copy& copy, Visit visit) {
  const int size = copy.element_size;
  if (copy.merge != SLUICE_SUM_INTEGERS)
    return size == sizeof(float) ? visit(0.0F) : visit(0.0);
  if (size <= 2)
    return size == 1 ? visit(std::uint8_t{}) : visit(std::uint16_t{});
  size == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

class Copies {
 public:
  static constexpr int kMaxCopies = 8;

  // False if they would be too large, or cannot be read. The descriptions must
  // last until the next call. Requires an empty window. It throws
  // std::bad_alloc.
  bool Prepare(std::span<const sluice_copy> descriptions, unsigned parts);

  // Those that one merge goes through.
  std::size_t merged_bytes() const { return merged_bytes_; }

  // Where a part's copies lie. Number `parts` is as the program's memory.
  std::byte* RoomOf(unsigned part);
  std::size_t stride() const { return stride_; }
  std::size_t OffsetOf(std::size_t which) const { return offsets_[which]; }
  // Precedes writing to the program's memory.
  void AwaitOriginals() const;

  // Points the kernel's argument at a part's copies.
  void Redirect(unsigned part, std::byte* args);

  // Adds each part's changes to the program's memory, and to the other copies.
  void Merge();

 private:
  std::byte* CopyOf(std::size_t which, unsigned part) {
    return RoomOf(part) + offsets_[which];
  }
  template <typename T>
  void Merge(std::size_t which);

  std::span<const sluice_copy> descriptions_;
  unsigned parts_ = 0;
  std::vector<std::size_t> offsets_;
  std::size_t stride_ = 0;
  std::size_t merged_bytes_ = 0;
  std::vector<std::byte> room_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_COPIES_H_
