// Orders of block ids in memory that is allocated once.
#ifndef SLUICE_CACHE_BLOCK_ORDER_H_
#define SLUICE_CACHE_BLOCK_ORDER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cache/policy.h"

namespace sluice::cache {

// Blocks in the order in which they were added.
class BlockList {
 public:
  explicit BlockList(std::uint32_t blocks)
      : end_(blocks), links_(blocks + std::size_t{1}) {
    links_[end_] = {end_, end_};
  }

  bool empty() const { return oldest() == end_; }
  void Expect(BlockId block) const { __builtin_prefetch(&links_[block]); }
  bool Has(BlockId block) const { return links_[block].newer != kNoBlock; }
  // Both require that it is not empty.
  BlockId oldest() const { return links_[end_].newer; }
  BlockId newest() const { return links_[end_].older; }

  // Does nothing if the block is there.
  void Add(BlockId block) {
    if (Has(block)) return;
    links_[block] = {newest(), end_};
    links_[newest()].newer = block;
    links_[end_].older = block;
  }

  // Does nothing if it is not.
  void Remove(BlockId block) {
    if (!Has(block)) return;
    const auto [older, newer] = links_[block];
    links_[older].newer = newer;
    links_[newer].older = older;
    links_[block] = {};
  }

 private:
  struct Links {
    BlockId older = kNoBlock;
    BlockId newer = kNoBlock;
  };

  const BlockId end_;
  std::vector<Links> links_;
};

// Blocks by a key, the least first. Four children to a node make it shallow.
class BlockHeap {
 public:
  explicit BlockHeap(std::uint32_t blocks) : places_(blocks, kAbsent) {
    nodes_.reserve(blocks);
  }

  bool empty() const { return nodes_.empty(); }
  void Expect(BlockId block) const { __builtin_prefetch(&places_[block]); }
  // Both require that it is not empty.
  BlockId first() const { return nodes_[0].block; }
  std::uint64_t first_key() const { return nodes_[0].key; }

  void Set(BlockId block, std::uint64_t key) {
    if (places_[block] != kAbsent) return Settle(places_[block], {key, block});
    nodes_.emplace_back();
    Settle(nodes_.size() - 1, {key, block});
  }

  // Does nothing if the block is not there.
  void Remove(BlockId block) {
    const std::uint32_t place = places_[block];
    if (place == kAbsent) return;
    places_[block] = kAbsent;
    const Node last = nodes_.back();
    nodes_.pop_back();
    if (place < nodes_.size()) Settle(place, last);
  }

 private:
  static constexpr std::uint32_t kAbsent = kNoBlock;
  static constexpr std::size_t kChildren = 4;

  struct Node {
    std::uint64_t key;
    BlockId block;
  };

  void Put(std::size_t place, const Node& node) {
    nodes_[place] = node;
    places_[node.block] = static_cast<std::uint32_t>(place);
  }

  // Puts the node in the hole at `place`, or as far from it as its key needs.
  void Settle(std::size_t place, const Node& node) {
    while (place > 0 && node.key < nodes_[(place - 1) / kChildren].key) {
      Put(place, nodes_[(place - 1) / kChildren]);
      place = (place - 1) / kChildren;
    }
    for (std::size_t child = kChildren * place + 1; child < nodes_.size();
         child = kChildren * place + 1) {
      std::size_t least = child;
      const std::size_t end = std::min(child + kChildren, nodes_.size());
      while (++child < end)
        least = nodes_[child].key < nodes_[least].key ? child : least;
      if (node.key <= nodes_[least].key) break;
      Put(place, nodes_[least]);
      place = least;
    }
    Put(place, node);
  }

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> places_;
};

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_BLOCK_ORDER_H_
