#include "nic/embedded_home.h"

#include <linux/futex.h>
#include <rte_pause.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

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
constexpr std::chrono::microseconds kYieldEvery(25);
constexpr std::chrono::microseconds kSpinFor(250);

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
  scheduler_.SetService(service, /*priority=*/0, cores);
  DispatchAndUnlock();
}

void EmbeddedHome::Submit(ServiceId service, std::span<const NewTask> tasks,
                          std::span<const Edge> edges, bool hold) {
  // These lines were last written by other cores, and can travel together.
  for (const NewTask& task : tasks) {
    if (task.preferred == kNoCore) continue;
    lanes_[task.preferred]->tasks.Prefetch();
    lanes_[task.preferred]->completions.Prefetch();
  }
  Lock();
  for (const NewTask& task : tasks) scheduler_.Add(service, task);
  for (const Edge& edge : edges) Require(scheduler_.Link(edge.from, edge.to));
  for (const NewTask& task : tasks) {
    if (!hold || task.join) scheduler_.Release(task.id);
  }
  DispatchAndUnlock();
}

void EmbeddedHome::Release(std::span<const TaskId> tasks) {
  Lock();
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
  if (backlog_.load(std::memory_order_relaxed) &&
      (lock_.fetch_or(kLocked | kRunAgain) & kLocked) == 0) {
    lock_.exchange(kLocked);
    Reap();
    DispatchAndUnlock();
  }
  Wake(SeatOf(static_cast<ServiceId>(task / config_.tasks_per_service)));
}

void EmbeddedHome::Wake(CoreId core) {
  std::atomic<int>& asleep = lanes_[core]->asleep;
  if (asleep.load() != 0 && asleep.exchange(0) != 0) {
    syscall(SYS_futex, &asleep, FUTEX_WAKE_PRIVATE, 1);
  }
}

// Also reaps, so the core knows of every task that the caller has seen finish.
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
  Reap();
}

void EmbeddedHome::DispatchAndUnlock() {
  CoreSet to_wake;
  for (;;) {
    Dispatch(to_wake);
    unsigned held = kLocked;
    if (lock_.compare_exchange_strong(held, 0)) break;
    // A core that found the lock taken has left its completion to the holder.
    lock_.exchange(kLocked);
    Reap();
  }
  Fence();  // Pairs with the fence in Sleep.
  to_wake.ForEach([this](CoreId core) { Wake(core); });
}

void EmbeddedHome::Reap() {
  scheduler_.busy_cores().ForEach([this](CoreId core) {
    TaskRing& ring = lanes_[core]->completions;
    while (!ring.empty()) scheduler_.Complete(ring.Pop());
  });
}

void EmbeddedHome::Dispatch(CoreSet& to_wake) {
  for (;;) {
    while (const std::optional<Assignment> next = scheduler_.Dispatch()) {
      TaskRing& ring = lanes_[next->core]->tasks;
      // A task behind another, or at a seat whose thread may be away, needs
      // some worker awake to take it.
      const int sleeping = sleeping_workers_.load(std::memory_order_relaxed);
      if (sleeping > 0 && (sleeping == config_.workers || !ring.empty())) {
        const CoreId helper = SleepingWorker();
        if (helper != kNoCore) to_wake.Insert(helper);
      }
      Require(ring.Push(next->task));
      to_wake.Insert(next->core);
    }
    const bool backlog = scheduler_.has_backlog();
    if (backlog == backlog_.load(std::memory_order_relaxed)) return;
    backlog_.store(backlog, std::memory_order_relaxed);
    if (!backlog) return;
    Fence();  // Pairs with the fence in Complete.
    Reap();
  }
}

CoreId EmbeddedHome::SleepingWorker() const {
  for (CoreId core = 0; core < config_.workers; ++core) {
    if (lanes_[core]->asleep.load(std::memory_order_relaxed) != 0) return core;
  }
  return kNoCore;
}

TaskId EmbeddedHome::Take(CoreId from, CoreId self) {
  Lane& lane = *lanes_[from];
  if (lane.tasks.empty() ||
      lane.claimed.exchange(true, std::memory_order_acquire))
    return kNoTask;
  lanes_[self]->completions.Prefetch();
  const ServiceId service = self - config_.workers;
  const TaskId task = service < 0 ? lane.tasks.Pop()
                                  : lane.tasks.Pop(FirstTaskOf(service),
                                                   FirstTaskOf(service + 1));
  lane.claimed.store(false, std::memory_order_release);  // For the next claim.
  return task;
}

TaskId EmbeddedHome::Steal(CoreId victim, CoreId self) {
  const TaskId task = Take(victim, self);
  if (task != kNoTask) {
    Lock();
    scheduler_.Move(task, self);
    DispatchAndUnlock();
  }
  return task;
}

// Takes only a task that the previous look also saw, so that a core which is
// about to start its task keeps it.
TaskId EmbeddedHome::StealIfStuck(CoreId self, Watch& watch) {
  if (watch.position == lanes_[watch.core]->tasks.popped()) {
    const TaskId task = Steal(watch.core, self);
    if (task != kNoTask) return task;
  }
  watch.position.reset();
  const int lanes = lane_count_;
  for (int i = 0; i < kLanesPerLook && i < lanes; ++i) {
    watch.core = (watch.core + 1) % lanes;
    const TaskRing& ring = lanes_[watch.core]->tasks;
    if (watch.core != self && !ring.empty()) {
      watch.position = ring.popped();
      break;
    }
  }
  return kNoTask;
}

TaskId EmbeddedHome::Spin(CoreId self, const std::atomic<bool>& until) {
  Watch watch = {.core = self, .position = std::nullopt};
  std::optional<Clock::time_point> start;
  Clock::time_point looked;
  Clock::time_point yielded;
  for (;;) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (until.load(std::memory_order_acquire)) return kNoTask;
      const TaskId task = Take(self, self);
      if (task != kNoTask) return task;
      rte_pause();
    }
    const Clock::time_point now = Clock::now();
    if (!start) start = looked = yielded = now;
    if (now - *start > kSpinFor) return kNoTask;
    if (now - looked > kLookEvery) {
      looked = now;
      const TaskId task = StealIfStuck(self, watch);
      if (task != kNoTask) return task;
    }
    // An idle worker is the best thread to give up a CPU that others want.
    if (config_.oversubscribed ||
        (self < config_.workers && now - yielded > kYieldEvery)) {
      yielded = now;
      sched_yield();
    }
  }
}

TaskId EmbeddedHome::Sleep(CoreId self, const std::atomic<bool>& until) {
  Lane& lane = *lanes_[self];
  const int worker = self < config_.workers ? 1 : 0;
  lane.asleep = 1;
  sleeping_workers_ += worker;
  Fence();  // Pairs with the fences in DispatchAndUnlock and Complete.
  TaskId task = kNoTask;
  for (CoreId core = 0; core < lane_count_ && task == kNoTask; ++core)
    task = Steal(core, self);
  if (task == kNoTask && lane.tasks.empty() && !until.load()) {
    syscall(SYS_futex, &lane.asleep, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
  sleeping_workers_ -= worker;
  lane.asleep = 0;
  return task;
}

}  // namespace sluice::nic
