#include "runtime/cluster/rank_cache.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace sluice::runtime {
namespace {

constexpr std::uint32_t kMostResident = 1024;
constexpr std::uint32_t kIds = 4 * kMostResident;
constexpr cache::TaskId kOnlyTask = 0;

// Visits the stretches [first, last) of blocks, each block once.
template <typename Visit>
void ForEachStretch(const Intervals& bytes, std::uintptr_t size, Visit visit) {
  const int shift = std::countr_zero(size);
  std::uintptr_t done = 0;
  for (const auto& [begin, end] : bytes) {
    const std::uintptr_t last = ((end - 1) >> shift) + 1;
    visit(std::max(begin >> shift, done), last);
    done = last;
  }
}

}  // namespace

RankCache::RankCache(std::uint64_t budget, cache::PolicyKind policy)
    : budget_(budget),
      block_size_(std::max<std::uintptr_t>(
          std::bit_ceil((budget / kMostResident) + 1), sysconf(_SC_PAGESIZE))),
      directory_({.budget = budget,
                  .blocks = kIds,
                  .tasks = 1,
                  .accesses = kMostResident,
                  .history = 1 << 14},
                 policy) {}

std::uint64_t RankCache::Needs(const Intervals& bytes) const {
  std::uint64_t blocks = 0;
  ForEachStretch(bytes, block_size_,
                 [&](auto first, auto last) { blocks += last - first; });
  return blocks * block_size_;
}

cache::BlockId RankCache::IdOf(std::uintptr_t number) {
  const auto [entry, is_new] = ids_.try_emplace(number, blocks_.size());
  if (is_new && blocks_.size() == kIds) {
    while (blocks_[next_reused_].is_resident)
      next_reused_ = (next_reused_ + 1) % kIds;
    entry->second = next_reused_;
    ids_.erase(blocks_[next_reused_].number);
  } else if (is_new) {
    blocks_.emplace_back();
  }
  blocks_[entry->second] = {number, true};
  if (is_new) directory_.Define(entry->second, block_size_, /*has_data=*/true);
  return entry->second;
}

Intervals RankCache::Admit(const Intervals& bytes) {
  std::vector<cache::Access> accesses;
  ForEachStretch(bytes, block_size_, [&](auto first, auto last) {
    for (; first < last; ++first) accesses.push_back({IdOf(first)});
  });
  directory_.Announce(kOnlyTask, accesses);
  const cache::Directory::Commands commands = *directory_.Acquire(kOnlyTask);
  Intervals evicted;
  for (const auto& [kind, id] : commands) {
    if (kind == cache::Command::kLoad) continue;
    blocks_[id].is_resident = false;
    const std::uintptr_t begin = blocks_[id].number * block_size_;
    evicted.push_back({begin, begin + block_size_});
  }
  directory_.Finish(kOnlyTask);
  Normalize(evicted);
  return evicted;
}

}  // namespace sluice::runtime
