#include "placement/cpu/teamwork.h"

#include <algorithm>

namespace sluice::placement {
namespace {

// Workers start once they would have saved this, beyond a share of the time.
constexpr double kWorthStarting = 1'000'000;
constexpr double kShareToSave = 0.04;
// Such a call repays any move of its data.
constexpr double kLongCall = 1'000'000;

constexpr std::int64_t kShortestLap = 300'000;
// A longer sequence would make a trial too dear.
constexpr std::int64_t kLongestSequence = 2'000'000;
constexpr std::int64_t kFirstPause = 10'000'000;
constexpr std::int64_t kLongestPause = 2'000'000'000;
constexpr int kPausePerTrial = 24;

// Lap 0 finds the anchor's next call, and lap 1 sizes the rest. The way changes
// after kLastOfOld, and the next lap only moves the data.
constexpr int kLastOfOld = 4;
constexpr int kLastOfNew = 8;

}  // namespace

bool Teamwork::MaySplit(std::uint64_t key, double time, int cores,
                        std::int64_t now) {
  if (!has_started_) return Start(time, cores, now);
  if (time >= kLongCall) {
    // Otherwise each such call would wait for the end of a lap that never
    // comes.
    if (key == anchor_) EndTrial(split_before_, now);
    return true;
  }
  if (anchor_ == 0) {
    if (now < next_trial_) return splits_;
    anchor_ = key;
    calls_left_ = calls_per_lap_ = 1;
    lap_ = 0;
    trial_start_ = lap_start_ = now;
    split_before_ = splits_;
    laps_ = {};
  } else if (now - lap_start_ > 4 * kLongestSequence) {
    EndTrial(true, now);
  } else if (key == anchor_ && --calls_left_ == 0) {
    EndLap(now);
  }
  return splits_;
}

bool Teamwork::Start(double time, int cores, std::int64_t now) {
  const double passed = latest_ == 0 ? 0 : static_cast<double>(now - latest_);
  latest_ = now;
  forgone_ = std::max(forgone_ - (kShareToSave * passed), 0.0) +
             (time - (time / cores));
  has_started_ = forgone_ >= kWorthStarting;
  pause_ = kFirstPause;
  next_trial_ = now + pause_;
  return has_started_;
}

void Teamwork::EndLap(std::int64_t now) {
  const std::int64_t time = std::max<std::int64_t>(now - lap_start_, 1);
  if (lap_ == 1) {
    if (time > kLongestSequence) return EndTrial(true, now);
    calls_per_lap_ = (kShortestLap / time) + 1;
  } else if (lap_ > 1 && lap_ != kLastOfOld + 1) {
    Laps& laps = laps_[splits_ ? 1 : 0];
    laps = {std::min(laps.shortest, time), std::max(laps.longest, time)};
  }
  if (lap_ == kLastOfOld) splits_ = !splits_;
  const auto& [whole, split] = laps_;
  // Laps that differ among themselves may not hold the same calls.
  const bool is_whole_faster =
      (split_before_ ? whole.longest : whole.shortest) < split.shortest;
  const bool is_split_far_faster = split_before_ && whole.longest > 0 &&
                                   whole.shortest > split.longest * 5 / 4;
  if (lap_ == kLastOfNew || is_split_far_faster)
    return EndTrial(!is_whole_faster, now);
  ++lap_;
  lap_start_ = now;
  calls_left_ = calls_per_lap_;
}

void Teamwork::EndTrial(bool splits, std::int64_t now) {
  pause_ = splits == split_before_ ? std::min(pause_ * 2, kLongestPause)
                                   : kFirstPause;
  const std::int64_t length =
      std::min(now - trial_start_, kLongestSequence * kLastOfNew);
  next_trial_ = now + std::max(pause_, length * kPausePerTrial);
  splits_ = splits;
  anchor_ = 0;
}

}  // namespace sluice::placement
