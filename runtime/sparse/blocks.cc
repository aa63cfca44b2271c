#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>

#include "runtime/include/abi.h"
#include "runtime/sparse/schedule.h"

namespace sluice::runtime {
namespace {

// The number of blocks depends only on the data, so that the result does.
constexpr unsigned kBlockIterations = 1 << 17;
constexpr unsigned kLeastParts = 4;
constexpr unsigned kRunsInPart = 256;
constexpr std::uint64_t kMaxCells = 1 << 28;

// Each iteration has `arity` cells and an end.
class Partitioner {
 public:
  Partitioner(Cells cells, const Blocking& blocking)
      : cells_(cells),
        blocking_(blocking),
        count_(blocking.count),
        stride_(cells.size() / count_),
        scratch_(blocking.cell_count) {
    while (parts_ < ExactScheduler::kMaxParts &&
           4ULL * parts_ * parts_ * kBlockIterations <= 2ULL * count_) {
      parts_ *= 2;
    }
  }

  bool HasFixedArity() const {
    return cells_.size() == stride_ * count_ &&
           std::ranges::all_of(std::views::iota(0U, count_), [&](unsigned i) {
             return cells_[(i * stride_) + stride_ - 1] == SLUICE_END_OF_CELLS;
           });
  }

  bool Make(Schedule& schedule) {
    std::mt19937_64 random(blocking_.seed);
    const std::vector<std::uint8_t> rows = Divide(0, random);
    // A second cell that merely follows the first, in another table, is no
    // second dimension.
    std::size_t second = 1;
    while (second + 1 < stride_ && Follows(second)) ++second;
    const bool is_flat = second + 1 >= stride_;
    const std::vector<std::uint8_t> columns =
        is_flat ? rows : Divide(second, random);
    const unsigned rounds = is_flat && !blocking_.is_stale ? 1 : parts_;
    const auto block_of = [&](unsigned i) {
      const auto stretch = [&] {
        return static_cast<unsigned>(std::uint64_t{i} * rounds * parts_ /
                                     count_);
      };
      if (stride_ == 1) return stretch();
      const unsigned row = rows[Cell(i, 0)];
      const unsigned round =
          is_flat ? stretch() / parts_
                  : (columns[Cell(i, second)] - row) & (parts_ - 1);
      return (round * parts_) + row;
    };
    std::vector<unsigned> starts((rounds * parts_) + 1);
    for (unsigned i = 0; i < count_; ++i) ++starts[block_of(i) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    schedule = {};
    schedule.parts = parts_;
    schedule.order.resize(count_ + Schedule::kPadding);
    std::vector<unsigned> next = starts;
    for (unsigned i = 0; i < count_; ++i)
      schedule.order[next[block_of(i)]++] = i;

    std::ranges::fill(scratch_, 0);
    for (std::size_t block = 0; block + 1 < starts.size(); ++block) {
      if (block % parts_ == 0) round_start_ = schedule.level_starts.size();
      schedule.list_starts.push_back(schedule.level_starts.size());
      if (!SortIntoLevels(starts[block], starts[block + 1], schedule))
        return false;
    }
    schedule.list_starts.push_back(schedule.level_starts.size());
    schedule.level_starts.push_back(count_);
    return true;
  }

 private:
  unsigned Cell(unsigned iteration, std::size_t which) const {
    return cells_[(iteration * stride_) + which];
  }

  bool Follows(std::size_t which) const {
    const unsigned gap = Cell(0, which) - Cell(0, 0);
    return std::ranges::all_of(std::views::iota(0U, count_), [&](unsigned i) {
      return Cell(i, which) - Cell(i, 0) == gap;
    });
  }

  // Deals short runs of cells, from a random one, each to the part that has the
  // fewest iterations. So the parts are even, and each is a sample of all.
  std::vector<std::uint8_t> Divide(std::size_t which, std::mt19937_64& random) {
    if (stride_ == 1) return {};
    std::ranges::fill(scratch_, 0);
    for (unsigned i = 0; i < count_; ++i) ++scratch_[Cell(i, which)];
    std::vector<std::uint8_t> parts(scratch_.size());
    std::vector<std::uint64_t> loads(parts_);
    const std::size_t first = Cell(random() % count_, which);
    // Cells that are too busy to share a run go first.
    const std::uint64_t most = count_ / (parts_ * kRunsInPart);
    for (const bool takes_busy : {true, false}) {
      auto least = loads.begin();
      std::uint64_t end = 0;
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::size_t cell = (first + i) % parts.size();
        if ((scratch_[cell] > most) != takes_busy) continue;
        if (*least >= end) {
          least = std::ranges::min_element(loads);
          end = *least + most;
        }
        parts[cell] = least - loads.begin();
        *least += scratch_[cell];
      }
    }
    return parts;
  }

  // scratch_ has, for each cell, one more than the latest level that had it.
  bool SortIntoLevels(unsigned begin, unsigned end, Schedule& schedule) {
    const std::size_t base = schedule.level_starts.size();
    const std::span<unsigned> order =
        std::span(schedule.order).subspan(begin, end - begin);
    members_.clear();
    sizes_.clear();
    for (std::size_t at = 0; at < order.size(); ++at) {
      __builtin_prefetch(&cells_[schedule.order[begin + at + 16] * stride_]);
      const Cells own = cells_.subspan(order[at] * stride_, stride_ - 1);
      std::size_t level = base;
      for (const unsigned cell : own) {
        if (scratch_[cell] > round_start_ && scratch_[cell] <= base)
          return false;
        if (blocking_.has_levels)
          level = std::max<std::size_t>(level, scratch_[cell]);
      }
      for (const unsigned cell : own) scratch_[cell] = level + 1;
      if (level - base == sizes_.size()) sizes_.push_back(0);
      ++sizes_[level - base];
      members_.emplace_back(order[at], level - base);
    }
    std::exclusive_scan(sizes_.begin(), sizes_.end(), sizes_.begin(), begin);
    schedule.level_starts.insert(schedule.level_starts.end(), sizes_.begin(),
                                 sizes_.end());
    for (const auto& [iteration, level] : members_)
      schedule.order[sizes_[level]++] = iteration;
    return true;
  }

  const Cells cells_;
  const Blocking blocking_;
  const unsigned count_;
  const std::size_t stride_;
  unsigned parts_ = kLeastParts;
  std::vector<unsigned> scratch_;
  std::size_t round_start_ = 0;
  std::vector<std::pair<unsigned, unsigned>> members_;
  std::vector<unsigned> sizes_;
};

}  // namespace

bool MakeRelaxed(Cells cells, const Blocking& blocking, Schedule& schedule) {
  if (blocking.cell_count > kMaxCells) return false;
  Partitioner partitioner(cells, blocking);
  return partitioner.HasFixedArity() && partitioner.Make(schedule);
}

}  // namespace sluice::runtime
