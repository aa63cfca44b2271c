#include "runtime/window/backlog.h"

#include <algorithm>
#include <utility>

#include "runtime/libc/inside.h"

namespace sluice::runtime {
namespace {

constexpr unsigned kTouchesPerRetirement = 32;
// A signal's handler waits for the window, which then holds about this much.
constexpr double kMostWorkAhead = 1 << 29;

}  // namespace

Backlog::Backlog(std::function<WorkerPool&()> pool, TaskPolicy& policy,
                 Recorder& recorder, int track, int cores, Arena& arena)
    : pool_(std::move(pool)),
      policy_(policy),
      recorder_(recorder),
      arena_(arena),
      track_(track),
      least_work_(policy.stress() != nullptr ? 0 : kLeastWork),
      cores_(cores),
      operands_(policy.stress() != nullptr, arena.resource()) {}

bool Backlog::TakeSlot() {
  if (has_no_slot_) return false;
  try {
    WorkerPool& pool = pool_();
    if (window_ == nullptr) {
      if (const std::optional<SubmitterSlot> slot = pool.AddSubmitter()) {
        window_ = arena_.New<Window>(pool, *slot, recorder_, track_,
                                     policy_.stress(), arena_.resource());
      }
    }
    if (window_ != nullptr) {
      if (fuser_ == nullptr)
        fuser_ = arena_.New<Fuser>(*window_, policy_.stress());
      cores_ = pool.Occupy(window_->submitter()) + 1;
      is_open_ = true;
    }
  } catch (const std::bad_alloc&) {
    is_open_ = false;
  }
  has_no_slot_ = !is_open_;
  if (has_no_slot_) cores_ = 1;
  return is_open_;
}

void Backlog::Close() {
  remote_ = nullptr;
  if (std::exchange(is_open_, false)) pool_().Vacate();
}

void Backlog::KeepPanels(const Request& request, OpNotes& notes) {
  const auto operand = OperandToWatch(request);
  if (!operand || !Open()) return;
  sluice_thread.pending = 1;
  notes.panels = operands_.Watch(*operand);
  if (notes.panels != nullptr)
    notes.record->kept.fetch_add(1, std::memory_order_relaxed);
}

bool Backlog::Hold(const Chain::Call& call, Offer& offer) {
  OpNotes notes = offer.notes;
  notes.errno_before = offer.state.error;
  if (notes.errno_before != kErrnoUnset || !fuser_->Join(call, *notes.record)) {
    Flush();
    if (!policy_.ShouldHold(call, offer, cores_) ||
        !fuser_->Start(call, notes, offer.state.floats))
      return false;
  }
  offer.state.error = kErrnoUnset;
  sluice_thread.pending = 1;
  touches_ = 0;
  return true;
}

void Backlog::SubmitHeld() {
  if (fuser_->held().size() > 1) {
    ++split_calls_;
    return fuser_->Submit(cores_);
  }
  fuser_->Drop();
  fuser_->notes().model->NoteHeldInVain();
  Enqueue(fuser_->held().stage(0), fuser_->notes(), fuser_->floats(), 0);
}

void Backlog::Enqueue(const Chain::Call& call, const OpNotes& notes,
                      const FloatState& floats, long pin) {
  const TaskPolicy::Tasks tasks = policy_.Cut(call, notes.plan, pin, cores_);
  if (tasks.boxes.size() > 1 || pin > 1) ++split_calls_;
  window_->Submit({.kernel = call.kernel,
                   .args = call.args,
                   .extent = call.space.extent,
                   .accesses = call.accesses,
                   .boxes = tasks.boxes,
                   .cores = tasks.cores,
                   .floats = floats,
                   .notes = notes,
                   .pin = pin});
}

bool Backlog::Conflicts(const Request& request) {
  return std::ranges::any_of(
      std::span(request.call.spans, request.call.span_count),
      [&](const sluice_span& span) {
        return span.begin != span.end &&
               Conflicts(ReadAccess(span, request.space.extent).bounds,
                         span.writes != 0);
      });
}

bool Backlog::Conflicts(const Interval& bytes, bool writes) {
  if (writes && operands_.is_watching()) operands_.NoteWrite(bytes);
  if (remote_ != nullptr) {
    remote_->NoteHostTouch(bytes, writes);
    if (remote_->Holds(bytes, writes)) return true;
  }
  return window_->Conflicts(bytes, writes) ||
         (!fuser_->empty() && fuser_->held().Conflicts(bytes, writes));
}

// A thread that comes here often is busy with code of its own. Retiring clears
// `pending` in the end, which stops the calls that lead here.
void Backlog::RetireNowAndThen() {
  if (++touches_ % kTouchesPerRetirement != 0) return;
  OnOwnStack([&] {
    SavedState state;
    Flush();
    if (remote_ != nullptr && remote_->ShouldReclaimAll(touches_))
      remote_->ReclaimAll();
    operands_.NoteTouches(kTouchesPerRetirement);
    window_->RetireFinished();
    Publish(state);
  });
}

void Backlog::Wait(const Interval& bytes, bool writes) {
  if (bytes.begin == bytes.end || !Conflicts(bytes, writes))
    return RetireNowAndThen();
  OnOwnStack([&] {
    SavedState state;
    Flush();
    Reclaim(bytes, writes);
    window_->Wait(bytes, writes);
    Publish(state);
  });
}

void Backlog::Reclaim(const Request& request) {
  if (!remote_->is_active()) return;
  sluice_thread.pending = 1;
  std::array<Access, kMaxAccesses> room;
  for (const Access& access : request.ReadAccesses(room))
    Reclaim(access.bounds, access.writes);
}

void Backlog::Reclaim(const Interval& bytes, bool writes) {
  if (remote_ == nullptr || !remote_->Holds(bytes, writes)) return;
  Flush();
  remote_->Reclaim(bytes, writes);
}

void Backlog::MakeRoom(double work) {
  if (sluice_thread.pending != 0) window_->RetireFinished();
  if (sluice_has_handlers() == 0) return;
  if (sluice_thread.pending == 0) {
    work_ahead_ = 0;
  } else if (work_ahead_ > kMostWorkAhead) {
    Flush();
    window_->Drain();
    work_ahead_ = 0;
  }
  work_ahead_ += work;
}

void Backlog::Finish() {
  if (sluice_thread.pending == 0) return;
  Flush();
  if (remote_ != nullptr) remote_->ReclaimAll();
  window_->Drain();
}

void Backlog::Publish(SavedState& state, bool is_finished) {
  const bool is_idle =
      sluice_thread.pending != 0 && window_->empty() && fuser_->empty();
  if (is_finished) operands_.ForgetAll();
  // A fault's handler may have interrupted a kernel that runs in place.
  if (is_idle && running_kernels.load(std::memory_order_relaxed) == 0)
    operands_.FreeForgotten();
  if (is_idle && !operands_.is_watching() &&
      (is_finished || remote_ == nullptr || !remote_->is_active())) {
    const auto [error, flags] = window_->TakeEffects();
    state.Absorb(error, flags);
    if (remote_ != nullptr) remote_->Settle(state);
    sluice_thread.pending = 0;
  }
  sluice_thread.least_work = sluice_thread.pending != 0 ? 0 : least_work_;
}

}  // namespace sluice::runtime
