#include "nic/embedded_home.h"

#include <linux/futex.h>
#include <rte_pause.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace sluice::nic {
namespace {

using Clock = std::chrono::steady_clock;

// Deep enough that a run of independent ops keeps its preferred cores.
constexpr int kBound = Balancer::kMaxBound;
static_assert(kBound * 5 < TaskRing::kCapacity, "rings must never fill");

constexpr unsigned kLocked = 1;
constexpr unsigned kRunAgain = 2;

constexpr int kPollsPerClockRead = 32;
constexpr int kLanesPerLook = 4;
constexpr std::chrono::microseconds kLookEvery(2);
constexpr std::chrono::microseconds kYieldEvery(50);
// A worker outlasts the serial code between a program's ops. A seat that waits
// long may be keeping its CPU from the very worker that it waits for.
constexpr std::chrono::microseconds kWorkerSpinsFor(1000);
constexpr std::chrono::microseconds kSeatSpinsFor(250);

constexpr int kPriority = 0;
constexpr std::size_t kBurst = 16;

void Require(bool within_limits) {
  if (!within_limits) std::abort();
}

// Each use follows a write and precedes a read, and pairs with a fence between
// the opposite write and read, so at least one side sees the other.
void Fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace

EmbeddedHome::EmbeddedHome(const Config& config,
                           std::pmr::memory_resource* memory)
    : config_(config),
      memory_(memory),
      scheduler_(kBound, kMaxServices * config.tasks_per_service,
                 kMaxServices * config.edges_per_service, memory) {
  for (CoreId core = 0; core < config.workers; ++core) {
    lanes_[core] = std::pmr::polymorphic_allocator<>(memory).new_object<Lane>();
  }
  lane_count_ = config.workers;
}

std::optional<ServiceId> EmbeddedHome::AddService() {
  const CoreId seat = lane_count_;
  const ServiceId service = seat - config_.workers;
  if (seat == kMaxCores || service == kMaxServices) return std::nullopt;
  lanes_[seat] = std::pmr::polymorphic_allocator<>(memory_).new_object<Lane>();
  lane_count_ = seat + 1;
  return service;
}

void EmbeddedHome::SetWorkers(ServiceId service, int workers) {
  CoreSet cores;
  for (CoreId core = 0; core < workers; ++core) cores.Insert(core);
  cores.Insert(SeatOf(service));
  Lock();
  Reap();
  scheduler_.SetService(service, kPriority, cores);
  DispatchAndUnlock();
}

void EmbeddedHome::Submit(ServiceId service, std::span<const NewTask> tasks,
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
    scheduler_.PrefetchService(service, kPriority);
    Reap();
  }
  for (const NewTask& task : tasks) scheduler_.Add(service, task);
  for (const Edge& edge : edges) Require(scheduler_.Link(edge.from, edge.to));
  for (const NewTask& task : tasks) {
    if (!hold || task.join) scheduler_.Release(task.id);
  }
  Wakes wakes;
  if (!reap_first) {
    FillRings(wakes);
    Reap();
  }
  DispatchAndUnlock(wakes);
}

void EmbeddedHome::Release(std::span<const TaskId> tasks) {
  Lock();
  Reap();
  for (const TaskId task : tasks) scheduler_.Release(task);
  DispatchAndUnlock();
}

TaskId EmbeddedHome::Next(CoreId self, const std::atomic<bool>& until) {
  while (!until.load(std::memory_order_acquire)) {
    TaskId task = Spin(self, until);
    if (task == kNoTask && !until.load(std::memory_order_acquire))
      task = Sleep(self, until);
    if (task != kNoTask) return task;
  }
  return kNoTask;
}

void EmbeddedHome::Complete(CoreId self, TaskId task,
                            std::atomic<bool>& finished) {
  Require(lanes_[self]->completions.Push(task));
  finished.store(true, std::memory_order_release);  // Acquired in Next.
  Fence();  // Pairs with the fences in Sleep and Dispatch.
  const auto service = static_cast<ServiceId>(task / config_.tasks_per_service);
  if (backlog_.load(std::memory_order_relaxed) &&
      (lock_.fetch_or(kLocked | kRunAgain) & kLocked) == 0) {
    lock_.exchange(kLocked);
    scheduler_.PrefetchService(service, kPriority);
    scheduler_.PrefetchTask(task);
    Reap();
    DispatchAndUnlock();
  }
  Wake(SeatOf(service));
}

void EmbeddedHome::ExpectSubmit(CoreId core) const {
  lanes_[core]->completions.PrefetchToPop();
  lanes_[core]->tasks.PrefetchIndex();
}

void EmbeddedHome::Wake(CoreId core) {
  std::atomic<int>& asleep = lanes_[core]->asleep;
  if (asleep.load() != 0 && asleep.exchange(0) != 0) {
    syscall(SYS_futex, &asleep, FUTEX_WAKE_PRIVATE, 1);
  }
}

void EmbeddedHome::Lock() {
  for (int tries = 0;; ++tries) {
    unsigned free = 0;
    if (lock_.load(std::memory_order_relaxed) == 0 &&
        lock_.compare_exchange_weak(free, kLocked))
      break;
    if (tries < 256) {
      rte_pause();
    } else {
      sched_yield();
    }
  }
}

void EmbeddedHome::DispatchAndUnlock() {
  Wakes wakes;
  DispatchAndUnlock(wakes);
}

void EmbeddedHome::DispatchAndUnlock(Wakes& wakes) {
  for (;;) {
    Dispatch(wakes);
    unsigned held = kLocked;
    if (lock_.compare_exchange_strong(held, 0)) break;
    // A core that found the lock taken has left its completion to the holder.
    lock_.exchange(kLocked);
    Reap();
  }
  Fence();  // Pairs with the fence in Sleep.
  // A task behind another, or at a seat whose thread may be away, needs some
  // worker awake to take it.
  const int sleeping = sleeping_workers_.load(std::memory_order_relaxed);
  if (sleeping > 0 && (wakes.behind_another ||
                       (wakes.at_seat && sleeping == config_.workers))) {
    WakeOneWorker();
  }
  wakes.cores.ForEach([this](CoreId core) { Wake(core); });
}

// Tells the core of every task that the caller has seen finish.
void EmbeddedHome::Reap() {
  scheduler_.busy_cores().ForEach([this](CoreId core) {
    TaskRing& ring = lanes_[core]->completions;
    while (!ring.empty()) scheduler_.Complete(ring.Pop());
  });
}

void EmbeddedHome::Dispatch(Wakes& wakes) {
  for (;;) {
    FillRings(wakes);
    const bool backlog = scheduler_.has_backlog();
    if (backlog == backlog_.load(std::memory_order_relaxed)) return;
    backlog_.store(backlog, std::memory_order_relaxed);
    if (!backlog) return;
    Fence();  // Pairs with the fence in Complete.
    Reap();
  }
}

void EmbeddedHome::FillRings(Wakes& wakes) {
  std::array<Assignment, kBurst> room;
  for (std::size_t count = kBurst; count == kBurst;) {
    const std::span<const Assignment> burst = scheduler_.Dispatch(room);
    for (const Assignment& next : burst) {
      Require(lanes_[next.core]->tasks.Push(next.task));
      wakes.cores.Insert(next.core);
      wakes.behind_another |= next.behind_another;
      wakes.at_seat |= next.core >= config_.workers;
    }
    count = burst.size();
  }
}

void EmbeddedHome::WakeOneWorker() {
  for (CoreId core = 0; core < config_.workers; ++core) {
    if (lanes_[core]->asleep.load(std::memory_order_relaxed) == 0) continue;
    Wake(core);
    return;
  }
}

TaskId EmbeddedHome::Take(CoreId from, CoreId self) {
  Lane& lane = *lanes_[from];
  if (lane.tasks.empty() ||
      lane.claimed.exchange(true, std::memory_order_acquire))
    return kNoTask;
  const ServiceId service = self - config_.workers;
  const TaskId task = service < 0 ? lane.tasks.Pop()
                                  : lane.tasks.Pop(FirstTaskOf(service),
                                                   FirstTaskOf(service + 1));
  lane.claimed.store(false, std::memory_order_release);  // For the next claim.
  lanes_[self]->completions.PrefetchToPush();
  return task;
}

TaskId EmbeddedHome::Steal(CoreId victim, CoreId self) {
  const TaskId task = Take(victim, self);
  if (task != kNoTask) {
    Lock();
    Reap();
    scheduler_.Move(task, self);
    DispatchAndUnlock();
  }
  return task;
}

// Takes a task only if the lane's own core has taken none since the previous
// look or theft, so that a core which is about to start its task keeps it.
TaskId EmbeddedHome::StealIfStuck(CoreId self) {
  Watch& watch = lanes_[self]->watch;
  if (!watch.position) return kNoTask;
  const TaskId task = *watch.position == lanes_[watch.core]->tasks.popped()
                          ? Steal(watch.core, self)
                          : kNoTask;
  if (task == kNoTask) {
    watch.position.reset();
  } else {
    ++*watch.position;
  }
  return task;
}

void EmbeddedHome::WatchNextLane(CoreId self) {
  Watch& watch = lanes_[self]->watch;
  const int lanes = lane_count_;
  for (int i = 0; i < kLanesPerLook && i < lanes; ++i) {
    watch.core = (watch.core + 1) % lanes;
    const TaskRing& ring = lanes_[watch.core]->tasks;
    if (watch.core != self && !ring.empty()) {
      watch.position = ring.popped();
      return;
    }
  }
}

TaskId EmbeddedHome::Spin(CoreId self, const std::atomic<bool>& until) {
  const bool worker = self < config_.workers;
  TaskId task = Take(self, self);
  // A core that was absent at the last theft probably still is.
  if (task == kNoTask) task = StealIfStuck(self);
  std::optional<Clock::time_point> start;
  Clock::time_point looked;
  Clock::time_point yielded;
  while (task == kNoTask) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (until.load(std::memory_order_acquire)) return kNoTask;
      task = Take(self, self);
      if (task != kNoTask) return task;
      rte_pause();
    }
    const Clock::time_point now = Clock::now();
    if (!start) start = looked = yielded = now;
    if (now - *start > (worker ? kWorkerSpinsFor : kSeatSpinsFor)) break;
    if (now - looked > kLookEvery) {
      looked = now;
      task = StealIfStuck(self);
      if (task != kNoTask) break;
      WatchNextLane(self);
    }
    // An idle worker is the best thread to give up a CPU that others want.
    if (config_.oversubscribed || (worker && now - yielded > kYieldEvery)) {
      yielded = now;
      sched_yield();
    }
  }
  return task;
}

TaskId EmbeddedHome::Sleep(CoreId self, const std::atomic<bool>& until) {
  Lane& lane = *lanes_[self];
  const int worker = self < config_.workers ? 1 : 0;
  lane.asleep = 1;
  sleeping_workers_ += worker;
  Fence();  // Pairs with the fences in DispatchAndUnlock and Complete.
  // A worker stays awake while any ring holds a task, even one that it cannot
  // claim just now.
  CoreId waiting = lane.tasks.empty() ? kNoCore : self;
  TaskId task = kNoTask;
  for (CoreId core = 0; core < lane_count_ && waiting == kNoCore; ++core) {
    if (lanes_[core]->tasks.empty()) continue;
    task = Steal(core, self);
    if (task != kNoTask || worker != 0) waiting = core;
  }
  if (waiting == kNoCore && !until.load()) {
    syscall(SYS_futex, &lane.asleep, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
  sleeping_workers_ -= worker;
  lane.asleep = 0;
  return task;
}

}  // namespace sluice::nic
