#include "placement/cpu/split_judge.h"

#include <algorithm>

namespace sluice::placement {
namespace {

// Workers start once they would have saved this, beyond a share of the time.
constexpr double kWorthStarting = 1'000'000;
constexpr double kShareToSave = 0.04;
// Such a call repays any move of its data.
constexpr double kLongCall = 1'000'000;

constexpr std::int64_t kShortestCycle = 300'000;
// A longer sequence would make a trial too dear.
constexpr std::int64_t kLongestSequence = 2'000'000;
constexpr std::int64_t kFirstPause = 10'000'000;
constexpr std::int64_t kLongestPause = 2'000'000'000;
constexpr int kPausePerTrial = 24;

// Cycle 0 finds the anchor's next call, and cycle 1 sizes the rest. The way
// changes after kLastOfOld, and the next cycle only moves the data.
constexpr int kLastOfOld = 4;
constexpr int kLastOfNew = 8;

}  // namespace

bool SplitJudge::MaySplit(std::uint64_t key, double time, int cores,
                          std::int64_t now) {
  if (!has_started_) return Start(time, cores, now);
  if (time >= kLongCall) {
    // Otherwise each such call would wait for the end of a cycle that never
    // comes.
    if (key == anchor_) EndTrial(split_before_, now);
    return true;
  }
  if (anchor_ == 0) {
    if (now < next_trial_) return splits_;
    anchor_ = key;
    calls_left_ = calls_per_cycle_ = 1;
    cycle_ = 0;
    trial_start_ = cycle_start_ = now;
    split_before_ = splits_;
    cycles_ = {};
  } else if (now - cycle_start_ > 4 * kLongestSequence) {
    EndTrial(true, now);
  } else if (key == anchor_ && --calls_left_ == 0) {
    EndCycle(now);
  }
  return splits_;
}

bool SplitJudge::Start(double time, int cores, std::int64_t now) {
  const double passed = latest_ == 0 ? 0 : static_cast<double>(now - latest_);
  latest_ = now;
  forgone_ = std::max(forgone_ - (kShareToSave * passed), 0.0);
  is_saving_ = forgone_ > 0;
  forgone_ += time - (time / cores);
  has_started_ = forgone_ >= kWorthStarting;
  pause_ = kFirstPause;
  next_trial_ = now + pause_;
  return has_started_;
}

void SplitJudge::EndCycle(std::int64_t now) {
  const std::int64_t time = std::max<std::int64_t>(now - cycle_start_, 1);
  if (cycle_ == 1) {
    if (time > kLongestSequence) return EndTrial(true, now);
    calls_per_cycle_ = (kShortestCycle / time) + 1;
  } else if (cycle_ > 1 && cycle_ != kLastOfOld + 1) {
    Cycles& cycles = cycles_[splits_ ? 1 : 0];
    cycles = {std::min(cycles.shortest, time), std::max(cycles.longest, time)};
  }
  if (cycle_ == kLastOfOld) splits_ = !splits_;
  const auto& [whole, split] = cycles_;
  // Cycles that differ among themselves may not hold the same calls.
  const bool is_whole_faster =
      (split_before_ ? whole.longest : whole.shortest) < split.shortest;
  const bool is_split_far_faster = split_before_ && whole.longest > 0 &&
                                   whole.shortest > split.longest * 5 / 4;
  if (cycle_ == kLastOfNew || is_split_far_faster)
    return EndTrial(!is_whole_faster, now);
  ++cycle_;
  cycle_start_ = now;
  calls_left_ = calls_per_cycle_;
}

void SplitJudge::EndTrial(bool splits, std::int64_t now) {
  pause_ = splits == split_before_ ? std::min(pause_ * 2, kLongestPause)
                                   : kFirstPause;
  const std::int64_t length =
      std::min(now - trial_start_, kLongestSequence * kLastOfNew);
  next_trial_ = now + std::max(pause_, length * kPausePerTrial);
  splits_ = splits;
  anchor_ = 0;
}

}  // namespace sluice::placement
