// JBSRQ(n): which core takes the next task. A core's rank for a priority is 1
// for each outstanding task of that priority or higher, and 0.2 for each lower
// one. A core is eligible while its rank is under n.
//
// Cores are filed in one set for each rank, so no decision scans many cores. A
// core whose rank has changed is filed anew only when a search needs it, and a
// search serves for every core of the rank that it finds.
#ifndef SLUICE_NIC_CORE_BALANCER_H_
#define SLUICE_NIC_CORE_BALANCER_H_

#include <array>
#include <bit>
#include <cstdint>

#include "nic/core/prefetch.h"
#include "nic/core/types.h"

namespace sluice::nic {

class Balancer {
 public:
  static constexpr int kMaxBound = 12;
  // No core is picked that holds this many tasks, whatever their priorities.
  static constexpr int kMostPerCore = 60;

  explicit Balancer(int bound) {
    SetBound(bound);
    for (auto& word : misfiled_) word.fill(UINT64_MAX);
  }

  // Requires 1 <= bound <= kMaxBound.
  void SetBound(int bound) {
    limit_ = bound * kWhole;
    searched_for_ = kNone;
  }
  int bound() const { return limit_ / kWhole; }

  // Returns `preferred` if it is eligible and in `mask`, else the lowest-ranked
  // such core, else kNoCore.
  CoreId Pick(int priority, const CoreSet& mask, CoreId preferred) {
    if (preferred != kNoCore && mask.Contains(preferred) &&
        RankOf(preferred, priority) < limit_) {
      return preferred;
    }
    if (searched_for_ != priority || found_ == 0 || mask != searched_in_)
      return Search(priority, mask);
    return 64 * found_word_ + std::countr_zero(found_);
  }

  // Whether the core would be eligible with one task of `priority` fewer.
  bool IsEligibleLessOne(int priority, CoreId core) const {
    return RankOf(core, priority) - kWhole < limit_;
  }

  // Gives the core one task more, or one fewer. It never holds over 255.
  void Charge(CoreId core, int priority) {
    outstanding_[core] += kEveryByte << 8 * priority;
    changed_[WordOf(core)] |= Bit(core);
    if (WordOf(core) == found_word_) found_ &= ~Bit(core);
  }
  void Discharge(CoreId core, int priority) {
    outstanding_[core] -= kEveryByte << 8 * priority;
    changed_[WordOf(core)] |= Bit(core);
    searched_for_ = kNone;
  }

  int outstanding(CoreId core) const {
    return static_cast<int>(outstanding_[core] >> 56);
  }

  // Fetches what low-numbered cores use while they get the tasks they prefer.
  void Prefetch() const {
    PrefetchToWrite(&limit_);
    PrefetchToWrite(changed_.data());
    PrefetchToWrite(outstanding_.data());
  }

 private:
  static constexpr int kWhole = 5;  // Ranks are counted in fifths.
  static constexpr int kRanks = kMaxBound * kWhole;
  static_assert(kRanks == kMostPerCore);
  static constexpr int kMostScanned = 8;
  static constexpr int kNone = -1;
  static constexpr std::uint64_t kEveryByte = 0x0101010101010101;

  // Of 64 cores, a bit each.
  struct Ranking {
    std::uint64_t occupied = 0;  // Bit r is clear only if cores[r] is empty.
    std::array<std::uint8_t, 64> filed = {};
    // The last holds every core of a higher rank too.
    std::array<std::uint64_t, kRanks + 1> cores = {};
  };

  static int WordOf(unsigned core) { return static_cast<int>(core / 64); }
  static std::uint64_t Bit(unsigned core) {
    return std::uint64_t{1} << core % 64;
  }

  int RankOf(CoreId core, int priority) const {
    return outstanding(core) +
           (kWhole - 1) *
               static_cast<int>(outstanding_[core] >> 8 * priority & 0xff);
  }
  void Refile(int priority, int word, std::uint64_t cores);
  CoreId Scan(int priority, std::uint64_t cores);
  CoreId Search(int priority, const CoreSet& mask);

  alignas(64) int limit_ = 0;
  // The latest search, unless a rank has fallen since, and the cores that it
  // found at the lowest rank.
  int searched_for_ = kNone;
  int found_word_ = 0;
  std::uint64_t found_ = 0;
  CoreSet searched_in_;
  // Since a search last reached the word.
  alignas(64) std::array<std::uint64_t, CoreSet::kWords> changed_ = {};
  // Byte p counts the tasks of priority p or higher.
  std::array<std::uint64_t, kMaxCores> outstanding_ = {};
  // These two are by word, and then by priority.
  std::array<std::array<std::uint64_t, kPriorities>, CoreSet::kWords> misfiled_;
  std::array<std::array<Ranking, kPriorities>, CoreSet::kWords> rankings_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_BALANCER_H_
