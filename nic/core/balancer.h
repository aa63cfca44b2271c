// JBSRQ(n): which core takes the next task. A core's rank for a priority is 1
// for each outstanding task of that priority or higher, and 0.2 for each lower
// one. A core is eligible while its rank is under n.
//
// Cores are kept in one set for each rank, so no decision scans the cores.
#ifndef SLUICE_NIC_CORE_BALANCER_H_
#define SLUICE_NIC_CORE_BALANCER_H_

#include <array>
#include <cstdint>

#include "nic/core/prefetch.h"
#include "nic/core/types.h"

namespace sluice::nic {

class Balancer {
 public:
  static constexpr int kMaxBound = 12;
  // No core is picked that holds this many tasks, whatever their priorities.
  static constexpr int kMostPerCore = 60;

  explicit Balancer(int bound) { SetBound(bound); }

  // Requires 1 <= bound <= kMaxBound.
  void SetBound(int bound) { limit_ = bound * kWhole; }
  int bound() const { return limit_ / kWhole; }

  // Must precede the other calls that name `priority`.
  void UsePriority(int priority);

  // Returns `preferred` if it is eligible and in `mask`, else the lowest-ranked
  // such core, else kNoCore.
  CoreId Pick(int priority, const CoreSet& mask, CoreId preferred) {
    const Ranking& ranking = rankings_[priority];
    if (preferred != kNoCore && mask.Contains(preferred) &&
        ranking.rank[preferred].now < limit_) {
      return preferred;
    }
    Refile();
    const std::uint64_t eligible = (std::uint64_t{1} << limit_) - 1;
    for (std::uint64_t left = ranking.occupied & eligible; left != 0;
         left &= left - 1) {
      const CoreId core =
          ranking.cores[std::countr_zero(left)].FirstAlsoIn(mask);
      if (core != kNoCore) return core;
    }
    return kNoCore;
  }

  // Whether the core would be eligible with one task of `priority` fewer.
  bool IsEligibleLessOne(int priority, CoreId core) const {
    return rankings_[priority].rank[core].now - kWhole < limit_;
  }

  // Changes the core's count of outstanding tasks of `priority` by `tasks`.
  void Charge(CoreId core, int priority, int tasks) {
    if (core != misfiled_) Refile();
    misfiled_ = core;
    outstanding_[core] += static_cast<std::uint64_t>(tasks) << 8 * priority;
    if (outstanding_[core] == 0) {
      busy_.Erase(core);
    } else {
      busy_.Insert(core);
    }
    ForEachBit(used_priorities_, [&](int p) {
      rankings_[p].rank[core].now += tasks * (priority <= p ? kWhole : 1);
    });
  }

  int outstanding(CoreId core, int priority) const {
    return static_cast<int>(outstanding_[core] >> 8 * priority & 0xff);
  }

  // The cores that have outstanding tasks.
  const CoreSet& busy() const { return busy_; }

  // Fetches what lightly loaded, low-numbered cores use at `priority`.
  void Prefetch(int priority) const {
    const Ranking& ranking = rankings_[priority];
    PrefetchToWrite(&busy_);
    PrefetchToWrite(outstanding_.data());
    PrefetchToWrite(&ranking.occupied);
    for (int tasks = 0; tasks < 3; ++tasks) {
      PrefetchToWrite(&ranking.cores[tasks * kWhole]);
    }
  }

 private:
  static constexpr int kWhole = 5;  // Ranks are counted in fifths.
  static constexpr int kRanks = kMaxBound * kWhole;
  static_assert(kRanks == kMostPerCore);

  struct Rank {
    std::uint16_t now;
    std::uint16_t filed;  // The set that holds the core.
  };
  struct Ranking {
    std::uint64_t occupied = 0;  // Bit r is set if cores[r] is not empty.
    std::array<Rank, kMaxCores> rank = {};
    std::array<CoreSet, kRanks> cores;
  };

  // A core changes its set only when a search or another core's charge comes,
  // so a run of charges to one core moves it once.
  void Refile() {
    if (misfiled_ != kNoCore) RefileNow();
  }
  void RefileNow();
  static void File(Ranking& ranking, CoreId core);

  int limit_ = 0;
  unsigned used_priorities_ = 0;
  CoreId misfiled_ = kNoCore;
  CoreSet busy_;
  // Byte p counts the tasks of priority p.
  std::array<std::uint64_t, kMaxCores> outstanding_ = {};
  std::array<Ranking, kPriorities> rankings_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_BALANCER_H_
