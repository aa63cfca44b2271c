// Which ranks hold the current value of each byte of the program's memory,
// after all that has been submitted.
#ifndef SLUICE_RUNTIME_CLUSTER_HOLDERS_H_
#define SLUICE_RUNTIME_CLUSTER_HOLDERS_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory_resource>

#include "runtime/call/footprint.h"

namespace sluice::runtime {

using RankSet = std::uint64_t;

inline constexpr RankSet Only(int rank) { return RankSet{1} << rank; }

// Rank 0's copy is the program's memory. While another rank holds a byte, rank
// 0 also has its *twin*: the value that was last sent or taken back.
struct Held {
  bool operator==(const Held&) const = default;
  bool by(int rank) const { return (ranks & Only(rank)) != 0; }

  RankSet ranks = Only(0);
  // Code that the analyzer does not understand has run since, so the others'
  // copies count only where the program's memory still equals the twin.
  bool is_unchecked = false;
  // Each holder computed it for itself, and the twin is out of date.
  bool is_untwinned = false;
};

class Holders {
 public:
  // Calls visit(part, held) for the parts of `bytes` in order.
  template <typename Visit>
  void ForEach(const Interval& bytes, Visit visit) const {
    auto run = std::prev(runs_.upper_bound(bytes.begin));
    for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
      const Held& held = (run++)->second;
      const std::uintptr_t end =
          run == runs_.end() ? bytes.end : std::min(run->first, bytes.end);
      visit(Interval{at, end}, held);
      at = end;
    }
  }

  // Replaces each part's state by change(held).
  template <typename Change>
  void Update(const Interval& bytes, Change change) {
    auto run = std::prev(runs_.upper_bound(bytes.begin));
    for (std::uintptr_t at = bytes.begin; at < bytes.end;) {
      auto next = std::next(run);
      const Held held = change(run->second);
      if (held != run->second) {
        if (next == runs_.end() || next->first > bytes.end)
          next = runs_.emplace_hint(next, bytes.end, run->second);
        if (run->first < at) run = runs_.emplace_hint(next, at, held);
        run->second = held;
      }
      JoinWithPrevious(run);
      if (next == runs_.end()) return;
      at = next->first;
      run = next;
    }
    JoinWithPrevious(run);
  }

  std::size_t size() const { return runs_.size(); }

 private:
  using Runs = std::pmr::map<std::uintptr_t, Held>;

  void JoinWithPrevious(Runs::iterator run) {
    if (run != runs_.begin() && std::prev(run)->second == run->second)
      runs_.erase(run);
  }

  std::pmr::unsynchronized_pool_resource nodes_;
  // Each lasts until the next begins.
  Runs runs_{{{0, Held()}}, &nodes_};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_HOLDERS_H_
