// Which tasks of one op must follow which of another depends only on how both
// are cut, and on where one access lies relative to the other. A repeating
// sequence has few such patterns, even if its addresses change from layer to
// layer. So each is derived once, and replayed from here. Not thread-safe, and
// it allocates only when it is made.
#ifndef SLUICE_RUNTIME_WINDOW_DEPENDENCY_PATTERNS_H_
#define SLUICE_RUNTIME_WINDOW_DEPENDENCY_PATTERNS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "placement/cpu/cost_model.h"
#include "runtime/call/footprint.h"

namespace sluice::runtime {

class DependencyPatterns {
 public:
  // Cuts with the same one have the same boxes.
  using CutId = std::uint64_t;
  // For a cut into so few tasks that deriving is quicker than looking up.
  static constexpr CutId kFewTasks = 0;

  struct Side {
    const Access& access;
    CutId cut;
  };

  explicit DependencyPatterns(std::pmr::memory_resource* memory);

  CutId IdOf(std::span<const placement::Box> boxes);

  // Widens each later task's range to hold the earlier tasks that it overlaps.
  // `derive` does the same to the ranges that it is given.
  template <typename Derive>
  void Widen(Side earlier, Side later, std::span<TaskRange> ranges,
             Derive derive) {
    if (earlier.cut == kFewTasks || later.cut == kFewTasks)
      return derive(ranges);
    const auto [pattern, is_new] = Find(earlier, later, ranges.size());
    if (is_new) derive(pattern);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      ranges[i].first = std::min(ranges[i].first, pattern[i].first);
      ranges[i].last = std::max(ranges[i].last, pattern[i].last);
    }
  }

 private:
  // Entries that are found by their hashes, each with up to kMaxTasks values. A
  // new one may take the place of another.
  template <typename Key, typename Value>
  class Table {
   public:
    Table(std::size_t entries, std::pmr::memory_resource* memory);

    // Gives the number of the first entry in the set that `matches`, or else
    // that of a place for it, and whether it is such a place.
    template <typename Matches>
    std::pair<std::size_t, bool> Find(std::uint64_t hash, Matches matches);
    Key& KeyAt(std::size_t entry) const { return keys_[entry]; }
    Value* ValuesAt(std::size_t entry) const {
      return values_ + entry * placement::kMaxTasks;
    }

   private:
    // An entry's pages are not touched until it has a tag.
    Key* const keys_;
    Value* const values_;
    std::pmr::vector<std::uint8_t> tags_;
    std::size_t added_ = 0;
  };

  struct Cut {
    CutId id;
    std::size_t tasks;
  };
  // Both cuts, the accesses' sizes and distance, and their steps.
  using Shape = std::array<std::uint64_t, 5 + 2 * placement::kMaxDims>;

  // A new pattern has empty ranges.
  std::pair<std::span<TaskRange>, bool> Find(Side earlier, Side later,
                                             std::size_t tasks);

  Table<Cut, placement::Box> cuts_;
  Table<Shape, TaskRange> patterns_;
  CutId last_cut_ = kFewTasks;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_DEPENDENCY_PATTERNS_H_
