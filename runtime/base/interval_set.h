// A set of bytes, as ordered intervals that do not touch.
#ifndef SLUICE_RUNTIME_BASE_INTERVAL_SET_H_
#define SLUICE_RUNTIME_BASE_INTERVAL_SET_H_

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/call/footprint.h"

namespace sluice::runtime {

inline constexpr Interval kAllMemory = {.begin = 0, .end = UINTPTR_MAX};

class IntervalSet {
 public:
  bool empty() const { return begins_.empty(); }

  bool Overlaps(const Interval& bytes) const {
    const auto first = begins_.upper_bound(bytes.begin);
    return first != begins_.end() && first->second < bytes.end;
  }

  // Visits the parts of `bytes` that are in the set, in order.
  template <typename Visit>
  void ForEachIn(const Interval& bytes, Visit visit) const {
    for (auto at = begins_.upper_bound(bytes.begin);
         at != begins_.end() && at->second < bytes.end; ++at) {
      visit(Interval{std::max(at->second, bytes.begin),
                     std::min(at->first, bytes.end)});
    }
  }

  template <typename Visit>
  void ForEachGap(const Interval& bytes, Visit visit) const {
    std::uintptr_t done = bytes.begin;
    ForEachIn(bytes, [&](const Interval& part) {
      if (done < part.begin) visit(Interval{done, part.begin});
      done = part.end;
    });
    if (done < bytes.end) visit(Interval{done, bytes.end});
  }

  std::uintptr_t CountIn(const Interval& bytes) const {
    std::uintptr_t count = 0;
    ForEachIn(bytes,
              [&](const Interval& part) { count += part.end - part.begin; });
    return count;
  }

  void Add(Interval bytes) {
    auto at = begins_.lower_bound(bytes.begin);
    if (at != begins_.end() && at->second <= bytes.begin &&
        bytes.end <= at->first)
      return;
    for (; at != begins_.end() && at->second <= bytes.end;
         at = begins_.erase(at))
      bytes = {std::min(at->second, bytes.begin),
               std::max(at->first, bytes.end)};
    begins_.emplace_hint(at, bytes.end, bytes.begin);
  }

  void Remove(const Interval& bytes) {
    auto at = begins_.upper_bound(bytes.begin);
    while (at != begins_.end() && at->second < bytes.end) {
      if (at->second < bytes.begin)
        begins_.emplace_hint(at, bytes.begin, at->second);
      if (at->first > bytes.end) {
        at->second = bytes.end;
        return;
      }
      at = begins_.erase(at);
    }
  }

 private:
  std::map<std::uintptr_t, std::uintptr_t> begins_;  // By end.
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_INTERVAL_SET_H_
