#include "nic/core/balancer.h"

#include <utility>

namespace sluice::nic {

void Balancer::UsePriority(int priority) {
  if ((used_priorities_ >> priority & 1U) != 0) return;
  used_priorities_ |= 1U << priority;
  for (CoreId core = 0; core < kMaxCores; ++core) {
    int rank = 0;
    for (int p = 0; p < kPriorities; ++p) {
      rank += outstanding(core, p) * (p <= priority ? kWhole : 1);
    }
    rankings_[priority].rank[core].now = rank;
    File(rankings_[priority], core);
  }
}

void Balancer::RefileNow() {
  const CoreId core = std::exchange(misfiled_, kNoCore);
  ForEachBit(used_priorities_, [&](int priority) {
    Ranking& ranking = rankings_[priority];
    const int filed = ranking.rank[core].filed;
    if (filed < kRanks) {
      ranking.cores[filed].Erase(core);
      ranking.occupied &=
          ~(std::uint64_t{ranking.cores[filed].empty()} << filed);
    }
    File(ranking, core);
  });
}

inline void Balancer::File(Ranking& ranking, CoreId core) {
  const int rank = ranking.rank[core].filed = ranking.rank[core].now;
  if (rank >= kRanks) return;
  ranking.cores[rank].Insert(core);
  ranking.occupied |= std::uint64_t{1} << rank;
}

}  // namespace sluice::nic
