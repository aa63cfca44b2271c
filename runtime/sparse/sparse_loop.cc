#include "runtime/sparse/sparse_loop.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <random>
#include <utility>

#include "runtime/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr unsigned kWindowIterations = 1 << 16;
constexpr std::size_t kWindowCells = 1 << 20;
constexpr std::size_t kMaxArgs = 1024;
constexpr unsigned kLeastIterations = 1024;
// With fewer iterations in the average level, the original loop is as fast.
constexpr std::size_t kLeastWidth = 4;
constexpr unsigned kLongestRest = 64;
// A kept window has its cells, two numbers for each iteration, and its levels.
constexpr std::size_t kMostKeptCells = 3;
constexpr long kInspectorLane = 2;

sluice_span SpanOf(const void* object, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(object);
  return {.begin = begin, .end = begin + size, .step = {}, .writes = 1};
}

void Await(const void* object, std::size_t size) {
  const sluice_span span = SpanOf(object, size);
  sluice_wait(span.begin, span.end, 1);
}

sluice_op Like(const sluice_op& op, sluice_kernel kernel, int dims) {
  return {op.abi_version, op.line, op.file, op.function,
          kernel,         dims,    {},      nullptr};
}

}  // namespace

SparseLoop::SparseLoop(const sluice_op& op, const sluice_sparse& code)
    : code_(code),
      kernel_(op.kernel),
      inspector_(Like(op, Inspect, 0)),
      runner_(Like(op, RunLists, 1)) {}

bool SparseLoop::Rests() {
  if (rest_ == 0) return false;
  --rest_;
  return true;
}

bool SparseLoop::Run(const sluice_call& call, std::uint64_t cells,
                     const Settings& settings) {
  const bool is_long = call.extent[0] >= kLeastIterations;
  if (call.extent[0] >= INT32_MAX || call.args_size > kMaxArgs ||
      (!is_long && !settings.stress_seed)) {
    return false;
  }
  settings_ = settings;
  call_ = &call;
  total_ = call.extent[0];
  cell_count_ = cells;
  window_size_ = settings.stress_seed
                     ? 1 + ((total_ + *settings.stress_seed) / 3 % 997)
                     : kWindowIterations;
  ++calls_;
  bool is_relaxed = false;
  try {
    const SavedState state;
    listed_.resize(
        std::clamp<std::size_t>(256 * std::size_t{total_}, 1024, kWindowCells));
    is_relaxed = settings.relax_seed && is_long && PrepareRelaxed();
    if (!is_relaxed && !Start()) return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
  is_relaxed ? RunRelaxed() : RunExact();
  sluice_drain();
  return true;
}

// Shortens `count` to as many iterations as there is room for.
Cells SparseLoop::ListCells(unsigned first, unsigned& count) {
  auto size = static_cast<long>(listed_.size());
  count =
      code_.inspect(call_->args, first, first + count, listed_.data(), &size) -
      first;
  return std::span(listed_).first(size);
}

// Judges the call by its first window.
bool SparseLoop::Start() {
  terms_.resize(std::size_t{std::min(window_size_, total_)} * code_.term_size);
  scheduler_.Reserve(cell_count_);
  unsigned count = std::min(window_size_, total_);
  const Cells cells = ListCells(0, count);
  if (count == 0) return false;
  const bool repeats = std::ranges::equal(cells, first_cells_);
  if (repeats && keeps_) return true;
  first_cells_.assign(cells.begin(), cells.end());
  windows_.clear();
  keeps_ = repeats && cells.size() <= kMostKeptCells * count;

  Schedule& trial = spare_windows_[0].schedule;
  scheduler_.Make(cells, 0, count, 1, 0, trial);
  if (count < kLeastWidth * trial.levels() && !settings_.stress_seed) {
    keeps_ = false;
    rest_ = settings_.relax_seed ? 0 : next_rest_;
    next_rest_ = std::min(2 * next_rest_, kLongestRest);
    return false;
  }
  next_rest_ = 1;
  // Unless schedules are kept, one core has enough to do with making them.
  parts_ = std::clamp<int>(settings_.cores - (keeps_ ? 0 : 1), 1,
                           ExactScheduler::kMaxParts);
  if (settings_.stress_seed)
    parts_ = 1 + ((calls_ + *settings_.stress_seed) % 4);
  if (parts_ == 1) return true;
  // A core should own the cells that are most in demand.
  scheduler_.Make(cells, 0, count, parts_, 0, trial);
  const std::size_t rounds = trial.rounds();
  scheduler_.Make(cells, 0, count, parts_, 1, trial);
  const bool has_second = cells.size() >= 3 * std::size_t{count};
  owner_ = has_second && trial.rounds() < rounds ? 1 : 0;
  return true;
}

void SparseLoop::Fill(Window& window, unsigned first) {
  unsigned count = std::min(window_size_, total_ - first);
  const Cells cells = ListCells(first, count);
  if (keeps_ && window.is_scheduled && window.first == first &&
      window.count == count && std::ranges::equal(cells, window.cells)) {
    return;
  }
  window.first = first;
  window.count = std::max(count, 1U);
  window.is_scheduled = false;
  if (count == 0) return;
  try {
    window.cells.assign(cells.begin(), keeps_ ? cells.end() : cells.begin());
    scheduler_.Make(cells, first, count, parts_, owner_, window.schedule);
    window.is_scheduled = true;
  } catch (const std::bad_alloc&) {
    window.cells.clear();
  }
}

void SparseLoop::Inspect(const void* inspection, const long* /*lo*/,
                         const long* /*hi*/) {
  const auto& [loop, window, first] =
      *static_cast<const Inspection*>(inspection);
  const SavedState state;
  loop->Fill(*window, first);
}

SparseLoop::Window& SparseLoop::WindowAt(std::size_t index) {
  try {
    const SavedState state;
    if (keeps_ && index == windows_.size()) windows_.emplace_back();
    if (keeps_ && index < windows_.size()) return windows_[index];
  } catch (const std::bad_alloc&) {
    return spare_windows_[index % 2];
  }
  return spare_windows_[index % 2];
}

void SparseLoop::RunExact() {
  const auto inspect = [&](std::size_t index, unsigned first) {
    const Inspection inspection = {this, &WindowAt(index), first};
    const sluice_span span = SpanOf(&scheduler_, sizeof scheduler_);
    const sluice_call call = {
        &inspection, sizeof inspection, {1, 1, 1}, 1e6, &span, 1};
    sluice_extras extras = {};
    extras.size = sizeof extras;
    extras.lane = index == 0 ? 0 : kInspectorLane;
    sluice_submit_with(&inspector_, &call, &extras);
    return inspection.window;
  };
  const Window* next = inspect(0, 0);
  for (std::size_t index = 1; next != nullptr; ++index) {
    Await(&scheduler_, sizeof scheduler_);
    const Window& window = *next;
    const unsigned end = window.first + window.count;
    next = end < total_ ? inspect(index, end) : nullptr;
    if (!window.is_scheduled) {
      RunOneByOne(window);
      continue;
    }
    for (std::size_t round = 0; round < window.schedule.rounds(); ++round)
      RunRound(window.schedule, round, 0);
    Finish(window.schedule.places.data(), window.count);
  }
}

bool SparseLoop::PrepareRelaxed() {
  std::size_t same = 0;
  bool is_changed = false;
  for (unsigned first = 0, count = 0; first < total_; first += count) {
    count = std::min(kWindowIterations, total_ - first);
    const Cells cells = ListCells(first, count);
    // Blocks need the same number of cells in each iteration.
    if (count == 0 || cells.size() % count != 0) return false;
    if (!is_changed && cells.size() <= all_cells_.size() - same &&
        std::ranges::equal(cells,
                           Cells(all_cells_).subspan(same, cells.size()))) {
      same += cells.size();
      continue;
    }
    if (!std::exchange(is_changed, true)) {
      relaxed_.reset();
      all_cells_.resize(same);
      all_cells_.reserve(cells.size() / count * total_);
    }
    all_cells_.insert(all_cells_.end(), cells.begin(), cells.end());
  }
  if (!is_changed) all_cells_.resize(same);
  if (!relaxed_ || relaxed_->size() != total_) {
    Schedule schedule;
    relaxed_.reset();
    if (!MakeRelaxed(all_cells_, total_, cell_count_, *settings_.relax_seed,
                     schedule))
      return false;
    relaxed_ = std::move(schedule);
  }
  std::size_t longest = 0;
  for (std::size_t list = 0; list + 1 < relaxed_->list_starts.size();
       list += relaxed_->parts)
    longest = std::max(longest, relaxed_->StartOf(list + relaxed_->parts) -
                                    relaxed_->StartOf(list));
  terms_.resize(longest * code_.term_size);
  return true;
}

void SparseLoop::RunRelaxed() {
  const Schedule& schedule = *relaxed_;
  std::array<std::size_t, ExactScheduler::kMaxParts> rounds;
  std::iota(rounds.begin(), rounds.end(), 0);
  std::mt19937_64 random(*settings_.relax_seed + (calls_ << 32));
  for (std::size_t left = schedule.rounds(); left > 0; --left) {
    std::swap(rounds[random() % left], rounds[left - 1]);
    const std::size_t round = rounds[left - 1];
    const std::size_t first = schedule.StartOf(round * schedule.parts);
    RunRound(schedule, round, first);
    Finish(nullptr, schedule.StartOf((round + 1) * schedule.parts) - first);
  }
}

// Rounds follow one another, since each claims the terms.
void SparseLoop::RunRound(const Schedule& schedule, std::size_t round,
                          std::size_t first_place) {
  const Round args = {this, &schedule, round, first_place};
  const sluice_span span = SpanOf(&terms_, sizeof(void*));
  const std::size_t size = schedule.StartOf((round + 1) * schedule.parts) -
                           schedule.StartOf(round * schedule.parts);
  const std::uint64_t work =
      static_cast<std::uint64_t>(call_->work) / total_ * size;
  const sluice_call call = {&args,
                            sizeof args,
                            {schedule.parts, 1, 1},
                            static_cast<double>(work),
                            &span,
                            1};
  sluice_submit(&runner_, &call);
}

// `each` is given a function that runs the kernel on a range of the list.
void SparseLoop::CallWithList(sluice_kernel kernel, const sluice_list& list,
                              const auto& each) const {
  alignas(16) std::array<std::byte, kMaxArgs> args;
  std::memcpy(args.data(), call_->args, call_->args_size);
  std::memcpy(args.data(), &list, sizeof list);
  each([&](std::size_t first, std::size_t last) {
    const std::array<long, SLUICE_MAX_DIMS> lo = {static_cast<long>(first), 0,
                                                  0};
    const std::array<long, SLUICE_MAX_DIMS> hi = {static_cast<long>(last), 1,
                                                  1};
    kernel(args.data(), lo.data(), hi.data());
  });
}

void SparseLoop::RunLists(const void* round, const long* lo, const long* hi) {
  const Round& args = *static_cast<const Round*>(round);
  const Schedule& schedule = *args.schedule;
  const unsigned* lists = &schedule.list_starts[args.index * schedule.parts];
  const sluice_list list = {&schedule.order[args.first_place],
                            args.loop->terms_.data()};
  args.loop->CallWithList(args.loop->kernel_, list, [&](const auto& run) {
    for (unsigned level = lists[lo[0]]; level < lists[hi[0]]; ++level) {
      run(schedule.level_starts[level] - args.first_place,
          schedule.level_starts[level + 1] - args.first_place);
    }
  });
}

void SparseLoop::RunOneByOne(const Window& window) {
  std::array<unsigned, 1 + Schedule::kPadding> order;
  for (unsigned i = window.first; i < window.first + window.count; ++i) {
    order.fill(i);
    CallWithList(kernel_, {order.data(), terms_.data()},
                 [](const auto& run) { run(0, 1); });
    Finish(nullptr, 1);
  }
}

void SparseLoop::Finish(const unsigned* places, std::size_t count) {
  Await(&terms_, sizeof(void*));
  if (code_.finish == nullptr) return;
  CallWithList(code_.finish, {places, terms_.data()},
               [&](const auto& run) { run(0, count); });
}

}  // namespace sluice::runtime
