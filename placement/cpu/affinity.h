// A task is faster on the core whose cache holds its input. This remembers
// which cores last wrote a few regions of memory, and sends tasks there.
#ifndef SLUICE_PLACEMENT_CPU_AFFINITY_H_
#define SLUICE_PLACEMENT_CPU_AFFINITY_H_

#include <algorithm>
#include <array>
#include <cstdint>

namespace sluice::placement {

// The bytes [begin, end), which an op visits downwards if `descending`.
struct Region {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  bool descending = false;
};

// Adjacent cores, counted from the submitter's, that share an op evenly.
struct CoreRange {
  int first = 0;
  int count = 1;
  bool reversed = false;

  int operator[](int i) const { return first + (reversed ? count - 1 - i : i); }
};

class Affinity {
 public:
  // Chooses `count` of the `cores` for an op that mostly touches `region`.
  // Unknown memory always gets the same cores, so that its ranges return to
  // their cores on every iteration.
  CoreRange Place(const Region& region, int count, int cores) const {
    for (unsigned age = 1; age <= kEntries; ++age) {
      const auto& [held, range] = entries_[(next_ - age) % kEntries];
      if (region.begin < held.begin || region.begin >= held.end) continue;
      const bool falling = held.descending != range.reversed;
      const bool reversed = falling != region.descending;
      if (count == cores) return {.count = count, .reversed = reversed};
      const std::uintptr_t share =
          (held.end - held.begin - 1) / range.count + 1;
      const std::uintptr_t last = std::min(region.end, held.end) - 1;
      const auto part = static_cast<int>(
          ((falling ? last : region.begin) - held.begin) / share);
      const int first = range.first + (falling ? range.count - 1 - part : part);
      return {.first = std::clamp(first, 0, cores - count),
              .count = count,
              .reversed = reversed};
    }
    return {.count = count};
  }

  void Record(const Region& region, const CoreRange& range) {
    entries_[next_++ % kEntries] = {.region = region, .range = range};
  }

 private:
  static constexpr unsigned kEntries = 16;

  struct Entry {
    Region region;
    CoreRange range;
  };

  std::array<Entry, kEntries> entries_;
  unsigned next_ = 0;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CPU_AFFINITY_H_
