// The times at which one device is idle, so that an op can be put between
// others. The gaps are kept in runs, and a search skips a run of short ones.
#ifndef SLUICE_PLACEMENT_PLAN_GAPS_H_
#define SLUICE_PLACEMENT_PLAN_GAPS_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "placement/plan/problem.h"

namespace sluice::placement {

class Gaps {
 public:
  // The earliest start from `ready` on.
  double Find(double ready, double length) const {
    if (ready >= busy_until_) return ready;
    const double due = ready + length;
    for (auto run = std::ranges::lower_bound(runs_, due, {}, &Run::end);
         run != runs_.end(); ++run) {
      if (run->longest < length) continue;
      for (auto gap = std::ranges::lower_bound(run->gaps, due, {}, &Gap::end);
           gap != run->gaps.end(); ++gap) {
        const double start = std::max(ready, gap->begin);
        if (start + length <= gap->end) return start;
      }
    }
    return busy_until_;
  }

  // Requires that the device is idle from `start` to `end`.
  void Occupy(double start, double end) {
    if (start >= busy_until_) {
      if (runs_.empty() || runs_.back().gaps.size() >= kRunLength)
        runs_.emplace_back();
      Run& run = runs_.back();
      run.gaps.push_back({busy_until_, start});
      run.end = start;
      run.longest = std::max(run.longest, start - busy_until_);
      busy_until_ = end;
      return;
    }
    const auto run = std::ranges::lower_bound(runs_, end, {}, &Run::end);
    const auto gap = std::ranges::lower_bound(run->gaps, end, {}, &Gap::end);
    const Gap earlier = {gap->begin, start};
    gap->begin = end;
    run->gaps.insert(gap, earlier);
    if (run->gaps.size() < 2 * kRunLength) return run->Measure();
    Run later;
    later.gaps.assign(run->gaps.begin() + kRunLength, run->gaps.end());
    later.Measure();
    run->gaps.resize(kRunLength);
    run->Measure();
    runs_.insert(run + 1, std::move(later));
  }

  double busy_until() const { return busy_until_; }

 private:
  static constexpr std::size_t kRunLength = 128;

  // An empty gap still takes an op that costs nothing.
  struct Gap {
    double begin;
    double end;
  };
  struct Run {
    void Measure() {
      end = gaps.back().end;
      longest = 0;
      for (const Gap& gap : gaps)
        longest = std::max(longest, gap.end - gap.begin);
    }

    std::vector<Gap> gaps;
    double end = 0;
    double longest = 0;
  };

  std::vector<Run> runs_;
  double busy_until_ = 0;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_GAPS_H_
