// What a core does while it has no task: it spins, steals and sleeps.
#include <rte_pause.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "nic/base/futex.h"
#include "nic/modes/home.h"

namespace sluice::nic {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPollsPerClockRead = 32;
constexpr int kLanesPerLook = 4;
constexpr std::chrono::microseconds kLookEvery(2);
constexpr std::chrono::microseconds kYieldEvery(50);
constexpr std::chrono::microseconds kFetchAfter(5);
// A worker outlasts the serial code between a program's ops. A seat that waits
// long may be keeping its CPU from the very worker that it waits for.
constexpr std::chrono::microseconds kWorkerSpinsFor(1000);
constexpr std::chrono::microseconds kSeatSpinsFor(250);

constexpr std::chrono::microseconds kRefillWithin(4);
constexpr std::chrono::nanoseconds kTinyTask(700);
constexpr int kMostVainWaits = 6;

// No packet wakes a thread, so one that awaits the card only naps.
constexpr timespec kNap = {.tv_sec = 0, .tv_nsec = 200'000};

}  // namespace

TaskId Home::Next(CoreId self, const std::atomic<bool>& until) {
  while (!until.load(std::memory_order_acquire)) {
    TaskId task = Take(self, self);
    if (task != kNoTask) return task;
    if (demand() == Demand::kWhenDry && self < config_.workers)
      task = AwaitRefill(self, until);
    if (task != kNoTask) return task;
    if (demand() != Demand::kNone && !lanes_[self]->completions.empty())
      Settle(kNoTask);
    task = Spin(self, until);
    if (task == kNoTask && !until.load(std::memory_order_acquire))
      task = Sleep(self, until);
    if (task != kNoTask) return task;
  }
  return kNoTask;
}

// With tiny tasks, a seat runs the scheduler again sooner than its state could
// move to this worker and back. Each wait in vain doubles the turns without
// one.
TaskId Home::AwaitRefill(CoreId self, const std::atomic<bool>& until) {
  Lane& lane = *lanes_[self];
  if (lane.settles_at_once > 0) {
    --lane.settles_at_once;
    return kNoTask;
  }
  const Clock::time_point start = Clock::now();
  const Clock::time_point fed_at = std::exchange(lane.fed_at, start);
  if (start - fed_at > lane.completions.size() * kTinyTask) return kNoTask;
  while (lane.fed_at - start < kRefillWithin) {
    if (const TaskId task = Take(self, self); task != kNoTask) {
      lane.vain_waits = 0;
      return task;
    }
    if (until.load(std::memory_order_relaxed) || demand() != Demand::kWhenDry)
      return kNoTask;
    rte_pause();
    lane.fed_at = Clock::now();
  }
  lane.settles_at_once = (1 << lane.vain_waits) - 1;
  lane.vain_waits = std::min(lane.vain_waits + 1, kMostVainWaits);
  return kNoTask;
}

void Home::Rouse(std::atomic<int>& asleep) {
  if (asleep.exchange(0) != 0) FutexWake(asleep);
}

void Home::PollCard() {
  if (relay() == nullptr || demand() == Demand::kNone || !TryLock()) return;
  Reap();
  DispatchAndUnlock();
}

void Home::WakeOneWorker() {
  for (CoreId core = 0; core < config_.workers; ++core) {
    if (lanes_[core]->asleep.load(std::memory_order_relaxed) == 0) continue;
    Wake(core);
    return;
  }
}

TaskId Home::Take(CoreId from, CoreId self) {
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

TaskId Home::Steal(CoreId victim, CoreId self) {
  const TaskId task = Take(victim, self);
  if (task != kNoTask) {
    Lock();
    scheduler_.Move(task, self);
    busy_.Insert(self);
    Reap();
    DispatchAndUnlock();
  }
  return task;
}

// Takes a task only if the lane's own core has taken none since the previous
// look or theft, so that a core which is about to start its task keeps it.
TaskId Home::StealIfStuck(CoreId self) {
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

void Home::WatchNextLane(CoreId self) {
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

TaskId Home::Spin(CoreId self, const std::atomic<bool>& until) {
  const bool worker = self < config_.workers;
  // A core that was absent at the last theft probably still is.
  TaskId task = lanes_[self]->tasks.empty() ? StealIfStuck(self) : kNoTask;
  std::optional<Clock::time_point> start;
  Clock::time_point looked;
  Clock::time_point yielded;
  while (task == kNoTask) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (until.load(std::memory_order_acquire)) return kNoTask;
      task = Take(self, self);
      if (task != kNoTask) return task;
      PollCard();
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

TaskId Home::Sleep(CoreId self, const std::atomic<bool>& until) {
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
  while (waiting == kNoCore && !until.load() && lane.asleep != 0) {
    const bool naps = relay() != nullptr && demand() != Demand::kNone;
    FutexWait(lane.asleep, 1, naps ? &kNap : nullptr);
    PollCard();
  }
  sleeping_workers_ -= worker;
  lane.asleep = 0;
  return task;
}

}  // namespace sluice::nic
