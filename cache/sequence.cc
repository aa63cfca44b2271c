#include "cache/sequence.h"

#include <algorithm>
#include <bit>

namespace sluice::cache {

Sequence::Sequence(std::uint32_t blocks, std::uint32_t history)
    : history_(std::bit_ceil(std::clamp(history, 2U, 1U << 30))),
      forecasts_(blocks) {}

Tick Sequence::Recover(BlockId block, Tick last) {
  // Each try misses the CPU's cache, and where nothing repeats none succeeds.
  if (IsLost() && clock_ % 16 != 0) return 0;
  constexpr int kMostTries = 8;
  const BlockId before = At(clock_ - 1).block;
  Tick tick = last;
  for (int i = 0; i < kMostTries && Remembers(tick) && Remembers(tick - 1);
       ++i) {
    if (At(tick - 1).block == before && At(tick).block == block) return tick;
    if (At(tick).since == 0) break;
    tick -= At(tick).since;
  }
  return Remembers(last) ? last : 0;
}

void Sequence::Observe(Access access) {
  ++clock_;
  Forecast& forecast = forecasts_[access.block];
  const Tick last = forecast.last;
  const auto since =
      static_cast<std::uint32_t>(Remembers(last) ? clock_ - last : 0);
  if (since > 0) {
    At(last).gap = since;
    At(last).is_read = Reads(access.mode) ? 1 : 0;
  }
  const bool is_foreseen = cursor_ > 0 && At(cursor_ + 1).block == access.block;
  cursor_ = is_foreseen ? cursor_ + 1 : Recover(access.block, last);
  run_ = is_foreseen ? run_ + 1 : 0;
  At(clock_) = {.block = access.block, .since = since};
  if (since > 0) surprise_ += ((is_foreseen ? 0 : kCertain) - surprise_) / 256;
  if (evidence_ > 0 && !is_foreseen && since > 0)
    evidence_ -= evidence_ / 16 + 1;
  if (run_ > evidence_) {
    evidence_ = run_;
    period_ = clock_ - cursor_;
  }
  forecast = {clock_};
  if (cursor_ > 0)
    forecast = {clock_, At(cursor_).gap, At(cursor_).is_read != 0};
}

}  // namespace sluice::cache
