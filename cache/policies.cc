#include <algorithm>
#include <utility>
#include <vector>

#include "cache/block_order.h"
#include "cache/policy.h"
#include "cache/sequence.h"

namespace sluice::cache {
namespace {

// Least recently used.
class Lru final : public Policy {
 public:
  explicit Lru(std::uint32_t blocks) : list_(blocks) {}

  void Expect(BlockId block) const override { list_.Expect(block); }
  void Offer(BlockId block, const Outlook& /*outlook*/) override {
    list_.Add(block);
  }
  void Withdraw(BlockId block) override { list_.Remove(block); }
  BlockId Victim(Tick /*now*/) const override { return list_.oldest(); }

 private:
  BlockList list_;
};

// Least reference count (Yu, Wang, Zhang and Letaief, 2017), or least effective
// reference count. Ties go to the least recently used.
class Lrc final : public Policy {
 public:
  Lrc(std::uint32_t blocks, bool counts_whole)
      : counts_whole_(counts_whole), heap_(blocks), unread_(blocks) {}

  void Expect(BlockId block) const override {
    heap_.Expect(block);
    unread_.Expect(block);
  }
  void Offer(BlockId block, const Outlook& outlook) override {
    // Most blocks have no reader in the window, and need no heap.
    if (outlook.readers == 0) {
      heap_.Remove(block);
      return unread_.Add(block);
    }
    unread_.Remove(block);
    const std::uint64_t count = std::min(
        counts_whole_ ? outlook.whole_readers : outlook.readers, kMostCounted);
    heap_.Set(block, count << kRecencyBits |
                         (outlook.recency & ((1ULL << kRecencyBits) - 1)));
  }
  void Withdraw(BlockId block) override {
    unread_.Has(block) ? unread_.Remove(block) : heap_.Remove(block);
  }
  BlockId Victim(Tick /*now*/) const override {
    return unread_.empty() ? heap_.first() : unread_.oldest();
  }

 private:
  static constexpr int kRecencyBits = 48;
  static constexpr std::uint32_t kMostCounted = 0xFFFF;

  const bool counts_whole_;
  BlockHeap heap_;
  BlockList unread_;
};

// Farthest next use: known within the window, and forecast beyond it. When it
// is thrifty, it weighs that distance against the bytes that an eviction moves,
// and expects a block that it knows nothing of to come round again.
class Farthest final : public Policy {
 public:
  Farthest(std::uint32_t blocks, std::uint32_t history, bool is_thrifty)
      : is_thrifty_(is_thrifty),
        sequence_(blocks, history),
        cheap_(blocks),
        dear_(blocks),
        beyond_(blocks),
        strange_(blocks),
        strange_dirty_(blocks),
        places_(blocks) {}

  void Expect(BlockId block) const override {
    sequence_.Expect(block);
    beyond_.Expect(block);
    cheap_.Expect(block);
    dear_.Expect(block);
    __builtin_prefetch(&places_[block]);
  }

  void Observe(Access access) override { sequence_.Observe(access); }

  void Offer(BlockId block, const Outlook& outlook) override {
    Withdraw(block);
    const bool is_dirty = is_thrifty_ && outlook.is_dirty;
    const auto rank = [&](bool is_dear, Tick due) {
      places_[block] |= is_dear ? kDear : kCheap;
      (is_dear ? dear_ : cheap_).Set(block, ~due);
    };
    if (outlook.next_use != kNever) return rank(is_dirty, outlook.next_use);
    places_[block] = kBeyond;
    beyond_.Add(block);
    if (sequence_.IsLost()) return;
    const auto [last, gap, is_read] = sequence_.Of(block);
    // A forecast can be wrong, so a block that seems dead is still written
    // back.
    if (gap > 0)
      return rank(is_dirty && is_read,
                  is_read || is_dirty ? last + gap : kNever);
    places_[block] |= is_dirty ? kStrangeDirty : kStrange;
    (is_dirty ? strange_dirty_ : strange_).Add(block);
  }

  void Withdraw(BlockId block) override {
    const unsigned places = std::exchange(places_[block], 0);
    if ((places & kCheap) != 0) cheap_.Remove(block);
    if ((places & kDear) != 0) dear_.Remove(block);
    if ((places & kBeyond) != 0) beyond_.Remove(block);
    if ((places & kStrange) != 0) strange_.Remove(block);
    if ((places & kStrangeDirty) != 0) strange_dirty_.Remove(block);
  }

  BlockId Victim(Tick now) const override {
    if (!beyond_.empty() && (sequence_.IsLost() || IsOverdue(beyond_.oldest())))
      return beyond_.oldest();
    if (!is_thrifty_ && !strange_.empty()) return strange_.oldest();
    std::pair<Tick, BlockId> best = {0, kNoBlock};
    const auto consider = [&](BlockId block, Tick due, Tick moves) {
      const Tick worth = (std::max(due, now) - now) / moves;
      if (best.second == kNoBlock || worth > best.first) best = {worth, block};
    };
    // In a cycle the latest comes back last. What was written is more often
    // read back in reverse, as activations are.
    if (!strange_.empty())
      consider(strange_.newest(), Guess(strange_.newest()), 1);
    if (!strange_dirty_.empty())
      consider(strange_dirty_.oldest(), Guess(strange_dirty_.oldest()), 2);
    if (!cheap_.empty()) consider(cheap_.first(), ~cheap_.first_key(), 1);
    if (!dear_.empty()) consider(dear_.first(), ~dear_.first_key(), 2);
    // Whatever was forecast, it is not used before the window ends.
    if (!beyond_.empty()) {
      const BlockId block = beyond_.oldest();
      consider(block, sequence_.clock() + 1,
               (places_[block] & (kDear | kStrangeDirty)) != 0 ? 2 : 1);
    }
    return best.second;
  }

 private:
  enum Place : std::uint8_t {
    kCheap = 1,
    kDear = 2,
    kBeyond = 4,
    kStrange = 8,
    kStrangeDirty = 16
  };

  // For a block without a forecast: an iteration after its last use. If that
  // has passed, the iteration is longer than it seemed.
  Tick Guess(BlockId block) const {
    const Tick due = sequence_.Of(block).last + sequence_.period();
    return due > sequence_.clock() ? due : kNever;
  }

  bool IsOverdue(BlockId block) const {
    const auto [last, gap, is_read] = sequence_.Of(block);
    const Tick waited = sequence_.clock() - last;
    const Tick expected = std::max<Tick>(gap, sequence_.period());
    return (gap > 0 || sequence_.IsSettled()) &&
           waited > expected + expected / 4;
  }

  const bool is_thrifty_;
  Sequence sequence_;
  // By next use, the farthest first: those that an eviction moves once, and
  // twice.
  BlockHeap cheap_;
  BlockHeap dear_;
  // Those without a use in the window, and of them those without a forecast.
  BlockList beyond_;
  BlockList strange_;
  BlockList strange_dirty_;
  // By block: which of those hold it, so that the others stay out of the CPU's
  // cache.
  std::vector<std::uint8_t> places_;
};

}  // namespace

std::optional<PolicyKind> FindPolicy(std::string_view name) {
  const auto* const found = std::ranges::find(kPolicyNames, name);
  if (found == kPolicyNames.end()) return std::nullopt;
  return static_cast<PolicyKind>(found - kPolicyNames.begin());
}

std::unique_ptr<Policy> MakePolicy(PolicyKind kind, std::uint32_t blocks,
                                   std::uint32_t history) {
  if (kind == PolicyKind::kLru) return std::make_unique<Lru>(blocks);
  if (kind == PolicyKind::kLrc || kind == PolicyKind::kLerc)
    return std::make_unique<Lrc>(blocks, kind == PolicyKind::kLerc);
  return std::make_unique<Farthest>(blocks, history, kind == PolicyKind::kAuto);
}

}  // namespace sluice::cache
