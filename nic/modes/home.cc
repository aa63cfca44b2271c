#include "nic/modes/home.h"

#include <rte_pause.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

namespace sluice::nic {
namespace {

// Deep enough that a run of independent ops keeps its preferred cores.
constexpr int kBound = Balancer::kMaxBound;
static_assert(Balancer::kMostPerCore + 2 < TaskRing::kCapacity,
              "rings must never fill");

constexpr std::size_t kBurst = 32;

constexpr unsigned kLocked = 1;
constexpr unsigned kRunAgain = 2;

// Stands for Home::Fence straight after a read-modify-write.
void FenceAfterExchange() {
#ifdef __x86_64__
  // A locked instruction is a full fence already.
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace

Home::Home(const Config& config, std::pmr::memory_resource* memory)
    : config_(config),
      memory_(memory),
      dedicated_(config.dedicated),
      relay_(config.relay),
      scheduler_(kBound, kMaxServices * config.tasks_per_service,
                 kMaxServices * config.edges_per_service, memory) {
  for (CoreId core = 0; core < config.workers; ++core) {
    lanes_[core] = std::pmr::polymorphic_allocator<>(memory).new_object<Lane>();
  }
  lane_count_ = config.workers;
  if (config.relay != nullptr) scheduler_.Follow();
}

void Home::Require(bool within_limits) {
  if (!within_limits) std::abort();
}

std::optional<ServiceId> Home::AddService() {
  const CoreId seat = lane_count_;
  const ServiceId service = seat - config_.workers;
  if (seat == kMaxCores || service == kMaxServices) return std::nullopt;
  std::pmr::polymorphic_allocator<> allocator(memory_);
  lanes_[seat] = allocator.new_object<Lane>();
  if (config_.dedicated)
    lanes_[seat]->commands = allocator.new_object<CommandRing>();
  lane_count_ = seat + 1;
  return service;
}

void Home::SetWorkers(ServiceId service, int workers) {
  CoreSet cores = CoreSet::First(workers);
  cores.Insert(SeatOf(service));
  Lock();
  Reap();
  away_.ForEach([&](CoreId core) { cores.Erase(core); });
  scheduler_.SetService(service, kPriority, cores);
  if (relay() != nullptr) relay()->SetService(service, kPriority, cores);
  cores.ForEach([this](CoreId core) { cores_.Insert(core); });
  DispatchAndUnlock();
}

void Home::Submit(ServiceId service, std::span<const NewTask> tasks,
                  std::span<const Edge> edges, bool hold) {
  if (dedicated()) return Post(service, tasks, edges, hold);
  Lock();
  // Where nothing here depends on earlier completions, they are reaped while
  // the new tasks travel. Who needs waking does depend on them.
  const bool reap_first =
      !edges.empty() || relay() != nullptr ||
      sleeping_workers_.load(std::memory_order_relaxed) > 0 ||
      !std::ranges::all_of(tasks, [this](const NewTask& task) {
        return scheduler_.IsFree(task.id);
      });
  if (reap_first) {
    scheduler_.PrefetchService(service);
    Reap();
  }
  for (const NewTask& task : tasks) scheduler_.Add(service, task);
  for (const Edge& edge : edges) Require(scheduler_.Link(edge.from, edge.to));
  for (const NewTask& task : tasks) {
    if (!hold || task.join) scheduler_.Release(task.id);
  }
  if (relay() != nullptr) Forward(service, tasks, edges, hold);
  Turn turn;
  if (!reap_first) {
    FillRings(turn);
    Reap();
  }
  DispatchAndUnlock(turn);
}

void Home::Forward(ServiceId service, std::span<const NewTask> tasks,
                   std::span<const Edge> edges, bool hold) {
  for (const NewTask& task : tasks) relay()->Add(service, task);
  for (const Edge& edge : edges) relay()->Link(edge);
  for (const NewTask& task : tasks) {
    if (!hold || task.join) relay()->Release(task.id);
  }
}

void Home::Release(std::span<const TaskId> tasks) {
  if (dedicated()) return PostReleases(tasks);
  Lock();
  Reap();
  for (const TaskId task : tasks) {
    scheduler_.Release(task);
    if (relay() != nullptr) relay()->Release(task);
  }
  DispatchAndUnlock();
}

// Where the completion is wanted now and the lock is free, it passes through no
// ring, and nor does a successor that stays on this core.
TaskId Home::CompleteAndNext(CoreId self, TaskId task,
                             std::atomic<bool>& finished,
                             const std::atomic<bool>& until) {
  if (demand() != Demand::kAtOnce || dedicated() || !TryLock()) {
    Complete(self, task, finished);
    return Next(self, until);
  }
  finished.store(true, std::memory_order_release);  // Acquired in Next.
  Turn turn;
  if (relay() != nullptr || until.load(std::memory_order_acquire) ||
      !lanes_[self]->tasks.empty()) {
    Retire(task);
  } else {
    turn.kept = scheduler_.CompleteAndContinue(task);
    if (turn.kept == kNoTask) turn.keeps = self;
  }
  // With nothing else to dispatch, the other cores settle for themselves.
  if (turn.kept == kNoTask || scheduler_.has_ready() ||
      !scheduler_.has_backlog() || !TryUnlock()) {
    Reap();
    DispatchAndUnlock(turn);
  }
  // A seat runs only its own service's tasks.
  if (self < config_.workers) Wake(SeatOf(ServiceOf(task)));
  return turn.kept != kNoTask ? turn.kept : Next(self, until);
}

void Home::Complete(CoreId self, TaskId task, std::atomic<bool>& finished) {
  Require(lanes_[self]->completions.Push(task));
  finished.store(true, std::memory_order_release);  // Acquired in Next.
  Fence();  // Pairs with the fences in Sleep, Dispatch and Serve.
  if (demand() == Demand::kAtOnce) Settle(task);
  if (self < config_.workers) Wake(SeatOf(ServiceOf(task)));
}

// Sees to it that the completions in the rings are reaped. `task` is one of
// them, or kNoTask.
void Home::Settle(TaskId task) {
  if (dedicated()) return WakeServer();
  if ((lock_.fetch_or(kLocked | kRunAgain) & kLocked) != 0) return;
  lock_.exchange(kLocked);
  if (task != kNoTask) {
    scheduler_.PrefetchService(ServiceOf(task));
    scheduler_.PrefetchTask(task);
  }
  Reap();
  DispatchAndUnlock();
}

void Home::ExpectSubmit(CoreId core) const {
  lanes_[core]->completions.PrefetchToPop();
  lanes_[core]->tasks.PrefetchIndex();
}

bool Home::TryLock() {
  unsigned free = 0;
  return lock_.load(std::memory_order_relaxed) == 0 &&
         lock_.compare_exchange_strong(free, kLocked);
}

// Fails if a core that found the lock taken has left its completion to the
// holder.
inline bool Home::TryUnlock() {
  unsigned held = kLocked;
  if (!lock_.compare_exchange_strong(held, 0)) return false;
  FenceAfterExchange();  // Pairs with the fence in Sleep.
  return true;
}

void Home::Lock() {
  for (int tries = 0; !TryLock(); ++tries) {
    if (tries < 256) {
      rte_pause();
    } else {
      sched_yield();
    }
  }
}

void Home::DispatchAndUnlock() {
  Turn turn;
  DispatchAndUnlock(turn);
}

void Home::DispatchAndUnlock(Turn& turn) {
  for (;;) {
    Dispatch(turn);
    if (TryUnlock()) break;
    lock_.exchange(kLocked);
    Reap();
  }
  if (turn.wakes) WakeAfter(turn);
}

// A task behind another, or at a seat whose thread may be away, needs some
// worker awake to take it.
void Home::WakeAfter(const Turn& turn) {
  const int sleeping = sleeping_workers_.load(std::memory_order_relaxed);
  if (sleeping > 0 &&
      (turn.wants_worker || (turn.at_seat && sleeping == config_.workers))) {
    WakeOneWorker();
  }
  turn.cores.ForEach([this](CoreId core) { Wake(core); });
}

// Tells the scheduler of every task that the caller has seen finish. Returns
// whether there was any.
bool Home::Reap() {
  bool reaped = false;
  busy_.ForEach([&](CoreId core) {
    TaskRing& ring = lanes_[core]->completions;
    // The producer's index is read once, since its line may keep leaving.
    for (unsigned left = ring.size(); left > 0; --left) {
      Retire(ring.PopKnown());
      reaped = true;
    }
    if (!scheduler_.is_busy(core)) busy_.Erase(core);
  });
  return reaped;
}

inline void Home::Retire(TaskId task) {
  scheduler_.Complete(task);
  if (relay() != nullptr) relay()->Complete(task);
}

inline void Home::Dispatch(Turn& turn) {
  for (;;) {
    FillRings(turn);
    Demand wanted = Demand::kNone;
    if (scheduler_.has_backlog()) {
      const bool all_have_work = !dedicated() && relay() == nullptr &&
                                 !pager_ && busy_.ContainsAll(cores_);
      wanted = all_have_work ? Demand::kWhenDry : Demand::kAtOnce;
    }
    const Demand before = demand();
    if (wanted == before) return;
    demand_.store(wanted, std::memory_order_relaxed);
    if (wanted < before) return;
    Fence();  // Pairs with the fence in Complete.
    Reap();
  }
}

inline void Home::FillRings(Turn& turn) {
  if (relay() == nullptr || !FollowCard(turn)) {
    if (pager_) scheduler_.Page();
    std::array<Assignment, kBurst> room;
    for (std::size_t count = kBurst;
         count == kBurst && scheduler_.has_ready();) {
      const std::span<const Assignment> burst = scheduler_.Dispatch(room);
      for (const Assignment& next : burst) Deliver(next, turn);
      count = burst.size();
    }
  }
  if (turn.staged > 0) PushStaged(turn);
  if (pager_ && HasMoves()) WakeSleeper(*mover_asleep_);
}

inline void Home::Deliver(const Assignment& next, Turn& turn) {
  busy_.Insert(next.core);
  if (next.core == turn.keeps) {
    turn.keeps = kNoCore;
    turn.kept = next.task;
    return;
  }
  if (turn.staged > 0 &&
      (turn.staged_for != next.core || turn.staged == turn.stage.size())) {
    PushStaged(turn);
  }
  turn.staged_for = next.core;
  turn.stage[turn.staged++] = next.task;
  turn.wants_worker |= next.behind_another;
}

void Home::PushStaged(Turn& turn) {
  Require(lanes_[turn.staged_for]->tasks.Push(
      std::span(turn.stage).first(turn.staged)));
  turn.staged = 0;
  turn.wakes = true;
  turn.cores.Insert(turn.staged_for);
  turn.at_seat |= turn.staged_for >= config_.workers;
}

// Returns false if the host has had to take over.
bool Home::FollowCard(Turn& turn) {
  // A card that pages may be waiting for a running task to unpin its blocks.
  const auto choices =
      relay()->Exchange(scheduler_.CanDispatch() && (!pager_ || busy_.empty()));
  const auto follow = [&](Assignment& next) {
    if (!scheduler_.Accept(next)) return false;
    Deliver(next, turn);
    return true;
  };
  if (choices && std::ranges::all_of(*choices, follow)) {
    // Someone must be awake to hear the card's answer.
    if (scheduler_.CanDispatch()) turn.wakes = turn.wants_worker = true;
    return true;
  }
  relay()->Abandon();
  relay_.store(nullptr, std::memory_order_relaxed);
  scheduler_.Lead();
  return false;
}

}  // namespace sluice::nic
