// Keeps a fact about each byte of memory, such as which ranks or devices have a
// copy of it. Neighbouring bytes that agree share one entry, so the cost
// follows the number of ranges and not their size. Not thread-safe.
#ifndef SLUICE_RUNTIME_BASE_INTERVAL_MAP_H_
#define SLUICE_RUNTIME_BASE_INTERVAL_MAP_H_

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/base/interval.h"

namespace sluice::runtime {

// At first every byte has T().
template <typename T, typename Allocator =
                          std::allocator<std::pair<const std::uintptr_t, T>>>
class IntervalMap {
 public:
  explicit IntervalMap(const Allocator& allocator = {})
      : runs_({{0, T()}}, allocator) {}

  // Calls visit(part, value) for the parts of `bytes` in order.
  template <typename Visit>
  void ForEach(const Interval& bytes, Visit visit) const {
    auto run = std::prev(runs_.upper_bound(bytes.begin));
    for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
      const T& value = (run++)->second;
      const std::uintptr_t end =
          run == runs_.end() ? bytes.end : std::min(run->first, bytes.end);
      visit(Interval{at, end}, value);
      at = end;
    }
  }

  // Replaces each part's value by change(value).
  template <typename Change>
  void Update(const Interval& bytes, Change change) {
    auto run = std::prev(runs_.upper_bound(bytes.begin));
    for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
      auto next = std::next(run);
      const T value = change(run->second);
      if (value != run->second) {
        if (next == runs_.end() || next->first > bytes.end)
          next = runs_.emplace_hint(next, bytes.end, run->second);
        if (run->first < at) run = runs_.emplace_hint(next, at, value);
        run->second = value;
      }
      JoinWithPrevious(run);
      if (next == runs_.end()) return;
      at = next->first;
      run = next;
    }
    JoinWithPrevious(run);
  }

  void Set(const Interval& bytes, const T& value) {
    Update(bytes, [&](const T& /*old*/) { return value; });
  }

  bool IsAll(const Interval& bytes, const T& value) const {
    const auto next = runs_.upper_bound(bytes.begin);
    return std::prev(next)->second == value &&
           (next == runs_.end() || next->first >= bytes.end);
  }
  std::size_t size() const { return runs_.size(); }

 private:
  using Runs = std::map<std::uintptr_t, T, std::less<>, Allocator>;

  void JoinWithPrevious(typename Runs::iterator run) {
    if (run != runs_.begin() && std::prev(run)->second == run->second)
      runs_.erase(run);
  }

  Runs runs_;  // Each lasts until the next begins.
};

class IntervalSet {
 public:
  bool empty() const { return map_.size() == 1; }
  bool Overlaps(const Interval& bytes) const {
    return !map_.IsAll(bytes, false);
  }
  void Add(const Interval& bytes) { map_.Set(bytes, true); }
  void Remove(const Interval& bytes) { map_.Set(bytes, false); }

  // These visit the parts of `bytes` that are in the set, or are not, in order.
  template <typename Visit>
  void ForEachIn(const Interval& bytes, Visit visit) const {
    map_.ForEach(bytes, [&](const Interval& part, bool is_in) {
      if (is_in) visit(part);
    });
  }
  template <typename Visit>
  void ForEachGap(const Interval& bytes, Visit visit) const {
    map_.ForEach(bytes, [&](const Interval& part, bool is_in) {
      if (!is_in) visit(part);
    });
  }

  std::uintptr_t CountIn(const Interval& bytes) const {
    std::uintptr_t count = 0;
    ForEachIn(bytes, [&](const Interval& part) { count += SizeOf(part); });
    return count;
  }

 private:
  IntervalMap<bool> map_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_INTERVAL_MAP_H_
