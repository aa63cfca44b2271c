#include "runtime/window/fuser.h"

#include <unistd.h>

#include <algorithm>

namespace sluice::runtime {
namespace {

constexpr double kMostWorkPerByte = 4;
// A second range lets a core take over from one that falls behind.
constexpr int kRangesPerCore = 2;
constexpr int kMaxStressRanges = 5;
constexpr int kMaxStressRows = 9;

// What a chain may keep in a core's own cache.
std::uint64_t CacheBytes() {
  static const std::uint64_t bytes =
      std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 512L << 10) / 4 * 3;
  return bytes;
}

}  // namespace

bool Fuser::IsWorthHolding(const Chain::Call& call, double work, int cores) {
  const std::uint64_t bytes = Chain::StreamedBytes(call);
  return bytes / cores > 2 * CacheBytes() &&
         work < kMostWorkPerByte * static_cast<double>(bytes);
}

bool Fuser::Start(const Chain::Call& call, const OpNotes& notes,
                  const FloatState& floats) {
  Slot& slot = slots_[next_];
  if (slot.last_op) window_.AwaitThrough(*slot.last_op);
  slot.last_op.reset();
  slot.chain.Clear();
  notes_ = notes;
  floats_ = floats;
  return holding_ = slot.chain.Append(call, CacheBytes());
}

bool Fuser::Join(const Chain::Call& call, OpRecord& record) {
  if (!holding_ || !slots_[next_].chain.Append(call, CacheBytes()))
    return false;
  record.fused.fetch_add(1, std::memory_order_relaxed);
  return true;
}

void Fuser::Submit(int cores) {
  Slot& slot = slots_[next_];
  next_ = (next_ + 1) % kSlots;
  holding_ = false;
  Chain* const chain = &slot.chain;
  const auto below = [&](int limit) {
    return static_cast<int>((*stress_)() % limit);
  };
  const int ranges =
      stress_ == nullptr
          ? chain->Cut(cores == 1 ? 1 : kRangesPerCore * cores, 0)
          : chain->Cut(1 + below(kMaxStressRanges), 1 + below(kMaxStressRows));
  std::array<placement::Box, Chain::kMaxRanges> boxes;
  std::array<int, Chain::kMaxRanges> preferred;
  notes_.plan = placement::Plan();
  notes_.rate = nullptr;
  for (const bool seams : {false, true}) {
    const int tasks = ranges - (seams ? 1 : 0);
    if (tasks == 0) break;
    for (int i = 0; i < tasks; ++i) {
      boxes[i] = seams ? chain->SeamBox(i) : chain->TrapezoidBox(i);
      preferred[i] = i * cores / ranges;
    }
    slot.last_op =
        window_.Submit({.kernel = seams ? Chain::RunSeam : Chain::RunTrapezoid,
                        .args = ArgsOf(chain),
                        .extent = chain->extent(),
                        .accesses = chain->accesses(),
                        .boxes = std::span(boxes).first(tasks),
                        .cores = preferred,
                        .floats = floats_,
                        .notes = notes_});
    notes_.errno_before = kErrnoUnset;
  }
}

}  // namespace sluice::runtime
