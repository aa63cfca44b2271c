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

  // Requires 1 <= bound <= kMaxBound.
  explicit Balancer(int bound) : limit_(bound * kWhole) {}

  // Must precede the other calls that name `priority`.
  void UsePriority(int priority);

  // Returns `preferred` if it is eligible and in `mask`, else the lowest-ranked
  // such core, else kNoCore.
  CoreId Pick(int priority, const CoreSet& mask, CoreId preferred) const;

  // Changes the core's count of outstanding tasks of `priority` by `tasks`.
  void Charge(CoreId core, int priority, int tasks);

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

  struct Ranking {
    std::uint64_t occupied = 0;  // Bit r is set if cores[r] is not empty.
    std::array<std::uint16_t, kMaxCores> rank = {};
    std::array<CoreSet, kMaxBound * kWhole> cores;
  };

  void Enter(Ranking& ranking, CoreId core, int rank) const;

  int limit_;
  unsigned used_priorities_ = 0;
  CoreSet busy_;
  // Byte p counts the tasks of priority p.
  std::array<std::uint64_t, kMaxCores> outstanding_ = {};
  std::array<Ranking, kPriorities> rankings_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_BALANCER_H_
