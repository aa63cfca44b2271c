// To refuse late requests and hold cores ahead of a load, the daemon must
// predict how long a service's calls take, and how much work is coming. Pure,
// and not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_ESTIMATES_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_ESTIMATES_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "nic/core/types.h"

namespace sluice::daemon {

// The time of a turn, for each octave of rows.
class TimeEstimate {
 public:
  void Add(std::uint32_t rows, nic::Nanos time) {
    Octave& octave = octaves_[OctaveOf(rows)];
    const double each =
        static_cast<double>(std::max<nic::Nanos>(time, 1)) / rows;
    // Cold caches and stalls only ever add time, so the mean falls at once and
    // rises slowly.
    if (octave.samples == 0 || each < octave.mean / 2) {
      octave.mean = octave.samples < kRecent ? each : (octave.mean + each) / 2;
    } else {
      octave.mean += (std::min(each, 4 * octave.mean) - octave.mean) / 16;
    }
    octave.recent[octave.samples++ % kRecent] = each;
  }

  // From the nearest octave below that has been seen, else above. 0 at first.
  nic::Nanos Of(std::uint32_t rows) const {
    int at = OctaveOf(rows);
    while (at > 0 && octaves_[at].samples == 0) --at;
    while (at < kOctaves - 1 && octaves_[at].samples == 0) ++at;
    return static_cast<nic::Nanos>(octaves_[at].mean * rows);
  }

  // The best of the latest turns of this size. 0 until there are enough.
  nic::Nanos Least(std::uint32_t rows) const {
    return static_cast<nic::Nanos>(
        std::ranges::min(octaves_[OctaveOf(rows)].recent) *
        std::bit_floor(rows));
  }

 private:
  static constexpr int kOctaves = 14;
  static constexpr std::uint64_t kRecent = 8;

  struct Octave {
    std::uint64_t samples = 0;
    // For one row.
    double mean = 0;
    std::array<double, kRecent> recent = {};
  };

  static int OctaveOf(std::uint32_t rows) {
    return std::min<int>(std::bit_width(rows) - 1, kOctaves - 1);
  }

  std::array<Octave, kOctaves> octaves_;
};

// Holt's smoothing of the work that arrives, so that a rising load gets its
// cores before its queue grows.
class Forecast {
 public:
  void AddWork(nic::Nanos work) { work_ += static_cast<double>(work); }

  void EndInterval(nic::Nanos length) {
    const double before = level_;
    const double seen = work_ / static_cast<double>(length);
    level_ =
        std::max(kLevelGain * seen + (1 - kLevelGain) * (level_ + trend_), 0.0);
    trend_ = kTrendGain * (level_ - before) + (1 - kTrendGain) * trend_;
    work_ = 0;
  }

  // The cores that will be busy, a few intervals from now.
  double cores() const { return std::max(level_ + kHorizon * trend_, 0.0); }

 private:
  static constexpr double kLevelGain = 0.2;
  static constexpr double kTrendGain = 0.1;
  static constexpr double kHorizon = 5;

  double work_ = 0;
  double level_ = 0;
  double trend_ = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_ESTIMATES_H_
