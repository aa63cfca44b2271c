// The scheduler in nic/core only decides. Something must run it, and carry its
// choices to the threads that run tasks. A scheduler mode does both: see
// embedded.h, dedicated.h and offload.h. This class is their interface, and the
// part that they share: each core's ring of tasks and ring of completions, and
// what a core does while it has no task.
//
// Cores 0 to workers - 1 are workers, which serve every service. Each service
// also has a submitter slot: an extra core, as which its own thread runs its
// tasks while it waits. An idle core steals tasks that are stuck in another's
// ring.
//
// Thread-safe, provided that one thread at a time acts as each core, and that
// only a service's own thread submits its tasks.
#ifndef SLUICE_NIC_MODES_MODE_H_
#define SLUICE_NIC_MODES_MODE_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory_resource>
#include <optional>
#include <span>

#include "nic/core/moves.h"
#include "nic/core/scheduler.h"
#include "nic/modes/task_ring.h"

namespace sluice::nic {

class SchedulerMode {
 public:
  struct Config {
    int workers;
    // Service s owns this many ids, from s * tasks_per_service.
    TaskId tasks_per_service;
    int edges_per_service;
    // There are more threads than CPUs, so spinning delays a thread with work.
    bool oversubscribed;
    // A submitter that waits calls this now and then. It returns whether it has
    // moved a worker to the caller's CPU, which the caller then gives up.
    std::function<bool()> fetch_worker{};
  };
  struct Moves {
    std::span<const Move> list;
    // The card has failed, and its successor takes no block to be resident.
    bool starts_afresh = false;
  };

  virtual ~SchedulerMode() = default;

  // Returns nothing if there is no service or core left. Calls must not
  // overlap.
  virtual std::optional<ServiceId> AddService();
  // Lets the service use its submitter slot and the first `workers` workers.
  virtual void SetWorkers(ServiceId service, int workers) = 0;

  CoreId SubmitterSlot(ServiceId service) const {
    return config_.workers + service;
  }
  TaskId FirstTaskOf(ServiceId service) const {
    return service * config_.tasks_per_service;
  }

  // Adds tasks and the edges into them, within the service's limits. With
  // `hold`, each task but a join also waits for Release, which takes the tasks
  // of one service.
  virtual void Submit(ServiceId service, std::span<const NewTask> tasks,
                      std::span<const Edge> edges, bool hold) = 0;
  virtual void Release(std::span<const TaskId> tasks) = 0;

  // From here on a task waits for the blocks that Announce names before it is
  // submitted. The flag is a futex, on which the one thread that takes moves
  // may sleep. It throws std::bad_alloc.
  virtual void StartPaging(const PagerConfig& config,
                           std::atomic<int>& mover_asleep) = 0;
  virtual void Announce(TaskId task, std::span<const cache::BlockRun> runs) = 0;
  virtual void Discard(const cache::BlockRun& run) = 0;
  // Requires that those taken before have all been acknowledged.
  virtual Moves TakeMoves(std::span<Move> room) = 0;
  virtual void Acknowledge(std::span<const Move> moves) = 0;

  // Acts as core `self` until `until` is set. An idle core spins briefly and
  // then sleeps, so whoever sets `until` must Wake it. `run` runs the task of
  // an id, and returns its `finished` flag.
  template <typename Run>
  void Work(CoreId self, const std::atomic<bool>& until, Run run) {
    for (TaskId task = Next(self, until); task != kNoTask;)
      task = CompleteAndNext(self, task, run(task), until);
  }
  // Requires a sequentially consistent write of what is waited for.
  void Wake(CoreId core) { WakeSleeper(queues_[core]->asleep); }

  // Returns a task from the core's own ring, or kNoTask.
  TaskId TryNext(CoreId self) { return Take(self, self); }
  // Sets `finished`, after which the task's id may be used again, and wakes the
  // task's submitter.
  void Complete(CoreId self, TaskId task, std::atomic<bool>& finished);

  // Says that `core` has completed a task and that the caller may soon Submit,
  // so that the cache lines which Submit reads are on their way.
  void ExpectSubmit(CoreId core) const;

 protected:
  // How soon the scheduler needs to hear of a completion.
  enum class Demand {
    // No task awaits dispatch. A core leaves its completion in its ring, and
    // the scheduler stays in the submitter's cache.
    kNone,
    // Every core has work, so completions wait for one that runs out.
    kWhenIdle,
    kAtOnce
  };
  struct CoreQueue {
    TaskRing tasks;
    TaskRing completions;
    // Held by the consumer of `tasks`, which may be a thief.
    alignas(128) std::atomic<bool> claimed = false;
    // Only this core uses these five. As a thief, it last saw or took a task in
    // the victim's ring, which then had this position.
    CoreId victim = 0;
    std::optional<unsigned> victim_position;
    std::chrono::steady_clock::time_point fed_at;  // Or last ran out.
    int vain_waits = 0;
    int waits_to_skip = 0;
    alignas(128) std::atomic<int> asleep = 0;  // A futex.
  };

  // `memory` is an arena that outlives the mode; nothing is given back to it.
  SchedulerMode(const Config& config, std::pmr::memory_resource* memory);

  // Complete, and then Next.
  virtual TaskId CompleteAndNext(CoreId self, TaskId task,
                                 std::atomic<bool>& finished,
                                 const std::atomic<bool>& until) = 0;
  // Sees to it that the scheduler hears of the completions in the rings. `task`
  // is one of them, or kNoTask.
  virtual void ReportCompletions(TaskId task) = 0;
  virtual void ReportTheft(TaskId task, CoreId thief) = 0;
  // For a scheduler that cannot wake a core: whether idle cores must keep
  // calling Poll to hear from it.
  virtual bool NeedsPolling() const { return false; }
  virtual void Poll() {}

  static void Require(bool within_limits) {
    if (!within_limits) std::abort();
  }
  // Each use follows a write and precedes a read, and pairs with a fence
  // between the opposite write and read, so at least one side sees the other.
  static void Fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
  static void WakeSleeper(std::atomic<int>& asleep) {
    if (asleep.load() != 0) Rouse(asleep);
  }
  void WakeOneWorker();

  // Returns the core's next task, or kNoTask once `until` is set.
  TaskId Next(CoreId self, const std::atomic<bool>& until);
  TaskId Take(CoreId from, CoreId self);

  ServiceId ServiceOf(TaskId task) const {
    return static_cast<ServiceId>(task / config_.tasks_per_service);
  }
  int services() const { return core_count_ - config_.workers; }
  Demand demand() const { return demand_.load(std::memory_order_relaxed); }

  const Config config_;
  std::pmr::memory_resource* const memory_;
  std::atomic<int> core_count_ = 0;
  std::array<CoreQueue*, kMaxCores> queues_ = {};
  alignas(128) std::atomic<Demand> demand_ = Demand::kNone;
  std::atomic<int> sleeping_workers_ = 0;

 private:
  static void Rouse(std::atomic<int>& asleep);
  TaskId AwaitRefill(CoreId self, const std::atomic<bool>& until);
  TaskId Steal(CoreId victim, CoreId self);
  TaskId StealIfStuck(CoreId self);
  void FindVictim(CoreId self);
  TaskId Spin(CoreId self, const std::atomic<bool>& until);
  TaskId Sleep(CoreId self, const std::atomic<bool>& until);
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_MODE_H_
