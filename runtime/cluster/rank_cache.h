// A rank may have less memory than the data that passes through it. For each
// other rank, rank 0 keeps one of these, which chooses the copies to evict.
#ifndef SLUICE_RUNTIME_CLUSTER_RANK_CACHE_H_
#define SLUICE_RUNTIME_CLUSTER_RANK_CACHE_H_

#include <unordered_map>
#include <vector>

#include "cache/directory.h"
#include "runtime/call/pattern.h"

namespace sluice::runtime {

class RankCache {
 public:
  RankCache(std::uint64_t budget, cache::PolicyKind policy);

  // The bytes of the blocks that hold these normalized intervals.
  std::uint64_t Needs(const Intervals& bytes) const;
  std::uint64_t budget() const { return budget_; }

  // Requires that they fit. Returns the blocks that must go to make room.
  Intervals Admit(const Intervals& bytes);

 private:
  cache::BlockId IdOf(std::uintptr_t number);

  const std::uint64_t budget_;
  const std::uintptr_t block_size_;
  cache::Directory directory_;
  // An evicted block keeps its id, so that the policy knows it when it returns.
  std::unordered_map<std::uintptr_t, cache::BlockId> ids_;
  struct Block {
    std::uintptr_t number;
    bool is_resident;
  };
  std::vector<Block> blocks_;
  cache::BlockId next_reused_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_RANK_CACHE_H_
