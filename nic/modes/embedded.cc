#include "nic/modes/embedded.h"

#include <rte_pause.h>
#include <sched.h>

#include <algorithm>

namespace sluice::nic {
namespace {

// Deep enough that a run of independent ops keeps its preferred cores.
constexpr int kBound = Balancer::kMaxBound;
static_assert(Balancer::kMostPerCore + 2 < TaskRing::kCapacity,
              "rings must never fill");

constexpr std::size_t kBurst = 32;

constexpr unsigned kLocked = 1;
constexpr unsigned kRunAgain = 2;

// Stands for Fence straight after a read-modify-write.
void FenceAfterExchange() {
#ifdef __x86_64__
  // A locked instruction is a full fence already.
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace

EmbeddedMode::EmbeddedMode(const Config& config,
                           std::pmr::memory_resource* memory)
    : SchedulerMode(config, memory),
      scheduler_(kBound, kMaxServices * config.tasks_per_service,
                 kMaxServices * config.edges_per_service, memory) {}

void EmbeddedMode::SetWorkers(ServiceId service, int workers) {
  CoreSet cores = CoreSet::First(workers);
  cores.Insert(SubmitterSlot(service));
  Update([&] {
    withdrawn_.ForEach([&](CoreId core) { cores.Erase(core); });
    scheduler_.SetService(service, kPriority, cores);
    if (is_delegated()) ForwardCores(service, cores);
    cores.ForEach([this](CoreId core) { cores_.Insert(core); });
  });
}

void EmbeddedMode::Submit(ServiceId service, std::span<const NewTask> tasks,
                          std::span<const Edge> edges, bool hold) {
  Lock();
  // Where nothing here depends on earlier completions, they are reaped while
  // the new tasks travel. Who needs waking does depend on them.
  const bool reap_first =
      !edges.empty() || sleeping_workers_.load(std::memory_order_relaxed) > 0 ||
      !std::ranges::all_of(tasks, [this](const NewTask& task) {
        return scheduler_.IsFree(task.id);
      });
  if (reap_first) {
    scheduler_.PrefetchService(service);
    Reap();
  }
  AddTasks(service, tasks, edges, hold);
  Turn turn;
  if (!reap_first) {
    FillRings(turn);
    Reap();
  }
  DispatchAndUnlock(turn);
}

void EmbeddedMode::AddTasks(ServiceId service, std::span<const NewTask> tasks,
                            std::span<const Edge> edges, bool hold) {
  for (const NewTask& task : tasks) scheduler_.Add(service, task);
  for (const Edge& edge : edges) Require(scheduler_.Link(edge.from, edge.to));
  for (const NewTask& task : tasks) {
    if (!hold || task.join) scheduler_.Release(task.id);
  }
}

void EmbeddedMode::Release(std::span<const TaskId> tasks) {
  Update([&] {
    for (const TaskId task : tasks) scheduler_.Release(task);
  });
}

// Where the completion is wanted now and the lock is free, it passes through no
// ring, and nor does a successor that stays on this core.
TaskId EmbeddedMode::CompleteAndNext(CoreId self, TaskId task,
                                     std::atomic<bool>& finished,
                                     const std::atomic<bool>& until) {
  if (demand() != Demand::kAtOnce || is_delegated() || !TryLock()) {
    Complete(self, task, finished);
    return Next(self, until);
  }
  finished.store(true, std::memory_order_release);  // Acquired in Next.
  Turn turn;
  if (until.load(std::memory_order_acquire) || !queues_[self]->tasks.empty()) {
    scheduler_.Complete(task);
  } else {
    turn.kept = scheduler_.CompleteAndContinue(task);
    if (turn.kept == kNoTask) turn.keeps = self;
  }
  // With nothing else to dispatch, the other cores report for themselves.
  if (turn.kept == kNoTask || scheduler_.has_ready() ||
      !scheduler_.has_backlog() || !TryUnlock()) {
    Reap();
    DispatchAndUnlock(turn);
  }
  // A submitter runs only its own service's tasks.
  if (self < config_.workers) Wake(SubmitterSlot(ServiceOf(task)));
  return turn.kept != kNoTask ? turn.kept : Next(self, until);
}

void EmbeddedMode::ReportCompletions(TaskId task) {
  if ((lock_.fetch_or(kLocked | kRunAgain) & kLocked) != 0) return;
  lock_.exchange(kLocked);
  if (task != kNoTask) {
    scheduler_.PrefetchService(ServiceOf(task));
    scheduler_.PrefetchTask(task);
  }
  Reap();
  DispatchAndUnlock();
}

void EmbeddedMode::ReportTheft(TaskId task, CoreId thief) {
  Lock();
  scheduler_.Move(task, thief);
  busy_.Insert(thief);
  Reap();
  DispatchAndUnlock();
}

bool EmbeddedMode::TryLock() {
  unsigned free = 0;
  return lock_.load(std::memory_order_relaxed) == 0 &&
         lock_.compare_exchange_strong(free, kLocked);
}

// Fails if a core that found the lock taken has left its completion to the
// holder.
inline bool EmbeddedMode::TryUnlock() {
  unsigned held = kLocked;
  if (!lock_.compare_exchange_strong(held, 0)) return false;
  FenceAfterExchange();  // Pairs with the fence in Sleep.
  return true;
}

void EmbeddedMode::Lock() {
  for (int tries = 0; !TryLock(); ++tries) {
    if (tries < 256) {
      rte_pause();
    } else {
      sched_yield();
    }
  }
}

void EmbeddedMode::DispatchAndUnlock() {
  Turn turn;
  DispatchAndUnlock(turn);
}

void EmbeddedMode::DispatchAndUnlock(Turn& turn) {
  for (;;) {
    Dispatch(turn);
    if (TryUnlock()) break;
    lock_.exchange(kLocked);
    Reap();
  }
  if (turn.wakes) WakeAfter(turn);
}

// A task behind another, or in the slot of a submitter that may be busy with
// other things, needs some worker awake to take it.
void EmbeddedMode::WakeAfter(const Turn& turn) {
  const int sleeping = sleeping_workers_.load(std::memory_order_relaxed);
  if (sleeping > 0 && (turn.wants_worker ||
                       (turn.feeds_submitter && sleeping == config_.workers))) {
    WakeOneWorker();
  }
  turn.cores.ForEach([this](CoreId core) { Wake(core); });
}

[[gnu::flatten]] bool EmbeddedMode::Reap() {
  bool reaped = false;
  busy_.ForEach([&](CoreId core) {
    TaskRing& ring = queues_[core]->completions;
    // The producer's index is read once, since its line may keep leaving.
    for (unsigned left = ring.size(); left > 0; --left) {
      const TaskId task = ring.PopKnown();
      scheduler_.Complete(task);
      if (is_delegated()) ForwardCompletion(task);
      reaped = true;
    }
    if (!scheduler_.is_busy(core)) busy_.Erase(core);
  });
  return reaped;
}

inline void EmbeddedMode::Dispatch(Turn& turn) {
  for (;;) {
    FillRings(turn);
    Demand wanted = Demand::kNone;
    if (scheduler_.has_backlog()) {
      const bool all_have_work =
          !is_delegated() && !pager_ && busy_.ContainsAll(cores_);
      wanted = all_have_work ? Demand::kWhenIdle : Demand::kAtOnce;
    }
    const Demand before = demand();
    if (wanted == before) return;
    demand_.store(wanted, std::memory_order_relaxed);
    if (wanted < before) return;
    Fence();  // Pairs with the fence in Complete.
    Reap();
  }
}

inline void EmbeddedMode::FillRings(Turn& turn) {
  if (!is_delegated() || !Follow(turn)) {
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

void EmbeddedMode::Deliver(const Assignment& next, Turn& turn) {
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

void EmbeddedMode::PushStaged(Turn& turn) {
  Require(queues_[turn.staged_for]->tasks.Push(
      std::span(turn.stage).first(turn.staged)));
  turn.staged = 0;
  turn.wakes = true;
  turn.cores.Insert(turn.staged_for);
  turn.feeds_submitter |= turn.staged_for >= config_.workers;
}

void EmbeddedMode::Withdraw(CoreId self) {
  Update([&] {
    withdrawn_.Insert(self);
    SetPresence(self, false);
    // A thief may hold the ring for a moment.
    while (!queues_[self]->tasks.empty()) {
      if (const TaskId task = Take(self, self); task != kNoTask)
        scheduler_.Recall(task);
    }
  });
  // This may have been the worker that was to stay awake for a stuck task.
  for (CoreId core = 0; core < core_count_; ++core) {
    if (!queues_[core]->tasks.empty()) return WakeOneWorker();
  }
}

void EmbeddedMode::Rejoin(CoreId self) {
  Update([&] {
    withdrawn_.Erase(self);
    SetPresence(self, true);
  });
}

void EmbeddedMode::SetPresence(CoreId core, bool present) {
  const auto change = [&](CoreSet cores) {
    present ? cores.Insert(core) : cores.Erase(core);
    return cores;
  };
  cores_ = change(cores_);
  for (ServiceId id = 0; id < services(); ++id) {
    if (!scheduler_.cores(id).empty())
      scheduler_.SetService(id, kPriority, change(scheduler_.cores(id)));
  }
}

void EmbeddedMode::StartPaging(const PagerConfig& config,
                               std::atomic<int>& mover_asleep) {
  auto pager =
      std::make_unique<Pager>(config, kMaxServices * config_.tasks_per_service);
  Lock();
  pager_ = std::move(pager);
  mover_asleep_ = &mover_asleep;
  scheduler_.SetPager(pager_.get());
  if (is_delegated()) ForwardPaging(config);
  DispatchAndUnlock();
}

void EmbeddedMode::Announce(TaskId task,
                            std::span<const cache::BlockRun> runs) {
  Update([&] { Require(pager_->Announce(task, runs)); });
}

void EmbeddedMode::Discard(const cache::BlockRun& run) {
  Update([&] { Require(pager_->Discard(run)); });
}

SchedulerMode::Moves EmbeddedMode::TakeMoves(std::span<Move> room) {
  std::size_t count = 0;
  Update([&] {
    while (count < room.size() && pager_->has_moves())
      room[count++] = pager_->TakeMove();
  });
  return {.list = room.first(count)};
}

void EmbeddedMode::Acknowledge(std::span<const Move> moves) {
  Update([&] {
    for (const Move& move : moves) Require(pager_->Acknowledge(move));
  });
}

}  // namespace sluice::nic
