#include "nic/core/balancer.h"

#include <bit>

namespace sluice::nic {

void Balancer::UsePriority(int priority) {
  if ((used_priorities_ >> priority & 1U) != 0) return;
  used_priorities_ |= 1U << priority;
  for (CoreId core = 0; core < kMaxCores; ++core) {
    int rank = 0;
    for (int p = 0; p < kPriorities; ++p) {
      rank += static_cast<int>(outstanding_[core] >> 8 * p & 0xff) *
              (p <= priority ? kWhole : 1);
    }
    Enter(rankings_[priority], core, rank);
  }
}

CoreId Balancer::Pick(int priority, const CoreSet& mask,
                      CoreId preferred) const {
  const Ranking& ranking = rankings_[priority];
  if (preferred != kNoCore && mask.Contains(preferred) &&
      ranking.rank[preferred] < limit_) {
    return preferred;
  }
  for (std::uint64_t left = ranking.occupied; left != 0; left &= left - 1) {
    const CoreId core = ranking.cores[std::countr_zero(left)].FirstAlsoIn(mask);
    if (core != kNoCore) return core;
  }
  return kNoCore;
}

void Balancer::Charge(CoreId core, int priority, int tasks) {
  outstanding_[core] += static_cast<std::uint64_t>(tasks) << 8 * priority;
  if (outstanding_[core] == 0) {
    busy_.Erase(core);
  } else {
    busy_.Insert(core);
  }
  for (unsigned left = used_priorities_; left != 0; left &= left - 1) {
    const int p = std::countr_zero(left);
    Ranking& ranking = rankings_[p];
    const int rank = ranking.rank[core];
    if (rank < limit_) {
      ranking.cores[rank].Erase(core);
      if (ranking.cores[rank].empty())
        ranking.occupied &= ~(std::uint64_t{1} << rank);
    }
    Enter(ranking, core, rank + tasks * (priority <= p ? kWhole : 1));
  }
}

inline void Balancer::Enter(Ranking& ranking, CoreId core, int rank) const {
  ranking.rank[core] = rank;
  if (rank >= limit_) return;
  ranking.cores[rank].Insert(core);
  ranking.occupied |= std::uint64_t{1} << rank;
}

}  // namespace sluice::nic
