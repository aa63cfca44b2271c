#include "nic/modes/mode.h"

#include <rte_pause.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "nic/base/futex.h"

namespace sluice::nic {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPollsPerClockRead = 32;
constexpr int kRingsPerLook = 4;
constexpr std::chrono::microseconds kLookEvery(2);
constexpr std::chrono::microseconds kYieldEvery(50);
constexpr std::chrono::microseconds kFetchAfter(5);
// A worker outlasts the serial code between a program's ops. A submitter that
// waits long may be keeping its CPU from the very worker that it waits for.
constexpr std::chrono::microseconds kWorkerSpinsFor(1000);
constexpr std::chrono::microseconds kSubmitterSpinsFor(250);

constexpr std::chrono::microseconds kRefillWithin(4);
constexpr std::chrono::nanoseconds kTinyTask(700);
constexpr int kMostVainWaits = 6;

// How long a core sleeps while it must poll.
constexpr timespec kNap = {.tv_sec = 0, .tv_nsec = 200'000};

}  // namespace

SchedulerMode::SchedulerMode(const Config& config,
                             std::pmr::memory_resource* memory)
    : config_(config), memory_(memory), core_count_(config.workers) {
  std::pmr::polymorphic_allocator<> allocator(memory);
  for (CoreId core = 0; core < config.workers; ++core)
    queues_[core] = allocator.new_object<CoreQueue>();
}

std::optional<ServiceId> SchedulerMode::AddService() {
  const ServiceId service = services();
  const CoreId slot = SubmitterSlot(service);
  if (slot == kMaxCores || service == kMaxServices) return std::nullopt;
  queues_[slot] =
      std::pmr::polymorphic_allocator<>(memory_).new_object<CoreQueue>();
  core_count_ = slot + 1;
  return service;
}

void SchedulerMode::Complete(CoreId self, TaskId task,
                             std::atomic<bool>& finished) {
  Require(queues_[self]->completions.Push(task));
  finished.store(true, std::memory_order_release);  // Acquired in Next.
  Fence();  // Pairs with the fences in Sleep, Dispatch and Serve.
  if (demand() == Demand::kAtOnce) ReportCompletions(task);
  if (self < config_.workers) Wake(SubmitterSlot(ServiceOf(task)));
}

void SchedulerMode::ExpectSubmit(CoreId core) const {
  queues_[core]->completions.PrefetchToPop();
  queues_[core]->tasks.PrefetchIndex();
}

TaskId SchedulerMode::Next(CoreId self, const std::atomic<bool>& until) {
  while (!until.load(std::memory_order_acquire)) {
    TaskId task = Take(self, self);
    if (task != kNoTask) return task;
    if (demand() == Demand::kWhenIdle && self < config_.workers)
      task = AwaitRefill(self, until);
    if (task != kNoTask) return task;
    if (demand() != Demand::kNone && !queues_[self]->completions.empty())
      ReportCompletions(kNoTask);
    task = Spin(self, until);
    if (task == kNoTask && !until.load(std::memory_order_acquire))
      task = Sleep(self, until);
    if (task != kNoTask) return task;
  }
  return kNoTask;
}

// With tiny tasks, the submitter runs the scheduler again sooner than its state
// could move to this worker's cache and back, so the worker waits for that.
// Each wait in vain doubles the number of waits that it then skips.
TaskId SchedulerMode::AwaitRefill(CoreId self, const std::atomic<bool>& until) {
  CoreQueue& queue = *queues_[self];
  if (queue.waits_to_skip > 0) {
    --queue.waits_to_skip;
    return kNoTask;
  }
  const Clock::time_point start = Clock::now();
  const Clock::time_point fed_at = std::exchange(queue.fed_at, start);
  if (start - fed_at > queue.completions.size() * kTinyTask) return kNoTask;
  while (queue.fed_at - start < kRefillWithin) {
    if (const TaskId task = Take(self, self); task != kNoTask) {
      queue.vain_waits = 0;
      return task;
    }
    if (until.load(std::memory_order_relaxed) || demand() != Demand::kWhenIdle)
      return kNoTask;
    rte_pause();
    queue.fed_at = Clock::now();
  }
  queue.waits_to_skip = (1 << queue.vain_waits) - 1;
  queue.vain_waits = std::min(queue.vain_waits + 1, kMostVainWaits);
  return kNoTask;
}

void SchedulerMode::Rouse(std::atomic<int>& asleep) {
  if (asleep.exchange(0) != 0) FutexWake(asleep);
}

void SchedulerMode::WakeOneWorker() {
  for (CoreId core = 0; core < config_.workers; ++core) {
    if (queues_[core]->asleep.load(std::memory_order_relaxed) == 0) continue;
    Wake(core);
    return;
  }
}

TaskId SchedulerMode::Take(CoreId from, CoreId self) {
  CoreQueue& queue = *queues_[from];
  if (queue.tasks.empty() ||
      queue.claimed.exchange(true, std::memory_order_acquire))
    return kNoTask;
  const ServiceId service = self - config_.workers;
  const TaskId task = service < 0 ? queue.tasks.Pop()
                                  : queue.tasks.Pop(FirstTaskOf(service),
                                                    FirstTaskOf(service + 1));
  queue.claimed.store(false, std::memory_order_release);  // For the next claim.
  queues_[self]->completions.PrefetchToPush();
  return task;
}

TaskId SchedulerMode::Steal(CoreId victim, CoreId self) {
  const TaskId task = Take(victim, self);
  if (task != kNoTask) ReportTheft(task, self);
  return task;
}

// Takes a task only if the victim has taken none since the previous look or
// theft, so that a core which is about to start its task keeps it.
TaskId SchedulerMode::StealIfStuck(CoreId self) {
  CoreQueue& own = *queues_[self];
  const TaskId task =
      own.victim_position &&
              own.victim_position == queues_[own.victim]->tasks.popped()
          ? Steal(own.victim, self)
          : kNoTask;
  if (task == kNoTask) {
    own.victim_position.reset();
  } else {
    ++*own.victim_position;
  }
  return task;
}

void SchedulerMode::FindVictim(CoreId self) {
  CoreQueue& own = *queues_[self];
  const int cores = core_count_;
  for (int i = 0; i < kRingsPerLook && i < cores; ++i) {
    own.victim = (own.victim + 1) % cores;
    const TaskRing& ring = queues_[own.victim]->tasks;
    if (own.victim != self && !ring.empty()) {
      own.victim_position = ring.popped();
      return;
    }
  }
}

TaskId SchedulerMode::Spin(CoreId self, const std::atomic<bool>& until) {
  const bool worker = self < config_.workers;
  // A core that was absent at the last theft probably still is.
  TaskId task = queues_[self]->tasks.empty() ? StealIfStuck(self) : kNoTask;
  std::optional<Clock::time_point> start;
  Clock::time_point looked;
  Clock::time_point yielded;
  while (task == kNoTask) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (until.load(std::memory_order_acquire)) return kNoTask;
      task = Take(self, self);
      if (task != kNoTask) return task;
      Poll();
      rte_pause();
    }
    const Clock::time_point now = Clock::now();
    if (!start) start = looked = yielded = now;
    if (now - *start > (worker ? kWorkerSpinsFor : kSubmitterSpinsFor)) break;
    if (now - looked > kLookEvery) {
      looked = now;
      task = StealIfStuck(self);
      if (task != kNoTask) break;
      FindVictim(self);
      if (!worker && now - *start > kFetchAfter && config_.fetch_worker &&
          config_.fetch_worker()) {
        break;
      }
    }
    // An idle worker is the best thread to give up a CPU that others want.
    if (config_.oversubscribed || (worker && now - yielded > kYieldEvery)) {
      yielded = now;
      sched_yield();
    }
  }
  return task;
}

TaskId SchedulerMode::Sleep(CoreId self, const std::atomic<bool>& until) {
  CoreQueue& queue = *queues_[self];
  const int worker = self < config_.workers ? 1 : 0;
  queue.asleep = 1;
  sleeping_workers_ += worker;
  Fence();  // Pairs with the fences in DispatchAndUnlock and Complete.
  // A worker stays awake while any ring holds a task, even one that it cannot
  // claim just now.
  CoreId waiting = queue.tasks.empty() ? kNoCore : self;
  TaskId task = kNoTask;
  for (CoreId core = 0; core < core_count_ && waiting == kNoCore; ++core) {
    if (queues_[core]->tasks.empty()) continue;
    task = Steal(core, self);
    if (task != kNoTask || worker != 0) waiting = core;
  }
  while (waiting == kNoCore && !until.load() && queue.asleep != 0) {
    FutexWait(queue.asleep, 1, NeedsPolling() ? &kNap : nullptr);
    Poll();
  }
  sleeping_workers_ -= worker;
  queue.asleep = 0;
  return task;
}

}  // namespace sluice::nic
