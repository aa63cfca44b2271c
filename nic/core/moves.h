// What a scheduler and its host say to each other about a cache of equal
// blocks.
#ifndef SLUICE_NIC_CORE_MOVES_H_
#define SLUICE_NIC_CORE_MOVES_H_

#include <cstdint>

#include "cache/policy.h"

namespace sluice::nic {

// A load is for a task that is ready, and a prefetch for one that is not yet.
enum class BlockAction : std::uint32_t { kEvict, kWriteBack, kPrefetch, kLoad };

struct Move {
  cache::BlockId block;
  BlockAction action;

  bool brings_in() const { return action >= BlockAction::kPrefetch; }
  bool operator==(const Move&) const = default;
};

// The most runs of blocks that one task may name.
inline constexpr std::size_t kMaxRuns = 96;

struct PagerConfig {
  static constexpr std::uint32_t kMaxBlocks = 1 << 22;

  bool IsValid() const {
    return budget > 0 && budget <= blocks && blocks <= kMaxBlocks &&
           depth > 0 &&
           static_cast<std::uint32_t>(policy) < cache::kPolicyNames.size();
  }

  std::uint32_t blocks;  // Ids are below this.
  std::uint32_t budget;  // In blocks.
  // For how many unfinished tasks it loads blocks, ahead of the cores.
  std::uint32_t depth;
  cache::PolicyKind policy;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_MOVES_H_
