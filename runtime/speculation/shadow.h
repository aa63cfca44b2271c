// A task must not change the program's memory before it commits, so it works on
// a shadow copy of the bytes that it touches, with a few bits for each. The
// copy lies at a fixed distance from the original, so an array stays an array
// and keeps its alignment. Not thread-safe.
#ifndef SLUICE_RUNTIME_SPECULATION_SHADOW_H_
#define SLUICE_RUNTIME_SPECULATION_SHADOW_H_

#include <array>
#include <cstdint>

#include "runtime/speculation/page_roles.h"

namespace sluice::runtime {

// A bit for each byte of an aligned 64.
struct ByteStates {
  // The copy has its value, because the task has read or written it.
  std::uint64_t known;
  std::uint64_t written;
  // The task has logged terms to add to it.
  std::uint64_t summed;
  // It is in a block that the task has allocated, and so needs no copy.
  std::uint64_t fresh;
};

// For one region. Arguments must lie in it.
class ShadowRegion {
 public:
  using State = std::uint64_t ByteStates::*;

  // The states that some byte has, and those that some byte lacks.
  struct Survey {
    ByteStates some;
    ByteStates lacking;
  };

  // Throws std::bad_alloc.
  void Map(std::uintptr_t address);
  bool Holds(std::uintptr_t address) const {
    return address - begin_ < kRegionBytes;
  }
  std::intptr_t shift() const { return shift_; }
  char* CopyOf(std::uintptr_t address) const {
    return reinterpret_cast<char*>(address + shift_);
  }

  // Calls visit(states, mask, address) for each 64 bytes, until it gives false.
  template <typename Visit>
  void ForEachLine(const Interval& bytes, Visit visit) const {
    std::uint64_t mask = ~std::uint64_t{0} << bytes.begin % 64;
    for (std::uintptr_t at = bytes.begin & -64; at < bytes.end; at += 64) {
      if (bytes.end - at < 64) mask &= ~(~std::uint64_t{0} << (bytes.end - at));
      if (!visit(states_[(at - begin_) / 64], mask, at)) return;
      mask = ~std::uint64_t{0};
    }
  }

  Survey Look(const Interval& bytes) const;
  bool All(const Interval& bytes, State state) const;
  void Set(const Interval& bytes, const ByteStates& which);
  void Clear(const Interval& bytes, const ByteStates& which);
  // Widens bytes that have the state, by nearby ones that have it too.
  Interval Widen(const Interval& bytes, State state) const;

  // How many of its pages take memory. Release requires that no bit is set.
  std::size_t pages() const { return pages_; }
  void Release();

 private:
  bool IsUnused(const Interval& bytes) const;

  std::uintptr_t begin_ = 0;
  std::intptr_t shift_ = 0;
  ByteStates* states_ = nullptr;
  bool* is_page_used_ = nullptr;
  std::size_t pages_ = 0;
};

class Shadow {
 public:
  ShadowRegion* Find(std::uintptr_t address) {
    for (ShadowRegion& region : std::span(regions_).first(count_)) {
      if (region.Holds(address)) return &region;
    }
    return nullptr;
  }
  // Throws std::bad_alloc, and faults if the address is wild.
  ShadowRegion& RegionOf(std::uintptr_t address) {
    ShadowRegion* const found = Find(address);
    return found != nullptr ? *found : Add(address);
  }

  std::size_t pages() const;
  // Gives its memory back if it holds more than this. No bit may be set.
  void Trim(std::size_t most_bytes);

 private:
  ShadowRegion& Add(std::uintptr_t address);

  std::size_t count_ = 0;
  std::array<ShadowRegion, 64> regions_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_SHADOW_H_
