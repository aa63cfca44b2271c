// Where the scheduler runs, and how its choices reach the host's cores. Each
// core has a ring of tasks and a ring of completions. There are three homes.
//
// Embedded: whichever thread is free runs the scheduler, under a try-lock.
// Dedicated: one thread does, in Serve, and submissions reach it on rings.
// Offload: a card does. Whichever thread is free polls the link. The host
//   follows the card's choices in a scheduler of its own, so a task runs once
//   and after its predecessors whatever the card says. If the card fails, that
//   scheduler carries on as the embedded home.
//
// Cores 0 to workers - 1 are workers, which serve every service. Each service
// also has a seat: a core on which its own thread runs its tasks while it
// waits. A core that stays idle takes tasks that are stuck in another's ring.
//
// Thread-safe, provided that one thread at a time acts as each core, and that
// only a service's own thread submits its tasks.
#ifndef SLUICE_NIC_MODES_HOME_H_
#define SLUICE_NIC_MODES_HOME_H_

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>

#include "nic/base/ring.h"
#include "nic/core/pager.h"
#include "nic/core/scheduler.h"
#include "nic/core/types.h"
#include "nic/modes/relay.h"
#include "nic/modes/task_ring.h"

namespace sluice::nic {

class Home {
 public:
  struct Config {
    int workers;
    // Service s owns this many ids, from s * tasks_per_service.
    TaskId tasks_per_service;
    int edges_per_service;
    // There are more threads than CPUs, so spinning delays a thread with work.
    bool oversubscribed;
    // At most one of these two. The relay outlives the home.
    bool dedicated = false;
    Relay* relay = nullptr;
    // A seat that waits calls this now and then. It returns whether it has
    // brought a worker to the caller's CPU, which the seat then gives up.
    std::function<bool()> fetch_worker{};
  };

  // `memory` is an arena that outlives the home; nothing is given back to it.
  Home(const Config& config, std::pmr::memory_resource* memory);

  // Returns nothing if there is no service or core left. Calls must not
  // overlap.
  std::optional<ServiceId> AddService();

  // Lets the service use its seat and the first `workers` workers.
  void SetWorkers(ServiceId service, int workers);

  // A worker leaves between tasks, and the others get those in its ring. These
  // require the embedded home.
  void Withdraw(CoreId self);
  void Rejoin(CoreId self);

  CoreId SeatOf(ServiceId service) const { return config_.workers + service; }
  TaskId FirstTaskOf(ServiceId service) const {
    return service * config_.tasks_per_service;
  }

  // Adds tasks and the edges into them, within the service's limits. With
  // `hold`, each task but a join also waits for Release, which takes the tasks
  // of one service.
  void Submit(ServiceId service, std::span<const NewTask> tasks,
              std::span<const Edge> edges, bool hold);
  void Release(std::span<const TaskId> tasks);

  // From here on a task waits for the blocks that Announce names before it is
  // submitted. The flag is a futex, on which the one thread that takes moves
  // may sleep. It throws std::bad_alloc.
  void StartPaging(const PagerConfig& config, std::atomic<int>& mover_asleep);
  void Announce(TaskId task, std::span<const cache::BlockRun> runs);
  void Discard(const cache::BlockRun& run);
  struct Moves {
    std::span<const Move> list;
    // The card has failed, and its successor takes no block to be resident.
    bool starts_afresh = false;
  };
  // Requires that those taken before have all been acknowledged.
  Moves TakeMoves(std::span<Move> room);
  void Acknowledge(std::span<const Move> moves);

  // Acts as core `self` until `until` is set. `run` runs the task of an id, and
  // returns its `finished` flag.
  template <typename Run>
  void Work(CoreId self, const std::atomic<bool>& until, Run run) {
    for (TaskId task = Next(self, until); task != kNoTask;)
      task = CompleteAndNext(self, task, run(task), until);
  }

  // Returns the core's next task, or kNoTask once `until` is set. Spins briefly
  // and then sleeps, so whoever sets `until` must Wake the core.
  TaskId Next(CoreId self, const std::atomic<bool>& until);
  // Returns a task from the core's own ring, or kNoTask.
  TaskId TryNext(CoreId self) { return Take(self, self); }

  // Sets `finished`, after which the task's id may be used again, and wakes the
  // seat of the task's service.
  void Complete(CoreId self, TaskId task, std::atomic<bool>& finished);

  // Says that `core` has completed a task and that the caller may soon Submit,
  // so that the lines which Submit reads are on their way.
  void ExpectSubmit(CoreId core) const;

  // These require a sequentially consistent write of what is waited for.
  void Wake(CoreId core) { WakeSleeper(lanes_[core]->asleep); }
  void WakeServer() { WakeSleeper(server_asleep_); }

  // The dedicated thread's loop, and one step of it, which says whether it
  // found anything to do.
  void Serve(const std::atomic<bool>& until);
  bool ServeOnce();
  // Makes a dedicated home embedded, for want of a thread. Requires that all
  // tasks have finished.
  void ForgoServer() { dedicated_ = false; }

 private:
  // What a completion may do for the tasks that have yet to be dispatched.
  enum class Demand {
    // There are none. A core leaves its completion in its ring, and the
    // scheduler stays in the submitter's cache.
    kNone,
    // Every core has work, so completions wait for one that runs dry.
    kWhenDry,
    kAtOnce
  };
  // A thief's search: the lane in which it last saw or took a task, and the
  // position that the lane's ring then had.
  struct Watch {
    CoreId core = 0;
    std::optional<unsigned> position;
  };
  // A step of Submit or Release, on its way to the dedicated thread.
  struct Command {
    enum Kind { kAdd, kLink, kRelease, kAddAndRelease } kind;
    TaskId task;
    std::int32_t other;  // The preferred core, or the edge's source.
    std::uint32_t join;
  };
  using CommandRing = Ring<Command, 1024>;
  class Poster;
  struct Lane {
    TaskRing tasks;
    TaskRing completions;
    // Held by the consumer of `tasks`, which may be a thief.
    alignas(128) std::atomic<bool> claimed = false;
    // Only this core uses these four.
    Watch watch;
    std::chrono::steady_clock::time_point fed_at;  // Or last ran dry.
    int vain_waits = 0;
    int settles_at_once = 0;                   // This many times more.
    alignas(128) std::atomic<int> asleep = 0;  // A futex.
    CommandRing* commands = nullptr;           // A dedicated home's seats'.
  };
  // What a turn at the scheduler leaves to do once the lock is free.
  struct Turn {
    // A task for this core is kept here, and passes through no ring.
    CoreId keeps = kNoCore;
    TaskId kept = kNoTask;
    // A run of tasks for one core takes its ring's lines from it only once.
    CoreId staged_for = kNoCore;
    unsigned staged = 0;
    std::array<TaskId, Balancer::kMaxBound> stage;
    bool wakes = false;  // Whether any of the rest is set.
    bool wants_worker = false;
    bool at_seat = false;
    CoreSet cores{};
  };

  static constexpr int kPriority = 0;

  static void Require(bool within_limits);
  // Each use follows a write and precedes a read, and pairs with a fence
  // between the opposite write and read, so at least one side sees the other.
  static void Fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
  static void WakeSleeper(std::atomic<int>& asleep) {
    if (asleep.load() != 0) Rouse(asleep);
  }
  static void Rouse(std::atomic<int>& asleep);

  ServiceId ServiceOf(TaskId task) const {
    return static_cast<ServiceId>(task / config_.tasks_per_service);
  }
  Demand demand() const { return demand_.load(std::memory_order_relaxed); }
  bool dedicated() const { return dedicated_.load(std::memory_order_relaxed); }
  Relay* relay() const { return relay_.load(std::memory_order_relaxed); }

  bool HasMoves() const {
    return relay() != nullptr ? relay()->has_moves() : pager_->has_moves();
  }

  // home.cc: running the scheduler.
  TaskId CompleteAndNext(CoreId self, TaskId task, std::atomic<bool>& finished,
                         const std::atomic<bool>& until);
  void Lock();
  bool TryLock();
  bool TryUnlock();
  void Settle(TaskId task);
  void DispatchAndUnlock(Turn& turn);
  void DispatchAndUnlock();
  void WakeAfter(const Turn& turn);
  bool Reap();
  void Retire(TaskId task);
  void Dispatch(Turn& turn);
  void FillRings(Turn& turn);
  void Deliver(const Assignment& next, Turn& turn);
  void PushStaged(Turn& turn);
  void Forward(ServiceId service, std::span<const NewTask> tasks,
               std::span<const Edge> edges, bool hold);
  bool FollowCard(Turn& turn);

  // home_waiting.cc: a core without a task.
  void WakeOneWorker();
  void PollCard();
  TaskId AwaitRefill(CoreId self, const std::atomic<bool>& until);
  TaskId Take(CoreId from, CoreId self);
  TaskId Steal(CoreId victim, CoreId self);
  TaskId StealIfStuck(CoreId self);
  void WatchNextLane(CoreId self);
  TaskId Spin(CoreId self, const std::atomic<bool>& until);
  TaskId Sleep(CoreId self, const std::atomic<bool>& until);

  // home_leasing.cc
  void SetPresence(CoreId core, bool present);

  // home_dedicated.cc
  void Post(ServiceId service, std::span<const NewTask> tasks,
            std::span<const Edge> edges, bool hold);
  void PostReleases(std::span<const TaskId> tasks);
  void Apply(ServiceId service, const Command& command);

  const Config config_;
  std::pmr::memory_resource* const memory_;
  std::atomic<bool> dedicated_;
  std::atomic<Relay*> relay_;  // Changed and called only under the lock.
  std::atomic<int> lane_count_ = 0;
  std::array<Lane*, kMaxCores> lanes_ = {};
  alignas(128) std::atomic<Demand> demand_ = Demand::kNone;
  std::atomic<int> sleeping_workers_ = 0;
  std::atomic<int> server_asleep_ = 0;  // A futex.
  alignas(128) std::atomic<unsigned> lock_ = 0;
  CoreSet cores_;  // Those that some service may use.
  CoreSet busy_;   // With outstanding tasks, as of the latest Reap or later.
  std::unique_ptr<Pager> pager_;
  std::atomic<int>* mover_asleep_ = nullptr;
  bool moves_are_cards_ = false;
  Scheduler scheduler_;
  CoreSet away_;  // The workers that have withdrawn.
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_HOME_H_
