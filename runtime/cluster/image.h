// A kernel must run on a rank's copies of the program's memory with its strides
// and alignments unchanged. So a byte's copy lies at its own address with the
// highest bit flipped, where a process has nothing. Rank 0 keeps its shadow
// copies there. Only pages that are touched take memory.
#ifndef SLUICE_RUNTIME_CLUSTER_IMAGE_H_
#define SLUICE_RUNTIME_CLUSTER_IMAGE_H_

#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/base/interval_map.h"

namespace sluice::runtime {

class Image {
 public:
  Image();

  // Whether the bytes keep their distance from `pointer` in every image.
  bool Admits(std::uintptr_t pointer, const Interval& bytes) const {
    return bytes.end < 2 * flipped_ &&
           ((pointer ^ bytes.begin) | (pointer ^ bytes.end)) < flipped_;
  }

  std::byte* At(std::uintptr_t address) const {
    return std::bit_cast<std::byte*>(address ^ flipped_);
  }
  Interval PlaceOf(const Interval& bytes) const {
    const std::uintptr_t begin = bytes.begin ^ flipped_;
    return {begin, begin + (bytes.end - bytes.begin)};
  }

  // Makes room for the copies. It ends the job if there is none.
  void Cover(const Interval& bytes);
  // Requires whole pages.
  void Drop(const Interval& bytes);

 private:
  const std::uintptr_t flipped_;
  IntervalSet covered_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_IMAGE_H_
