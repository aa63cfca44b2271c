// Learns a program's repeating sequence of accesses, to see past the window. It
// follows a cursor through the history: what came after the matching access
// last time will come again. Where the two part, it looks for the latest place
// at which the last two blocks followed each other.
#ifndef SLUICE_CACHE_SEQUENCE_H_
#define SLUICE_CACHE_SEQUENCE_H_

#include <cstdint>
#include <vector>

#include "cache/policy.h"

namespace sluice::cache {

class Sequence {
 public:
  // When a block was last seen, and what is expected of it.
  struct Forecast {
    Tick last = 0;
    // The ticks until its next use, or 0 if there is no telling.
    std::uint32_t gap = 0;
    bool is_read = false;
  };

  // An iteration of more than `history` accesses is not learned.
  Sequence(std::uint32_t blocks, std::uint32_t history);

  void Expect(BlockId block) const { __builtin_prefetch(&forecasts_[block]); }
  void Observe(Access access);

  const Forecast& Of(BlockId block) const { return forecasts_[block]; }
  // That of the latest access.
  Tick clock() const { return clock_; }
  // The length of the iteration that it has followed best, or 0.
  Tick period() const { return period_; }
  // Whether it has followed most of such an iteration.
  bool IsSettled() const { return period_ > 0 && 2 * evidence_ >= period_; }
  // Whether most recent returns to a block were not foreseen.
  bool IsLost() const { return surprise_ > kCertain * 3 / 4; }

 private:
  static constexpr int kCertain = 1 << 16;

  struct Entry {
    BlockId block = kNoBlock;
    // The ticks from the block's last access, or 0.
    std::uint32_t since = 0;
    // The ticks to its next access, and whether that read it.
    std::uint32_t gap : 31 = 0;
    std::uint32_t is_read : 1 = 0;
  };

  bool Remembers(Tick tick) const {
    return tick > 0 && clock_ - tick < history_.size();
  }
  Entry& At(Tick tick) { return history_[tick & (history_.size() - 1)]; }
  // Where to go on from after a surprise, or 0.
  Tick Recover(BlockId block, Tick last);

  std::vector<Entry> history_;
  std::vector<Forecast> forecasts_;
  Tick clock_ = 0;
  // The access that matches the latest, or 0, and how many have matched in a
  // row.
  Tick cursor_ = 0;
  Tick run_ = 0;
  Tick period_ = 0;
  // The run that `period_` rests on, which fades.
  Tick evidence_ = 0;
  int surprise_ = 0;
};

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_SEQUENCE_H_
