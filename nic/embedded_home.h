// The scheduler's embedded home: no core is spent on dispatch. Whichever thread
// is free runs the core under a try-lock, and each core has a ring of tasks and
// a ring of completions.
//
// Cores 0 to workers - 1 are workers, which serve every service. Each service
// also has a seat: a core on which its own thread runs its tasks while it
// waits. A core that stays idle takes tasks that are stuck in another's ring.
//
// Thread-safe, provided that one thread at a time acts as each core.
#ifndef SLUICE_NIC_EMBEDDED_HOME_H_
#define SLUICE_NIC_EMBEDDED_HOME_H_

#include <array>
#include <atomic>
#include <memory_resource>
#include <optional>
#include <span>

#include "nic/core/scheduler.h"
#include "nic/core/types.h"
#include "nic/task_ring.h"

namespace sluice::nic {

struct Edge {
  TaskId from;
  TaskId to;
};

class EmbeddedHome {
 public:
  struct Config {
    int workers;
    // Service s owns this many ids, from s * tasks_per_service.
    TaskId tasks_per_service;
    int edges_per_service;
    // There are more threads than CPUs, so spinning delays a thread with work.
    bool oversubscribed;
  };

  // `memory` is an arena that outlives the home; nothing is given back to it.
  EmbeddedHome(const Config& config, std::pmr::memory_resource* memory);

  // Returns nothing if there is no service or core left. Calls must not
  // overlap.
  std::optional<ServiceId> AddService();

  // Lets the service use its seat and the first `workers` workers.
  void SetWorkers(ServiceId service, int workers);

  CoreId SeatOf(ServiceId service) const { return config_.workers + service; }
  TaskId FirstTaskOf(ServiceId service) const {
    return service * config_.tasks_per_service;
  }

  // Adds tasks and the edges into them, within the service's limits. With
  // `hold`, each task but a join also waits for Release.
  void Submit(ServiceId service, std::span<const NewTask> tasks,
              std::span<const Edge> edges, bool hold);
  void Release(std::span<const TaskId> tasks);

  // Returns the core's next task, or kNoTask once `until` is set. Spins briefly
  // and then sleeps, so whoever sets `until` must Wake the core.
  TaskId Next(CoreId self, const std::atomic<bool>& until);

  // Sets `finished`, after which the task's id may be used again, and wakes the
  // seat of the task's service.
  void Complete(CoreId self, TaskId task, std::atomic<bool>& finished);

  // Says that `core` has completed a task and that the caller may soon Submit,
  // so that the lines which Submit reads are on their way.
  void ExpectSubmit(CoreId core) const;

  // Requires a sequentially consistent write of what the core waits for.
  void Wake(CoreId core);

 private:
  // A thief's search: the lane in which it last saw or took a task, and the
  // position that the lane's ring then had.
  struct Watch {
    CoreId core = 0;
    std::optional<unsigned> position;
  };
  struct Lane {
    TaskRing tasks;
    TaskRing completions;
    // Held by the consumer of `tasks`, which may be a thief.
    alignas(128) std::atomic<bool> claimed = false;
    Watch watch;                               // Only this core uses it.
    alignas(128) std::atomic<int> asleep = 0;  // A futex.
  };
  // Whom to wake once the lock is free.
  struct Wakes {
    CoreSet cores;
    bool behind_another = false;
    bool at_seat = false;
  };

  void Lock();
  void DispatchAndUnlock(Wakes& wakes);
  void DispatchAndUnlock();
  void Reap();
  void Dispatch(Wakes& wakes);
  void FillRings(Wakes& wakes);
  void WakeOneWorker();
  TaskId Take(CoreId from, CoreId self);
  TaskId Steal(CoreId victim, CoreId self);
  TaskId StealIfStuck(CoreId self);
  void WatchNextLane(CoreId self);
  TaskId Spin(CoreId self, const std::atomic<bool>& until);
  TaskId Sleep(CoreId self, const std::atomic<bool>& until);

  const Config config_;
  std::pmr::memory_resource* const memory_;
  std::atomic<int> lane_count_ = 0;
  std::array<Lane*, kMaxCores> lanes_ = {};
  // Whether a completion may let a task be dispatched. If not, a core leaves
  // its completion in its ring, and the scheduler stays in the submitter's
  // cache.
  alignas(128) std::atomic<bool> backlog_ = false;
  std::atomic<int> sleeping_workers_ = 0;
  alignas(128) std::atomic<unsigned> lock_ = 0;
  Scheduler scheduler_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_EMBEDDED_HOME_H_
