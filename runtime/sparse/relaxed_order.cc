#include "runtime/sparse/relaxed_order.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace sluice::runtime {
namespace {

constexpr unsigned kBackoff = 16;
// Merging costs about this many operations for each byte of each copy.
constexpr std::uint64_t kWorkPerMergedByte = 2;

}  // namespace

// Drops the schedule if the cells have changed.
bool RelaxedOrder::Inspect() {
  const unsigned total = call_.total();
  const std::size_t seed_size = call_.code().seed_size;
  seeds_.resize((std::size_t{total} + 1) * seed_size);
  last_seeds_ = call_.seeds();
  std::size_t same = 0;
  bool is_changed = false;
  for (unsigned first = 0, count = 0; first < total; first += count) {
    count = std::min(SparseCall::kWindowIterations, total - first);
    const Cells cells = call_.ListCells(first, count, last_seeds_,
                                        seeds_.data() + (first * seed_size));
    // Blocks need the same number of cells in each iteration.
    if (count == 0 || cells.size() % count != 0) return false;
    if (!is_changed && cells.size() <= cells_.size() - same &&
        std::ranges::equal(cells, Cells(cells_).subspan(same, cells.size()))) {
      same += cells.size();
      continue;
    }
    if (!std::exchange(is_changed, true)) {
      schedule_.reset();
      cells_.resize(same);
      cells_.reserve(cells.size() / count * total);
    }
    cells_.insert(cells_.end(), cells.begin(), cells.end());
  }
  if (!is_changed) cells_.resize(same);
  if (schedule_ && schedule_->size() != total) schedule_.reset();
  return true;
}

bool RelaxedOrder::Prepare() {
  if (backoff_ > 0) {
    --backoff_;
    return false;
  }
  Schedule made;
  if (!Inspect() ||
      (!schedule_ && !MakeRelaxed(cells_,
                                  {.count = call_.total(),
                                   .cell_count = call_.cell_count(),
                                   .seed = *call_.settings().relax_seed,
                                   .has_levels = !call_.code().is_in_order,
                                   .is_stale = call_.code().is_stale != 0},
                                  made))) {
    backoff_ = kBackoff;
    schedule_.reset();
    cells_ = {};
    return false;
  }
  if (!schedule_) {
    schedule_ = std::move(made);
    rotation_.Forget();
  }
  std::size_t longest = 0;
  for (std::size_t round = 0; round < schedule_->rounds(); ++round)
    longest = std::max(longest, schedule_->SizeOfRound(round));
  terms_.resize(longest * call_.code().term_size);
  const std::size_t merges =
      (schedule_->rounds() + RoundsPerMerge() - 1) / RoundsPerMerge();
  if (!call_.Divide(schedule_->parts)) return false;
  pushes_.Prepare(*schedule_);
  return merges * call_.copies().merged_bytes() * kWorkPerMergedByte <=
         call_.work();
}

std::size_t RelaxedOrder::RoundsPerMerge() const {
  return 1 + std::min<std::uint64_t>(call_.settings().staleness.value_or(0),
                                     schedule_->rounds());
}

void RelaxedOrder::Run() {
  const Schedule& schedule = *schedule_;
  std::array<std::size_t, ExactScheduler::kMaxParts> rounds;
  std::iota(rounds.begin(), rounds.end(), 0);
  std::mt19937_64 random(*call_.settings().relax_seed + (++runs_ << 32));
  bool is_spread = true;
  for (std::size_t left = schedule.rounds(); left > 0; --left) {
    std::swap(rounds[random() % left], rounds[left - 1]);
    const std::size_t round = rounds[left - 1];
    const SparseCall::Round lists = {
        &schedule,     round,
        terms_.data(), schedule.StartOf(round * schedule.parts),
        seeds_.data(), 0};
    is_spread =
        is_spread && rotation_.Submit(lists, cells_, left == schedule.rounds());
    if (is_spread) {
      WaitFor(BytesAt(terms_.data(), terms_.size()), false);
    } else {
      DrainThread();
      call_.Submit(lists);
      call_.AwaitRounds();
    }
    call_.Finish(nullptr, terms_.data(), schedule.SizeOfRound(round));
    if ((left - 1) % RoundsPerMerge() == 0) {
      call_.copies().Merge();
    } else {
      pushes_.Run(is_spread);
    }
  }
  call_.seeds() = last_seeds_;
}

}  // namespace sluice::runtime
