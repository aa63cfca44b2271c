// Chooses which block to evict. A directory tells it the facts; no call but the
// constructor allocates, and none takes more than logarithmic time.
#ifndef SLUICE_CACHE_POLICY_H_
#define SLUICE_CACHE_POLICY_H_

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

namespace sluice::cache {

using BlockId = std::uint32_t;
inline constexpr BlockId kNoBlock = std::numeric_limits<BlockId>::max();

// Time is a count of accesses, in program order from 1.
using Tick = std::uint64_t;
inline constexpr Tick kNever = std::numeric_limits<Tick>::max();

enum class Mode : std::uint8_t {
  kRead,
  kUpdate,
  // Replaces every byte, and reads none.
  kOverwrite,
  // The program no longer wants what the block holds, as after `free`.
  kDiscard,
};

inline bool Reads(Mode mode) { return mode <= Mode::kUpdate; }
inline bool Writes(Mode mode) {
  return mode == Mode::kUpdate || mode == Mode::kOverwrite;
}

struct Access {
  BlockId block = 0;
  Mode mode = Mode::kRead;
};

// Blocks with consecutive ids, all used alike.
struct BlockRun {
  BlockId first = 0;
  std::uint32_t count = 0;
  Mode mode = Mode::kRead;
};

// What is known of a resident block that is neither pinned nor dead.
struct Outlook {
  // Grows with each use or prefetch, so it orders blocks by recency.
  std::uint64_t recency = 0;
  // Its first use in the window.
  Tick next_use = kNever;
  // The unfinished tasks that read it, and those of them whose other inputs are
  // resident or yet to be computed.
  std::uint32_t readers = 0;
  std::uint32_t whole_readers = 0;
  bool is_dirty = false;
};

class Policy {
 public:
  virtual ~Policy() = default;

  // A call about the block is coming: fetches what that needs into the CPU's
  // cache.
  virtual void Expect(BlockId block) const = 0;
  // The window has gained this access, the one after the last.
  virtual void Observe(Access /*access*/) {}
  // Makes the block a candidate, or brings its outlook up to date.
  virtual void Offer(BlockId block, const Outlook& outlook) = 0;
  // Requires that it is a candidate.
  virtual void Withdraw(BlockId block) = 0;
  // The candidate to evict for the access at `now`. Requires that there is one.
  virtual BlockId Victim(Tick now) const = 0;
};

enum class PolicyKind : std::uint32_t { kLru, kLrc, kLerc, kDistance, kAuto };
inline constexpr std::array<std::string_view, 5> kPolicyNames = {
    "lru", "lrc", "lerc", "distance", "auto"};

std::optional<PolicyKind> FindPolicy(std::string_view name);

// For blocks below `blocks`. A policy that learns remembers `history` accesses.
std::unique_ptr<Policy> MakePolicy(PolicyKind kind, std::uint32_t blocks,
                                   std::uint32_t history);

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_POLICY_H_
