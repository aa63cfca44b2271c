#include "runtime/submitter.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

namespace sluice::runtime {
namespace {

constexpr int kMaxStressTasks = 12;
constexpr unsigned kWaitsPerRetirement = 32;

placement::Region RegionOf(const Access& access, int dim) {
  return {.begin = access.bounds.begin,
          .end = access.bounds.end,
          .descending = access.step[dim] < 0};
}

// Compares bit patterns, which raises no floating-point flag.
bool IsTiny(double work) {
  return std::bit_cast<std::uint64_t>(work) <
         std::bit_cast<std::uint64_t>(double{kLeastWork});
}

}  // namespace

Submitter::Submitter(Process& process, int index, int threads)
    : process_(process),
      track_(Recorder::kFirstProgramTrack + index),
      observed_(process.options().stress_seed || process.recorder().enabled()),
      cores_(threads) {
  if (const auto seed = process.options().stress_seed)
    stress_.emplace(*seed + index);
}

bool Submitter::RunsAtOnce(sluice_op& op, const sluice_call& call,
                           const placement::Space& space) {
  stays_whole_ = cores_ == 1 || op.dims == 0 || IsTiny(call.work);
  if (!stays_whole_) {
    // Pairs with the store in Process::Register.
    const auto* record = static_cast<const OpRecord*>(
        std::atomic_ref(op.state).load(std::memory_order_acquire));
    stays_whole_ = record != nullptr && record->index < models_.size() &&
                   models_[record->index] != nullptr &&
                   models_[record->index]->StaysWhole(call.work, space);
  }
  if (!stays_whole_ || observed_) return false;
  if (sluice_thread.pending == 0) {
    sluice_thread.least_work = kLeastWork;
    return true;
  }
  if (Conflicts(call, space)) return false;
  RetireNowAndThen();
  return true;
}

bool Submitter::Conflicts(const sluice_call& call,
                          const placement::Space& space) {
  return std::ranges::any_of(
      std::span(call.spans, call.span_count), [&](const sluice_span& span) {
        return span.begin != span.end &&
               window_->Conflicts(ReadAccess(span, space.extent).bounds,
                                  span.writes != 0);
      });
}

// Clears `pending` in the end, which stops the calls that lead here.
void Submitter::RetireNowAndThen() {
  if (++waits_ % kWaitsPerRetirement != 0) return;
  SavedState state;
  window_->RetireFinished();
  Publish(state);
}

std::optional<OpNotes> Submitter::Submit(sluice_op& op, const sluice_call& call,
                                         const placement::Space& space) {
  SavedState state;
  OpNotes notes = Lookup(op);
  if (notes.record != nullptr && process_.recorder().enabled())
    notes.call = process_.recorder().AddCall(*notes.record, call, space.extent);
  bool queued = false;
  if (notes.model != nullptr && !state.floats.traps()) {
    queued = Place(op, call, space, notes, state);
  } else if (sluice_thread.pending != 0) {
    window_->Drain();
  }
  Publish(state);
  if (queued) return std::nullopt;
  return notes;
}

// Not inlined, so that its arithmetic cannot move ahead of the test for traps.
[[gnu::noinline]] bool Submitter::Place(const sluice_op& op,
                                        const sluice_call& call,
                                        const placement::Space& space,
                                        OpNotes& notes, SavedState& state) {
  if (sluice_thread.pending != 0) window_->RetireFinished();
  const bool busy = sluice_thread.pending != 0 && !window_->empty();
  if (!stress_ && !stays_whole_) {
    notes.plan = notes.model->Choose(call.work, space, cores_);
  }
  if (!stress_ && notes.plan.tasks == 1) {
    if (!busy || !Conflicts(call, space)) return false;
    // Without this, a chain of tiny ops could keep itself queued for ever.
    if (!window_->has_split_op()) {
      window_->Drain();
      return false;
    }
  }
  if (!TakeSeat() || notes.plan.cores > cores_) {
    notes.plan = placement::Plan();
    return false;
  }

  const int tasks = Cut(space, notes.plan);
  std::array<Access, kMaxAccesses> storage;
  const std::span<const Access> accesses =
      ReadAccesses(call, space.extent, storage);
  ChooseLanes(accesses, space, notes.plan, tasks);
  notes.errno_before = std::exchange(state.error, kErrnoUnset);
  sluice_thread.pending = 1;
  window_->Submit(
      {.kernel = op.kernel,
       .args = {static_cast<const std::byte*>(call.args), call.args_size},
       .extent = space.extent,
       .accesses = accesses,
       .boxes = std::span(boxes_).first(tasks),
       .lanes = lanes_,
       .floats = state.floats,
       .notes = notes});
  return true;
}

int Submitter::Cut(const placement::Space& space, const placement::Plan& plan) {
  if (stress_)
    return placement::SplitAtRandom(space, *stress_,
                                    std::span(boxes_).first(kMaxStressTasks));
  if (plan.tasks != cut_tasks_ || space != cut_space_) {
    cut_space_ = space;
    cut_tasks_ = plan.tasks;
    box_count_ = placement::Split(space, std::span(boxes_).first(plan.tasks));
  }
  return box_count_;
}

void Submitter::ChooseLanes(std::span<const Access> accesses,
                            const placement::Space& space,
                            const placement::Plan& plan, int tasks) {
  if (stress_) {
    for (int i = 0; i < tasks; ++i)
      lanes_[i] = static_cast<int>((*stress_)() % cores_);
    return;
  }
  // Tasks follow the largest operand that is divided among them.
  int dim = 0;
  while (tasks > 1 && boxes_[0].hi[dim] == space.extent[dim]) ++dim;
  const Access* largest = nullptr;
  std::uintptr_t most = 0;
  for (const Access& access : accesses) {
    const std::uintptr_t bytes = access.bounds.end - access.bounds.begin;
    if (bytes <= most || (tasks > 1 && access.step[dim] == 0)) continue;
    largest = &access;
    most = bytes;
  }
  placement::Lanes lanes = {.count = plan.cores};
  if (largest != nullptr)
    lanes = warmth_.Place(RegionOf(*largest, dim), plan.cores, cores_);
  for (int i = 0; i < tasks; ++i)
    lanes_[i] = lanes[placement::LaneOf(plan, i, tasks)];
  for (const Access& access : accesses) {
    if (access.writes && (tasks == 1 || access.step[dim] != 0))
      warmth_.Record(RegionOf(access, dim), lanes);
  }
}

void Submitter::Ran(const OpNotes& notes, std::int64_t start,
                    std::int64_t end) {
  if (process_.recorder().enabled())
    process_.recorder().AddRun(*notes.record, notes.call, track_, start, end,
                               /*in_place=*/true);
  if (!notes.plan.timed) return;
  const SavedState state;
  const placement::TaskTime time = {.core = 0, .nanoseconds = end - start};
  notes.model->Learn(notes.plan, std::span(&time, 1));
}

void Submitter::CountFailedGuard(sluice_op& op) {
  const SavedState state;
  if (OpRecord* record = Lookup(op).record) ++record->guards_failed;
}

void Submitter::Wait(const Interval& bytes, bool writes) {
  if (bytes.begin == bytes.end || !window_->Conflicts(bytes, writes)) {
    RetireNowAndThen();
    return;
  }
  SavedState state;
  window_->Wait(bytes, writes);
  Publish(state);
}

void Submitter::Drain() {
  if (sluice_thread.pending == 0) return;
  SavedState state;
  window_->Drain();
  Publish(state);
}

void Submitter::Leave() {
  Drain();
  if (std::exchange(seated_, false)) process_.pool().Vacate();
}

OpNotes Submitter::Lookup(sluice_op& op) {
  OpNotes notes = {};
  try {
    notes.record = static_cast<OpRecord*>(
        std::atomic_ref(op.state).load(std::memory_order_acquire));
    if (notes.record == nullptr) notes.record = process_.Register(op);
    const std::size_t index = notes.record->index;
    if (index >= models_.size()) models_.resize(index + 1);
    if (models_[index] == nullptr)
      models_[index] = arena_.New<placement::CostModel>();
    notes.model = models_[index];
  } catch (const std::bad_alloc&) {
    notes.model = nullptr;
  }
  return notes;
}

bool Submitter::TakeSeat() {
  if (seated_ || seatless_) return seated_;
  try {
    WorkerPool& pool = process_.pool();
    if (window_ == nullptr) {
      if (const std::optional<WorkerPool::Seat> seat = pool.AddSeat()) {
        window_ = arena_.New<Window>(pool, *seat, process_.recorder(), track_,
                                     stress_ ? &*stress_ : nullptr,
                                     arena_.resource());
      }
    }
    seated_ = window_ != nullptr;
    cores_ = seated_ ? pool.Occupy(window_->seat()) + 1 : 1;
  } catch (const std::bad_alloc&) {
    cores_ = 1;
  }
  seatless_ = !seated_;
  return seated_;
}

void Submitter::Publish(SavedState& state) {
  if (sluice_thread.pending != 0 && window_->empty()) {
    window_->Settle(state);
    sluice_thread.pending = 0;
  }
  sluice_thread.least_work =
      sluice_thread.pending != 0 || stress_ ? 0 : kLeastWork;
}

}  // namespace sluice::runtime
