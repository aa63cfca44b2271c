#include "nic/core/balancer.h"

#include <algorithm>
#include <utility>

namespace sluice::nic {

inline void Balancer::Refile(int priority, int word, std::uint64_t cores) {
  Ranking& ranking = rankings_[word][priority];
  std::uint64_t occupied = ranking.occupied;
  const std::uint64_t changed = std::exchange(changed_[word], 0);
  const std::uint64_t misfiled = misfiled_[word][priority] | changed;
  for (int p = 0; p < kPriorities; ++p) {
    if (p != priority) misfiled_[word][p] |= changed;
  }
  misfiled_[word][priority] = misfiled & ~cores;
  cores &= misfiled;
  ForEachBit(cores, [&](int core) {
    const int rank = std::min(RankOf(64 * word + core, priority), kRanks);
    ranking.cores[std::exchange(ranking.filed[core], rank)] &= ~Bit(core);
    ranking.cores[rank] |= Bit(core);
    occupied |= Bit(rank);
  });
  ranking.occupied = occupied;
}

// A few cores take less time to scan than to file.
inline CoreId Balancer::Scan(int priority, std::uint64_t cores) {
  int lowest = limit_ - 1;
  std::uint64_t found = 0;
  ForEachBit(cores, [&](int core) {
    const int rank = RankOf(core, priority);
    found = (rank < lowest ? 0 : found) | (rank <= lowest ? Bit(core) : 0);
    lowest = std::min(lowest, rank);
  });
  found_ = found;
  found_word_ = 0;
  return found == 0 ? kNoCore : std::countr_zero(found);
}

CoreId Balancer::Search(int priority, const CoreSet& mask) {
  searched_for_ = priority;
  searched_in_ = mask;
  if ((mask.word(0) >> kMostScanned | mask.word(1) | mask.word(2) |
       mask.word(3)) == 0) {
    return Scan(priority, mask.word(0));
  }
  std::uint64_t better = Bit(limit_) - 1;  // The ranks that would be taken.
  std::uint64_t found = 0;
  int found_word = 0;
  for (int word = 0; word < CoreSet::kWords; ++word) {
    const std::uint64_t cores = mask.word(word);
    if (cores == 0) continue;
    Refile(priority, word, cores);
    Ranking& ranking = rankings_[word][priority];
    for (std::uint64_t left = ranking.occupied & better; left != 0;
         left &= left - 1) {
      const int rank = std::countr_zero(left);
      if ((ranking.cores[rank] & cores) != 0) {
        found = ranking.cores[rank] & cores;
        found_word = word;
        better = Bit(rank) - 1;
        break;
      }
      if (ranking.cores[rank] == 0) ranking.occupied &= ~Bit(rank);
    }
  }
  found_ = found;
  found_word_ = found_word;
  return found == 0 ? kNoCore : 64 * found_word + std::countr_zero(found);
}

}  // namespace sluice::nic
