#include "runtime/sparse/exact_order.h"

#include <algorithm>
#include <new>

#include "nic/base/clock.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

// With fewer iterations in the average level, the original loop is as fast.
constexpr std::size_t kLeastWidth = 4;
// Iterations with more cells are not vectorised, so levels pay only with cores
// beside the one that inspects.
constexpr std::size_t kMostCellsAlone = 5;
constexpr unsigned kLongestBackoff = 64;
constexpr unsigned kSampleIterations = 4096;
// A kept window has its cells, two numbers for each iteration, and its levels.
constexpr std::size_t kMostKeptCells = 3;
constexpr long kInspectorCore = 2;
// Rows that pass between cores can cost more than the inspector's core gains.
// So this many windows are timed before all the schedules are made and kept.
constexpr std::size_t kTrialWindows = 8;
constexpr std::int64_t kPicosInNano = 1000;
// As a percentage of the speed without.
constexpr std::int64_t kLeastGain = 115;

}  // namespace

ExactOrder::ExactOrder(const sluice_op& op, SparseCall& call)
    : call_(call), inspector_(Like(op, Inspect, 0)), streamed_(call) {}

bool ExactOrder::BacksOff() {
  if (backoff_ == 0) return false;
  --backoff_;
  return true;
}

bool ExactOrder::Decline() {
  keeps_ = false;
  backoff_ = call_.settings().relax_seed ? 0 : next_backoff_;
  next_backoff_ = std::min(2 * next_backoff_, kLongestBackoff);
  return false;
}

// By the data alone, whatever the cores or the stress.
bool ExactOrder::SeemsHopeless() {
  unsigned count = std::min(call_.total(), kSampleIterations);
  seeds_[0].resize((count + 1) * call_.code().seed_size);
  Seeds seeds = call_.seeds();
  const Cells cells = call_.ListCells(0, count, seeds, seeds_[0].data());
  if (count == 0) return true;
  if (cells.size() > (kMostCellsAlone + 1) * count) return false;
  Schedule& trial = spare_windows_[0].schedule;
  scheduler_.Make(cells, 0, count, 1, 0, trial);
  return count < kLeastWidth * trial.levels();
}

bool ExactOrder::Prepare() {
  scheduler_.Reserve(call_.cell_count());
  const bool is_inexact = call_.sparse().is_inexact != 0;
  if (is_inexact && SeemsHopeless()) return Decline();
  if (!ChooseOrder()) {
    if (!is_inexact) return Decline();
    // Streaming has the kernel's bits, and needs neither levels nor copies.
    unsigned count = window_size_;
    Seeds seeds = call_.seeds();
    const Cells cells = call_.ListCells(0, count, seeds, seeds_[0].data());
    streamed_.Prepare(cells, count);
    streams_ = true;
    keeps_ = false;
  }
  next_backoff_ = 1;
  return true;
}

// False if there is nothing to gain.
bool ExactOrder::ChooseOrder() {
  const SparseSettings& settings = call_.settings();
  window_size_ = std::min<std::uint64_t>(
      call_.total(),
      settings.stress_seed
          ? 1 + ((call_.total() + *settings.stress_seed) / 3 % 997)
          : SparseCall::kWindowIterations);
  terms_.resize(std::size_t{window_size_} * call_.code().term_size);
  for (std::vector<std::byte>& seeds : seeds_)
    seeds.resize((window_size_ + 1) * call_.code().seed_size);
  unsigned count = window_size_;
  Seeds seeds = call_.seeds();
  const Cells cells = call_.ListCells(0, count, seeds, seeds_[0].data());
  if (count == 0) return false;
  const bool lacks_cores =
      settings.cores <= 2 && cells.size() > (kMostCellsAlone + 1) * count;
  const bool is_drawn =
      settings.stress_seed && (call_.number() + *settings.stress_seed) % 5 == 0;
  streams_ = (settings.stress_seed ? is_drawn : lacks_cores) &&
             (streamed_.Prepare(cells, count) || is_drawn);
  if (streams_) return true;
  const bool repeats = std::ranges::equal(cells, first_cells_);
  if (repeats && keeps_) return call_.Divide(parts_);
  first_cells_.assign(cells.begin(), cells.end());
  windows_.clear();
  keeps_ = repeats && !shuns_keeping_ && cells.size() <= kMostKeptCells * count;
  is_on_trial_ = keeps_ && !settings.stress_seed && settings.cores > 1;

  Schedule& trial = spare_windows_[0].schedule;
  scheduler_.Make(cells, 0, count, 1, 0, trial);
  if ((lacks_cores || count < kLeastWidth * trial.levels()) &&
      !settings.stress_seed) {
    return false;
  }
  ChooseParts(cells, count);
  return call_.Divide(parts_);
}

void ExactOrder::ChooseParts(Cells cells, unsigned count) {
  const SparseSettings& settings = call_.settings();
  // Unless schedules are kept, one core has enough to do with making them.
  parts_ = std::clamp<int>(settings.cores - (keeps_ ? 0 : 1), 1,
                           ExactScheduler::kMaxParts);
  if (settings.stress_seed)
    parts_ = 1 + ((call_.number() + *settings.stress_seed) % 4);
  if (parts_ == 1) return;
  // A core should own the cells that are most in demand.
  Schedule& trial = spare_windows_[0].schedule;
  scheduler_.Make(cells, 0, count, parts_, 0, trial);
  const std::size_t rounds = trial.rounds();
  scheduler_.Make(cells, 0, count, parts_, 1, trial);
  const bool has_second = cells.size() >= 3 * std::size_t{count};
  owner_ = has_second && trial.rounds() < rounds ? 1 : 0;
}

void ExactOrder::Fill(Window& window, unsigned first, std::byte* seeds) {
  unsigned count = std::min(window_size_, call_.total() - first);
  Seeds after = call_.seeds();
  const Cells cells = call_.ListCells(first, count, after, seeds);
  if (!keeps_ || !window.is_scheduled || window.first != first ||
      window.count != count || !std::ranges::equal(cells, window.cells)) {
    window.first = first;
    window.count = std::max(count, 1U);
    window.is_scheduled = false;
    if (count == 0) return;
    try {
      window.cells.assign(cells.begin(), keeps_ ? cells.end() : cells.begin());
      scheduler_.Make(cells, first, count, parts_, owner_, window.schedule);
    } catch (const std::bad_alloc&) {
      return;
    }
  }
  window.is_scheduled = true;
  call_.seeds() = after;
}

void ExactOrder::Inspect(const void* inspection, const long* /*lo*/,
                         const long* /*hi*/) {
  const auto& [order, window, first, seeds] =
      *static_cast<const Inspection*>(inspection);
  const SavedState state;
  order->Fill(*window, first, seeds);
}

ExactOrder::Window& ExactOrder::WindowAt(std::size_t index) {
  try {
    const SavedState state;
    if (keeps_ && index == windows_.size()) windows_.emplace_back();
    if (keeps_ && index < windows_.size()) return windows_[index];
  } catch (const std::bad_alloc&) {
    return spare_windows_[index % 2];
  }
  return spare_windows_[index % 2];
}

const ExactOrder::Window& ExactOrder::StartInspecting(std::size_t index,
                                                      unsigned first) {
  const Inspection inspection = {this, &WindowAt(index), first,
                                 seeds_[index % 2].data()};
  SubmitLocked(inspector_, ArgsOf(inspection), 1, 1e6, &scheduler_,
               index == 0 ? 0 : kInspectorCore);
  return *inspection.window;
}

void ExactOrder::RunWindow(const Window& window, std::size_t index) {
  for (std::size_t round = 0; round < window.schedule.rounds(); ++round) {
    call_.Submit({&window.schedule, round, terms_.data(), 0,
                  seeds_[index % 2].data(), window.first});
  }
  call_.AwaitRounds();
  call_.Finish(window.schedule.places.data(), terms_.data(), window.count);
}

// No inspection runs meanwhile.
void ExactOrder::TryWindow(const Window& window, std::size_t index) {
  const nic::Nanos start = nic::Now();
  RunWindow(window, index);
  trial_time_ = (index == 0 ? 0 : trial_time_) + nic::Now() - start;
  if (index + 1 < kTrialWindows) return;
  is_on_trial_ = false;
  const std::int64_t pace =
      trial_time_ * kPicosInNano / (window.first + window.count);
  if (pace * kLeastGain < unkept_pace_ * 100) return;
  shuns_keeping_ = true;
  keeps_ = false;
  parts_ = std::max(parts_ - 1, 1U);
}

void ExactOrder::Run() {
  if (streams_) return streamed_.Run();
  const nic::Nanos start = nic::Now();
  const Window* next = &StartInspecting(0, 0);
  for (std::size_t index = 0; next != nullptr; ++index) {
    Await(&scheduler_);
    const Window& window = *next;
    const bool is_tried = is_on_trial_ && window.is_scheduled;
    if (is_tried) TryWindow(window, index);
    if (!window.is_scheduled) call_.RunInOrder(window.first, window.count);
    const unsigned end = window.first + window.count;
    next = end < call_.total() ? &StartInspecting(index + 1, end) : nullptr;
    if (window.is_scheduled && !is_tried) RunWindow(window, index);
  }
  is_on_trial_ = false;
  if (!keeps_)
    unkept_pace_ = (nic::Now() - start) * kPicosInNano / call_.total();
}

}  // namespace sluice::runtime
