#include "runtime/speculation/speculator.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "nic/base/clock.h"
#include "runtime/base/loaded_objects.h"
#include "runtime/base/other_threads.h"
#include "runtime/speculation/learning.h"
#include "runtime/submit/entry.h"
#include "runtime/submit/process.h"

namespace sluice::runtime {
namespace {

using placement::Pacer;
using placement::StretchOutcome;
using placement::StretchPlan;
using LoopEnd = StretchOutcome::End;

constexpr Speculator::Reply kNever = {.wait = SLUICE_NEVER / SLUICE_WAIT_UNIT,
                                      .may_rest = true};
// A loop's samples are those of one thread, until that has been away so long.
constexpr std::int64_t kTimeToChangeThreads = 50'000'000;
// In nanoseconds, to reach the runtime and return.
constexpr std::int64_t kTimeOfVisit = 100;
constexpr std::uint64_t kStretchesOfWaiting = 16;
constexpr std::uint64_t kVisitsBeforeStress = 32;
// For the shadow copies of all tasks.
constexpr std::size_t kMostShadowBytes = 512 << 20;

bool AllowsSpeculation(const Options& options) {
  // A task would run a relaxed loop in order, and so change its bits.
  return !options.MovesOrRecordsOps() && !options.relax && !options.staleness;
}

void WorkOnStretch(const void* argument, const long* lo, const long* /*hi*/) {
  (*static_cast<Stretch* const*>(argument))->Work(static_cast<int>(lo[0]));
  errno = kErrnoUnset;
}

}  // namespace

struct Speculator::Loop {
  explicit Loop(sluice_loop& code) : code(code) {}

  sluice_loop& code;
  Pacer pacer;
  pthread_t thread = {};
  std::int64_t last_visit = 0;
  // The iterations that the latest reply let it run without a visit.
  long rest = 0;
  // Null until its first stretch.
  Predictions* predictions = nullptr;
  // As they were when the latest sample began.
  std::array<long, SLUICE_MAX_CELLS> sampled_cells;
  std::array<std::int64_t, SLUICE_MAX_CELLS> strides = {};
  const char* obstacle = nullptr;
  std::uint64_t stressed_visits = 0;
  std::uint64_t stretches = 0;
  std::uint64_t iterations = 0;
  std::uint64_t conflicts = 0;
};

Speculator::Speculator(const Options& options)
    : options_(options),
      is_on_(AllowsSpeculation(options)),
      allowance_(nic::Now()),
      random_(options.stress_seed.value_or(0)) {}

Speculator::Reply Speculator::Visit(sluice_loop& code, long* cells,
                                    bool is_first, long rest) {
  if (!is_on_) return kNever;
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return {};
  try {
    if (code.state == nullptr) {
      const SavedState state;
      code.state = arena_.New<Loop>(code);
    }
    Loop& loop = *static_cast<Loop*>(code.state);
    return options_.stress_seed ? Stress(loop, cells)
                                : Pace(loop, cells, is_first, rest);
  } catch (const std::bad_alloc&) {
    return kNever;
  }
}

Speculator::Reply Speculator::Pace(Loop& loop, long* cells, bool is_first,
                                   long rest) {
  Pacer::Visit visit = {nic::Now(), is_first, 0, 0};
  overhead_ += kTimeOfVisit;
  if (loop.thread != pthread_self()) {
    if (visit.now - loop.last_visit < kTimeToChangeThreads) return {};
    loop.thread = pthread_self();
    visit.is_first = true;
  }
  loop.last_visit = visit.now;
  Pacer& pacer = loop.pacer;
  visit.unseen = std::max(std::exchange(loop.rest, 0) - rest, 0L);
  if (pacer.IsBackingOff(visit.now)) {
    pacer.OnVisit(visit, allowance_);
    const bool may_rest = pacer.MayGoUnseen(visit.now);
    if (may_rest) loop.rest = pacer.wait() * SLUICE_WAITS_PER_REST;
    return {.wait = pacer.wait(), .may_rest = may_rest};
  }
  AwaitOps();
  visit.threads = CountCores();
  if (visit.threads < 2) return kNever;
  visit.now = nic::Now();
  visit.overhead = overhead_;
  visit.submitted = sluice_thread.submitted;
  visit.split_calls = CountSplitCalls();
  std::optional<StretchPlan> plan = pacer.OnVisit(visit, allowance_);
  const std::span sizes(loop.code.counter_sizes, loop.code.cell_count);
  for (std::size_t i = 0; i < sizes.size() && pacer.sample_behind() > 0; ++i) {
    const std::int64_t moved =
        sizes[i] == 0 ? 0
                      : Difference(&cells[i], &loop.sampled_cells[i], sizes[i]);
    loop.strides[i] =
        moved % pacer.sample_behind() == 0 ? moved / pacer.sample_behind() : 0;
  }
  bool has_ended = false;
  while (plan && sluice_thread.deferred == 0) {
    DrainThread();
    StretchOutcome outcome = {.end = LoopEnd::kTooSlow};
    const char* const problem = Prepare(loop, visit.threads);
    if (problem == nullptr) {
      outcome = Run(loop, *plan, cells);
    } else {
      loop.obstacle = problem;
    }
    has_ended = outcome.end == LoopEnd::kEndOfLoop;
    loop.last_visit = nic::Now();
    if (!pacer.is_proven()) overhead_ += loop.last_visit - visit.now;
    visit.now = loop.last_visit;
    visit.overhead = overhead_;
    visit.submitted = sluice_thread.submitted;
    plan = pacer.OnStretch(outcome, visit, allowance_);
  }
  if (pacer.sample_ahead() > 0)
    std::copy_n(cells, sizes.size(), loop.sampled_cells.begin());
  if (!options_.stats_path.empty()) Record(loop);
  overhead_ += nic::Now() - visit.now;
  return {pacer.wait(), has_ended};
}

Speculator::Reply Speculator::Stress(Loop& loop, long* cells) {
  // The first iterations, and most of a long loop's, stay as written, so that
  // its ops run too.
  if (++loop.stressed_visits <= kVisitsBeforeStress) return {0};
  const auto wait = static_cast<long>(
      random_() % (2 + std::min<std::uint64_t>(loop.stretches / 4, 1000)));
  if (random_() % 2 == 0)
    return {.wait = wait, .may_rest = random_() % 16 == 0};
  DrainThread();
  const int threads = CountCores();
  if (threads == 0 || Prepare(loop, threads) != nullptr) return {wait};
  const bool is_rehearsal = threads == 1 || random_() % 2 == 0;
  const StretchOutcome outcome =
      Run(loop,
          {.threads = is_rehearsal ? 1 : threads,
           .is_rehearsal = is_rehearsal,
           .may_wait = random_() % 4 == 0,
           .most_time = INT64_MAX,
           .most_iterations = static_cast<std::int64_t>(1 + (random_() % 64)),
           .most_conflicts = 6},
          cells);
  if (!options_.stats_path.empty()) Record(loop);
  return {wait, outcome.end == LoopEnd::kEndOfLoop};
}

const char* Speculator::Prepare(Loop& loop, int threads) {
  const SavedState state;
  if (!state.floats.has_default_modes() || state.floats.traps())
    return "the program has changed the floating-point modes";
  const bool is_new = options_.stress_seed ? loop.stretches % 32 == 0
                                           : loop.pacer.is_new_trial();
  if (is_new) {
    if (!IsAddressSpaceFree()) return "the address space is limited";
    if (ReadsFloatFlags()) return "the program reads floating-point flags";
    for (const void* const* each = loop.code.allocators; *each != nullptr;
         ++each) {
      if (!IsInCxxLibrary(*each)) return "the program has its own operator new";
    }
  }
  try {
    if (cells_ == nullptr) {
      effects_ = arena_.New<Effects>(2 * LoopTask::kMostEffectBytes);
      if (Draws::IsStandard()) draws_ = arena_.New<Draws>();
      cells_ =
          static_cast<long*>(Reserve((SLUICE_MAX_CELLS + 1) * sizeof(long)));
    }
    while (slot_count_ < std::size_t{Stretch::kSlotsPerThread} * threads) {
      auto* const slot = arena_.New<TaskSlot>(loop.code.access_count);
      slots_[slot_count_++] = slot;
    }
    if (loop.predictions == nullptr)
      loop.predictions = arena_.New<Predictions>(loop.code.access_count);
  } catch (const std::bad_alloc&) {
    return "memory is short";
  }
  // A search for the best improves often only at first.
  if (is_new || loop.stretches % kStretchesOfWaiting == 0)
    loop.predictions->StopWaiting();
  if (!is_new) return nullptr;
  loop.predictions->pages.Forget();
  loop.predictions->engine.Forget();
  loop.predictions->counters.size = 0;
  for (int i = 0; i < loop.code.cell_count; ++i) {
    const auto cell = reinterpret_cast<std::uintptr_t>(&cells_[i]);
    if (loop.strides[i] == 0) continue;
    ExpectStride(loop.predictions->counters,
                 {cell, cell + loop.code.counter_sizes[i]}, loop.strides[i]);
  }
  return nullptr;
}

StretchOutcome Speculator::Run(Loop& loop, const StretchPlan& plan,
                               long* cells) {
  SavedState state;
  const int count = loop.code.cell_count;
  std::copy_n(cells, count, cells_);
  cells_[count] = 0;
  const Stretch::Setting setting = {
      .context = {.loop = &loop.code,
                  .predictions = loop.predictions,
                  .cells = cells_,
                  .draws = draws_,
                  .most_memory = kMostShadowBytes / slot_count_},
      .plan = plan,
      .slots = std::span(slots_).first(slot_count_),
      .effects = effects_,
      .is_interrupted = &sluice_thread.deferred,
      .is_program_alone = HasNoOtherThread,
      .stress_seed = options_.stress_seed ? random_() | 1 : 0};
  Stretch stretch(setting);
  if (plan.starts_alone) stretch.Work(0, 1);
  if (plan.threads > 1 && !stretch.is_closed()) {
    if (loop.code.op.state == nullptr) Record(loop);
    RunOnEachCore(loop.code.op, WorkOnStretch, &stretch, plan.threads);
  }
  stretch.Work(0);
  const StretchOutcome outcome = stretch.Finish();
  std::copy_n(cells_, count, cells);
  if (draws_ != nullptr) draws_->Consume(cells_[count]);
  effects_->Perform();
  if (stretch.error() != kErrnoUnset) state.error = stretch.error();
  if (stretch.obstacle() != nullptr) loop.obstacle = stretch.obstacle();
  ++loop.stretches;
  loop.iterations += outcome.iterations;
  loop.conflicts += outcome.conflicts;
  ++sluice_thread.submitted;
  return outcome;
}

void Speculator::Record(Loop& loop) const {
  const auto describe = [&]() -> const char* {
    switch (loop.pacer.verdict()) {
      case Pacer::Verdict::kUntried:
        return loop.stretches == 0 ? "it takes too little time"
                                   : "it is on trial";
      case Pacer::Verdict::kGains:
        return "it gains";
      case Pacer::Verdict::kTooLight:
        return "its iterations are too light";
      case Pacer::Verdict::kTooShort:
        return "it ends too soon";
      case Pacer::Verdict::kNoGain:
        return "tasks are no faster";
      case Pacer::Verdict::kHindered:
        break;
    }
    return loop.obstacle;
  };
  const SavedState state;
  auto* record = static_cast<OpRecord*>(loop.code.op.state);
  try {
    if (record == nullptr) record = process->Register(loop.code.op);
  } catch (const std::bad_alloc&) {
    return;
  }
  record->verdict = describe();
  record->iterations = loop.iterations;
  record->conflicts = loop.conflicts;
  record->written_nanoseconds = loop.pacer.time();
  record->saved_nanoseconds = loop.pacer.gain();
}

}  // namespace sluice::runtime
