#include "runtime/submit/submitter.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/libc/inside.h"

namespace sluice::runtime {
namespace {

constexpr int kMaxStressTasks = 12;
constexpr unsigned kWaitsPerRetirement = 32;
constexpr int kUnheldCalls = 16;
constexpr int kMaxRelayLanes = 4;
// Less work than this cannot outgrow a cache.
constexpr double kLeastFusedWork = 1 << 18;
// A signal's handler waits for the window, which then holds about this much.
constexpr double kMostWorkAhead = 1 << 29;

placement::Region RegionOf(const Access& access, int dim) {
  return {.begin = access.bounds.begin,
          .end = access.bounds.end,
          .descending = access.step[dim] < 0};
}

bool IsTiny(double work) { return IsBelow(work, kLeastWork); }
bool IsHuge(double work) { return !IsBelow(work, kLeastFusedWork); }

}  // namespace

Submitter::Submitter(Process& process, int index, int threads)
    : process_(process),
      track_(Recorder::kFirstProgramTrack + index),
      observed_(process.options().stress_seed || process.recorder().enabled()),
      judges_splits_(threads > 1 && !process.options().WantsEveryOp()),
      cores_(threads),
      drain_watch_(process.recorder()) {
  if (const auto seed = process.options().stress_seed)
    stress_.emplace(*seed + index);
}

bool Submitter::RunsAtOnce(Request& request) {
  const double work = request.call.work;
  const bool relayed = request.extras.lane > 0;
  stays_whole_ = !relayed && (request.op.dims == 0 || IsTiny(work));
  if (!stays_whole_ && !relayed) {
    // Pairs with the store in Process::Register.
    const auto* record = static_cast<const OpRecord*>(
        std::atomic_ref(request.op.state).load(std::memory_order_acquire));
    Memory* memory = record != nullptr && record->index < memories_.size()
                         ? memories_[record->index]
                         : nullptr;
    stays_whole_ = memory != nullptr && !IsHuge(work) &&
                   memory->model.StaysWhole(work, request.space);
    if (stays_whole_) request.variant = memory->model.variant();
  }
  if (!stays_whole_ || observed_ || MayPage(work) ||
      (IsForRouter(request) &&
       (!IsTiny(work) || process_.devices()->plan() != nullptr))) {
    return false;
  }
  if (sluice_thread.pending == 0) {
    sluice_thread.least_work = kLeastWork;
    return true;
  }
  if (Conflicts(request)) return false;
  RetireNowAndThen();
  return true;
}

bool Submitter::Conflicts(const Request& request) {
  return std::ranges::any_of(
      std::span(request.call.spans, request.call.span_count),
      [&](const sluice_span& span) {
        return span.begin != span.end &&
               Conflicts(ReadAccess(span, request.space.extent).bounds,
                         span.writes != 0);
      });
}

bool Submitter::Conflicts(const Interval& bytes, bool writes) {
  if (offloader_ != nullptr) {
    offloader_->NoteHostTouch(bytes, writes);
    if (offloader_->Holds(bytes, writes)) return true;
  }
  return window_->Conflicts(bytes, writes) ||
         (!fuser_->empty() && fuser_->held().Conflicts(bytes, writes));
}

// Clears `pending` in the end, which stops the calls that lead here. A thread
// that comes here often is busy with work of its own.
void Submitter::RetireNowAndThen() {
  if (++waits_ % kWaitsPerRetirement != 0) return;
  OnOwnStack([&] {
    SavedState state;
    Flush();
    if (offloader_ != nullptr && offloader_->IsOutstayed(waits_))
      offloader_->ReclaimAll();
    window_->RetireFinished();
    Publish(state);
  });
}

std::optional<OpNotes> Submitter::Submit(Request& request) {
  SavedState state;
  if (Lease* lease = process_.lease()) {
    lease->PassSeat();
    lease->ReportCache(process_.recorder().bytes_loaded(),
                       process_.recorder().evictions());
  }
  OpNotes notes = Lookup(request.op);
  if (notes.record != nullptr && process_.recorder().enabled())
    Record(request, notes);
  bool queued = false;
  if (notes.model != nullptr && !state.floats.traps()) {
    queued = Place(request, notes, state);
  } else if (sluice_thread.pending != 0) {
    Empty();
  }
  Publish(state);
  if (queued) return std::nullopt;
  return notes;
}

void Submitter::Record(const Request& request, OpNotes& notes) {
  notes.call = process_.recorder().AddCall(*notes.record, request);
  if (notes.call < 0 || process_.devices() != nullptr) return;
  drain_watch_.NoteCall(notes.call,
                        static_cast<std::uint64_t>(request.call.work));
  if (!drain_watch_.is_active() || !TakeSeat()) return;
  offloader_ = &drain_watch_;
  sluice_thread.pending = 1;
}

// Not inlined, so that its arithmetic cannot move ahead of the test for traps.
[[gnu::noinline]] bool Submitter::Place(Request& request, OpNotes& notes,
                                        SavedState& state) {
  if (sluice_thread.pending != 0) window_->RetireFinished();
  double work = request.call.work;
  if (sluice_has_handlers() != 0) LimitWorkAhead(work);
  if (IsForRouter(request)) {
    const auto rows = static_cast<double>(request.space.extent[0]);
    if (Route(request, notes, state)) return true;
    work *= static_cast<double>(request.space.extent[0]) / rows;
  }
  const std::uint64_t blocks = CountBlocks(request, work);
  if (blocks > 0 && !paging_->IsOneTask(blocks)) {
    Stream(request, notes, state);
    return true;
  }
  const long lane = request.extras.lane;
  const Lease* lease = process_.lease();
  const nic::Nanos longest = lease == nullptr ? 0 : lease->longest_task();
  if (stress_) {
    request.variant = static_cast<int>((*stress_)() % request.variants());
  } else if (!stays_whole_ && lane <= 0) {
    notes.plan = notes.model->Choose(
        work, request.space, lease == nullptr ? cores_ : lease->Width(cores_),
        request.variants(), static_cast<double>(longest));
    request.variant = notes.plan.variant;
    if (judges_splits_ && notes.plan.tasks > 1) JudgeSplit(notes);
  }
  std::array<Access, kMaxAccesses> storage;
  const Chain::Call call = {
      .kernel = request.kernel(),
      .args = {static_cast<const std::byte*>(request.call.args),
               request.call.args_size},
      .space = request.space,
      .accesses = ReadAccesses(request.call, request.space.extent, storage),
      .is_operand = sluice_thread.operands < 0};

  // A graph file gives each op's own cost.
  const bool may_fuse = (stress_ || IsHuge(work)) && request.op.dims > 0 &&
                        lane <= 0 && !notes.plan.raced && notes.call < 0 &&
                        notes.rate == nullptr && blocks == 0 && longest == 0 &&
                        IsTeamOn();
  if (may_fuse && TakeSeat()) {
    OpNotes held = notes;
    held.errno_before = state.error;
    if (Hold(call, work, held, state.floats)) {
      state.error = kErrnoUnset;
      sluice_thread.pending = 1;
      waits_ = 0;
      return true;
    }
  }
  if (!stress_ && notes.plan.tasks == 1 && lane <= 0 && blocks == 0) {
    if (sluice_thread.pending == 0 || !Conflicts(request)) return false;
    Flush();
    // Without this, a chain of tiny ops could keep itself queued for ever.
    if (!window_->has_split_op()) {
      window_->Drain();
      return false;
    }
  }
  if (!TakeSeat() || notes.plan.cores > cores_) {
    if (sluice_thread.pending != 0) Empty();
    notes.plan = placement::Plan();
    return false;
  }
  Flush();
  notes.errno_before = std::exchange(state.error, kErrnoUnset);
  sluice_thread.pending = 1;
  Enqueue(call, notes, state.floats, lane);
  return true;
}

void Submitter::JudgeSplit(OpNotes& notes) {
  placement::Plan& plan = notes.plan;
  const std::uint64_t key =
      (plan.shape ^ reinterpret_cast<std::uintptr_t>(notes.record)) | 1;
  if (teamwork_.EndsLap(key) && sluice_thread.pending != 0) Empty();
  if (teamwork_.MaySplit(key, plan.time, plan.cores, NowNanoseconds())) return;
  plan.cores = plan.tasks = 1;
  plan.folded = false;
}

void Submitter::LimitWorkAhead(double work) {
  if (sluice_thread.pending == 0) {
    work_ahead_ = 0;
  } else if (work_ahead_ > kMostWorkAhead) {
    Flush();
    window_->Drain();
    work_ahead_ = 0;
  }
  work_ahead_ += work;
}

bool Submitter::MayPage(double work) const {
  return process_.store() != nullptr && process_.store()->is_tight() &&
         !IsTiny(work);
}

// Those of the call's blocks that the scheduler must make resident.
std::uint64_t Submitter::CountBlocks(const Request& request, double work) {
  if (!MayPage(work) || !TakeSeat()) return 0;
  nic::Home& home = process_.pool().home();
  if (paging_ == nullptr) {
    try {
      if (!process_.mover().Serve(home, cores_)) return 0;
      paging_ = arena_.New<Paging>(*process_.store(), home,
                                   process_.recorder().cache(), cores_);
    } catch (const std::bad_alloc&) {
      return 0;
    }
    window_->SetWatcher(paging_);
  }
  std::array<Access, kMaxAccesses> storage;
  return paging_->Count(
      ReadAccesses(request.call, request.space.extent, storage),
      {.lo = {}, .hi = request.space.extent});
}

void Submitter::Stream(const Request& request, OpNotes notes,
                       SavedState& state) {
  Flush();
  notes.errno_before = std::exchange(state.error, kErrnoUnset);
  notes.rate = nullptr;
  sluice_thread.pending = 1;
  std::array<Access, kMaxAccesses> storage;
  paging_->Stream(
      request.op, request.space.grain,
      {.kernel = request.kernel(),
       .args = {static_cast<const std::byte*>(request.call.args),
                request.call.args_size},
       .extent = request.space.extent,
       .accesses = ReadAccesses(request.call, request.space.extent, storage),
       .boxes = {},
       .lanes = {},
       .floats = state.floats,
       .notes = notes},
      *window_);
}

bool Submitter::IsForRouter(const Request& request) const {
  if (process_.devices() == nullptr) return false;
  if (offloader_ != nullptr && offloader_->is_active()) return true;
  return process_.cluster() != nullptr
             ? process_.cluster()->Wants(request)
             : Router::Wants(request, *process_.devices(), stress_.has_value());
}

// Returns whether a device took the whole call. Otherwise the host has the
// bytes for the rows that are left in the request, or is about to.
bool Submitter::Route(Request& request, OpNotes& notes, SavedState& state) {
  if (process_.cluster() != nullptr) return Spread(request, notes, state);
  if (!router_) {
    if (!TakeSeat() || !process_.devices()->Claim()) return false;
    router_ = std::make_unique<Router>(*process_.devices(), *window_,
                                       process_.recorder(), cores_,
                                       stress_ ? &*stress_ : nullptr);
    offloader_ = router_.get();
  }
  std::array<Access, kMaxAccesses> storage;
  placement::Point& extent = request.space.extent;
  const Router::Route route =
      router_->Choose(request, ReadAccesses(request.call, extent, storage),
                      state.floats, notes);
  if (route.device != placement::kCpu) {
    Flush();
    sluice_thread.pending = 1;
    waits_ = 0;
    OpNotes own = notes;
    own.errno_before = state.error;
    if (router_->Submit(request, route, own, state.floats)) {
      state.error = kErrnoUnset;
      extent[0] = route.cpu_rows;
    }
    notes.rate = nullptr;
  }
  if (extent[0] == 0) return true;
  ReclaimFor(request);
  return false;
}

bool Submitter::ClaimCluster() {
  if (offloader_ != nullptr) return true;
  if (!TakeSeat() || !process_.devices()->Claim()) return false;
  process_.cluster()->Attach(*window_, cores_, stress_ ? &*stress_ : nullptr);
  offloader_ = process_.cluster();
  return true;
}

bool Submitter::Send(const Errand& errand) {
  SavedState state;
  OpNotes notes = Lookup(errand.op);
  if (notes.model == nullptr || !ClaimCluster()) return false;
  Flush();
  sluice_thread.pending = 1;
  notes.errno_before = state.error;
  const bool is_sent = process_.cluster()->Send(errand, notes, state.floats);
  if (is_sent) {
    state.error = kErrnoUnset;
    ++notes.record->calls;
  }
  Publish(state);
  return is_sent;
}

bool Submitter::RunOnEachCore(sluice_op& op, sluice_kernel kernel,
                              const void* argument, int threads) {
  SavedState state;
  const OpNotes notes = Lookup(op);
  if (notes.record == nullptr || !TakeSeat()) return false;
  threads = std::min(threads, cores_);
  cut_tasks_ = 0;
  for (int i = 0; i < threads; ++i) {
    boxes_[i] = {.lo = {i, 0, 0}, .hi = {i + 1, 1, 1}};
    lanes_[i] = i;
  }
  sluice_thread.pending = 1;
  window_->Submit({.kernel = kernel,
                   .args = std::as_bytes(std::span(&argument, 1)),
                   .extent = {threads, 1, 1},
                   .accesses = {},
                   .boxes = std::span(boxes_).first(threads),
                   .lanes = lanes_,
                   .floats = state.floats,
                   .notes = notes});
  Empty();
  process_.pool().PinIfDue(NowNanoseconds());
  Publish(state, /*is_drained=*/true);
  return true;
}

// The same for the ranks, which take all of a call or none.
bool Submitter::Spread(const Request& request, OpNotes& notes,
                       SavedState& state) {
  Cluster& cluster = *process_.cluster();
  if (!ClaimCluster()) return false;
  if (cluster.Choose(request, notes)) {
    Flush();
    sluice_thread.pending = 1;
    OpNotes own = notes;
    own.errno_before = state.error;
    if (cluster.Submit(request, own, state.floats)) {
      state.error = kErrnoUnset;
      return true;
    }
  }
  ReclaimFor(request);
  return false;
}

void Submitter::ReclaimFor(const Request& request) {
  if (!offloader_->is_active()) return;
  sluice_thread.pending = 1;
  std::array<Access, kMaxAccesses> storage;
  for (const Access& access :
       ReadAccesses(request.call, request.space.extent, storage)) {
    Reclaim(access.bounds, access.writes);
  }
}

void Submitter::Reclaim(const Interval& bytes, bool writes) {
  if (offloader_ == nullptr || !offloader_->Holds(bytes, writes)) return;
  Flush();
  offloader_->Reclaim(bytes, writes);
}

void Submitter::Empty() {
  Flush();
  if (offloader_ != nullptr) offloader_->ReclaimAll();
  window_->Drain();
}

bool Submitter::Hold(const Chain::Call& call, double work, const OpNotes& notes,
                     const FloatState& floats) {
  if (stress_ && (*stress_)() % 3 == 0) return false;
  if (notes.errno_before == kErrnoUnset && fuser_->Join(call, *notes.record))
    return true;
  Flush();
  int& unheld = memories_[notes.record->index]->unheld;
  if (!stress_ && ((unheld > 0 && !call.is_operand) ||
                   !Fuser::IsWorthHolding(call, work, cores_))) {
    unheld = std::max(unheld - 1, 0);
    return false;
  }
  return fuser_->Start(call, notes, floats);
}

void Submitter::Flush() {
  if (fuser_->empty()) return;
  if (fuser_->held().size() > 1) return fuser_->Submit(cores_);
  fuser_->Drop();
  memories_[fuser_->notes().record->index]->unheld = kUnheldCalls;
  Enqueue(fuser_->held().stage(0), fuser_->notes(), fuser_->floats(), 0);
}

void Submitter::Enqueue(const Chain::Call& call, const OpNotes& notes,
                        const FloatState& floats, long lane) {
  const int tasks = Cut(call.space, notes.plan);
  if (lane > 0 && !stress_) {
    lanes_[0] = static_cast<int>((lane - 1) % cores_);
  } else {
    ChooseLanes(call.accesses, call.space, notes.plan, tasks);
  }
  window_->Submit({.kernel = call.kernel,
                   .args = call.args,
                   .extent = call.space.extent,
                   .accesses = call.accesses,
                   .boxes = std::span(boxes_).first(tasks),
                   .lanes = lanes_,
                   .floats = floats,
                   .notes = notes});
}

int Submitter::relay_lanes() const {
  return cores_ <= kMaxRelayLanes && IsTeamOn() ? cores_ : 1;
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
  if (process_.recorder().enabled()) {
    process_.recorder().AddRun(*notes.record, notes.call,
                               {.track = track_,
                                .device = placement::kCpu,
                                .start = start,
                                .end = end,
                                .in_place = true});
  }
  if (!notes.plan.timed && notes.rate == nullptr) return;
  const SavedState state;
  if (notes.rate != nullptr)
    notes.rate->Add(static_cast<double>(end - start) / 1e9 / notes.work);
  if (!notes.plan.timed) return;
  const placement::TaskTime time = {.core = 0, .nanoseconds = end - start};
  notes.model->Learn(notes.plan, std::span(&time, 1));
}

void Submitter::CountFailedGuard(sluice_op& op, std::string_view test,
                                 std::array<long, 2> values) {
  const SavedState state;
  OpRecord* const record = Lookup(op).record;
  if (record == nullptr || record->guards_failed++ > 0) return;
  test.copy(record->failed_test.data(), record->failed_test.size() - 1);
  record->failed_values = values;
}

void Submitter::Wait(const Interval& bytes, bool writes) {
  if (bytes.begin == bytes.end || !Conflicts(bytes, writes)) {
    RetireNowAndThen();
    return;
  }
  OnOwnStack([&] {
    SavedState state;
    Flush();
    Reclaim(bytes, writes);
    window_->Wait(bytes, writes);
    Publish(state);
  });
}

void Submitter::Drain() {
  if (sluice_thread.pending == 0) return;
  SavedState state;
  Empty();
  Publish(state, /*is_drained=*/true);
}

void Submitter::Leave() {
  Drain();
  if (std::exchange(offloader_, nullptr) != nullptr &&
      process_.devices() != nullptr) {
    const SavedState state;
    router_.reset();
    process_.devices()->Release();
  }
  teamwork_ = {};
  if (std::exchange(seated_, false)) process_.pool().Vacate();
}

OpNotes Submitter::Lookup(sluice_op& op) {
  OpNotes notes = {};
  try {
    notes.record = static_cast<OpRecord*>(
        std::atomic_ref(op.state).load(std::memory_order_acquire));
    if (notes.record == nullptr) notes.record = process_.Register(op);
    const std::size_t index = notes.record->index;
    if (index >= memories_.size()) memories_.resize(index + 1);
    if (memories_[index] == nullptr) memories_[index] = arena_.New<Memory>();
    notes.model = &memories_[index]->model;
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
    if (window_ != nullptr && fuser_ == nullptr)
      fuser_ = arena_.New<Fuser>(*window_, stress_ ? &*stress_ : nullptr);
    seated_ = window_ != nullptr;
    cores_ = seated_ ? pool.Occupy(window_->seat()) + 1 : 1;
  } catch (const std::bad_alloc&) {
    cores_ = 1;
  }
  seatless_ = !seated_;
  return seated_;
}

void Submitter::Publish(SavedState& state, bool is_drained) {
  if (sluice_thread.pending != 0 && window_->empty() && fuser_->empty() &&
      (is_drained || offloader_ == nullptr || !offloader_->is_active())) {
    window_->Settle(state);
    if (offloader_ != nullptr) offloader_->Settle(state);
    sluice_thread.pending = 0;
  }
  sluice_thread.least_work =
      sluice_thread.pending != 0 || stress_ ? 0 : kLeastWork;
}

}  // namespace sluice::runtime
