#include "runtime/submit/submitter.h"

#include <algorithm>
#include <atomic>

#include "runtime/submit/destinations.h"

namespace sluice::runtime {

Submitter::Submitter(Process& process, int index, int threads, Arena& arena)
    : process_(process),
      may_skip_submit_(!process.options().stress_seed &&
                       !process.recorder().enabled()),
      backlog_([&process]() -> WorkerPool& { return process.pool(); },
               TaskPolicy::Make(process.options(), index, threads, arena),
               process.recorder(), Recorder::kFirstProgramTrack + index,
               threads, arena_),
      observers_(ListObservers(process, backlog_,
                               Recorder::kFirstProgramTrack + index, arena)),
      destinations_(ListDestinations(process, backlog_, arena)) {}

[[gnu::flatten]] bool Submitter::RunsAtOnce(Request& request) {
  request.stays_whole = StaysWhole(request);
  if (!request.stays_whole || !may_skip_submit_ ||
      backlog_.OperandToWatch(request))
    return false;
  // The last is the cores, for which StaysWhole has answered.
  for (std::size_t i = 0; i + 1 < destinations_.size(); ++i) {
    if (destinations_[i]->MustSee(request)) return false;
  }
  if (sluice_thread.pending == 0) {
    sluice_thread.least_work = kLeastWork;
    return true;
  }
  if (backlog_.Conflicts(request)) return false;
  backlog_.RetireNowAndThen();
  return true;
}

std::optional<OpNotes> Submitter::Submit(Request& request) {
  SavedState state;
  OpNotes notes = Lookup(request.op);
  backlog_.NoteWrites(request);
  for (Observer* observer : observers_) observer->OnCall(request, notes);
  bool is_taken = false;
  if (notes.model != nullptr && !state.floats.traps()) {
    is_taken = Place(request, notes, state);
  } else {
    backlog_.Finish();
  }
  backlog_.Publish(state);
  if (is_taken) return std::nullopt;
  return notes;
}

// Not inlined, so that its arithmetic cannot move ahead of the test for traps.
[[gnu::noinline]] bool Submitter::Place(Request& request, OpNotes& notes,
                                        SavedState& state) {
  Offer offer = {request, notes, state, request.call.work};
  backlog_.MakeRoom(offer.work);
  for (Destination* destination : destinations_) {
    if (destination->Take(offer)) return true;
  }
  return false;
}

bool Submitter::StaysWhole(Request& request) {
  if (request.is_pinned()) return false;
  if (request.op.dims == 0 || request.is_tiny()) return true;
  // Pairs with the store in Process::Register.
  const auto* record = static_cast<const OpRecord*>(
      std::atomic_ref(request.op.state).load(std::memory_order_acquire));
  placement::CostModel* const model =
      record != nullptr && record->index < models_.size()
          ? models_[record->index]
          : nullptr;
  if (model == nullptr || !IsBelow(request.call.work, kLeastFusedWork) ||
      !model->StaysWhole(request.call.work, request.space)) {
    return false;
  }
  request.variant = model->variant();
  return true;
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

void Submitter::Ran(const OpNotes& notes, nic::Nanos start, nic::Nanos end) {
  for (Observer* observer : observers_) observer->OnRun(notes, start, end);
  if (!notes.plan.timed && notes.rate == nullptr) return;
  const SavedState state;
  if (notes.rate != nullptr)
    notes.rate->Add(static_cast<double>(end - start) / 1e9 / notes.work);
  if (!notes.plan.timed) return;
  const placement::TaskTime time = {.core = 0, .nanoseconds = end - start};
  notes.model->Learn(notes.plan, std::span(&time, 1));
}

bool Submitter::SendToRanks(const RemoteCall& call) {
  SavedState state;
  const OpNotes known = Lookup(call.op);
  if (known.model == nullptr || !ClaimRanks(process_, backlog_)) return false;
  const bool is_sent = backlog_.Add(known, state, [&](const OpNotes& notes) {
    return process_.cluster()->Send(call, notes, state.floats);
  });
  if (is_sent) ++known.record->calls;
  backlog_.Publish(state);
  return is_sent;
}

bool Submitter::RunOnEachCore(sluice_op& op, sluice_kernel kernel,
                              const void* argument, int threads) {
  SavedState state;
  const OpNotes notes = Lookup(op);
  if (notes.record == nullptr || !backlog_.Open()) return false;
  threads = std::min(threads, backlog_.cores());
  std::array<placement::Box, kMaxWorkers> boxes;
  std::array<int, kMaxWorkers> cores;
  for (int i = 0; i < threads; ++i) {
    boxes[i] = {.lo = {i, 0, 0}, .hi = {i + 1, 1, 1}};
    cores[i] = i;
  }
  sluice_thread.pending = 1;
  backlog_.window().Submit({.kernel = kernel,
                            .args = ArgsOf(argument),
                            .extent = {threads, 1, 1},
                            .accesses = {},
                            .boxes = std::span(boxes).first(threads),
                            .cores = cores,
                            .floats = state.floats,
                            .notes = notes});
  backlog_.Finish();
  process_.pool().PinIfDue(nic::Now());
  backlog_.Publish(state, /*is_finished=*/true);
  return true;
}

void Submitter::Await(bool is_finished) {
  if (sluice_thread.pending == 0) return;
  SavedState state;
  backlog_.Finish();
  backlog_.Publish(state, is_finished);
}

void Submitter::OnThreadExit() {
  Drain();
  const SavedState state;
  for (Destination* destination : destinations_) destination->OnThreadExit();
  backlog_.policy().OnThreadExit();
  backlog_.Close();
}

}  // namespace sluice::runtime
