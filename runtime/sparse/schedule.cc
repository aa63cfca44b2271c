#include "runtime/sparse/schedule.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "runtime/include/abi.h"

namespace sluice::runtime {
namespace {

constexpr std::uint64_t kMaxEntries = 1 << 22;
// A turn is a round, a level and a part, in that order of weight.
constexpr int kRoundShift = 32;
constexpr int kLevelShift = 8;
constexpr std::uint64_t kPartMask = (1 << kLevelShift) - 1;

unsigned LevelOf(std::uint64_t turn) {
  return static_cast<std::uint32_t>(turn) >> kLevelShift;
}

// Turns each count into the sum of those before it, and adds the total.
void Accumulate(std::vector<unsigned>& counts) {
  counts.push_back(0);
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0U);
}

}  // namespace

void ExactScheduler::Reserve(std::uint64_t cells) {
  const std::size_t entries = std::bit_ceil(std::min(cells, kMaxEntries));
  if (entries != latest_.size()) latest_.assign(entries, 0);
}

void ExactScheduler::Make(Cells cells, unsigned first, unsigned count,
                          unsigned parts, unsigned owner, Schedule& schedule) {
  if (next_round_ + count >= UINT32_MAX) {
    std::ranges::fill(latest_, 0);
    next_round_ = 1;
  }
  const std::size_t mask = latest_.size() - 1;
  const std::uint64_t first_round =
      std::exchange(next_round_, next_round_ + count + 1);
  turns_.resize(count);
  std::vector<unsigned>& depths = schedule.list_starts;
  depths.assign(parts, 0);
  const unsigned* next = cells.data();
  for (std::uint64_t& turn : turns_) {
    const unsigned* const begin = next;
    while (*next != SLUICE_END_OF_CELLS) ++next;
    const std::span<const unsigned> own(begin, next++);
    const std::uint64_t hash =
        owner < own.size() ? own[owner] * 0x9e3779b1U : 0;
    const std::uint64_t part = hash * parts >> 32;
    turn = first_round << kRoundShift | part;
    for (const unsigned cell : own) {
      const std::uint64_t earlier = latest_[cell & mask];
      turn = std::max(
          turn, (earlier & kPartMask) == part
                    ? earlier + (1 << kLevelShift)
                    : ((earlier >> kRoundShift) + 1) << kRoundShift | part);
    }
    for (const unsigned cell : own) latest_[cell & mask] = turn;
    const std::size_t list =
        (((turn >> kRoundShift) - first_round) * parts) + part;
    if (list >= depths.size()) depths.resize(depths.size() + parts);
    depths[list] = std::max(depths[list], LevelOf(turn) + 1);
    turn = list << kRoundShift | LevelOf(turn);
  }
  next_round_ = first_round + (depths.size() / parts) + 1;

  Accumulate(schedule.list_starts);
  std::vector<unsigned>& starts = schedule.level_starts;
  starts.assign(schedule.list_starts.back(), 0);
  for (std::uint64_t& turn : turns_) {
    const unsigned level = schedule.list_starts[turn >> kRoundShift] +
                           static_cast<std::uint32_t>(turn);
    turn = std::uint64_t{level} << kRoundShift | starts[level]++;
  }
  Accumulate(starts);
  schedule.parts = parts;
  schedule.order.resize(count + Schedule::kPadding);
  schedule.places.resize(count);
  for (unsigned i = 0; i < count; ++i) {
    const unsigned place = starts[turns_[i] >> kRoundShift] +
                           static_cast<std::uint32_t>(turns_[i]);
    schedule.order[place] = first + i;
    schedule.places[i] = place;
  }
  std::fill_n(schedule.order.begin() + count, Schedule::kPadding, first);
}

}  // namespace sluice::runtime
