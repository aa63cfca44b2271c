// The scheduler's core: a task waits for its predecessors, then in its
// service's queue, and leaves for a core by first-eligible-out and JBSRQ(n).
//
// It reads no clock, allocates only in its constructor, and is not thread-safe.
// A task's life is Add, any Links to it, Release, Dispatch and Complete.
#ifndef SLUICE_NIC_CORE_SCHEDULER_H_
#define SLUICE_NIC_CORE_SCHEDULER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "nic/core/balancer.h"
#include "nic/core/dependency_table.h"
#include "nic/core/types.h"

namespace sluice::nic {

struct NewTask {
  TaskId id = kNoTask;
  CoreId preferred = kNoCore;
  // A join runs nowhere: it completes as soon as it is ready.
  bool join = false;
};

struct Assignment {
  TaskId task;
  CoreId core;
  bool behind_another;  // The core already had an outstanding task.
};

enum class TaskState : std::uint8_t {
  kFree,
  kHeld,
  kWaiting,
  kReady,
  kRunning
};

class Pager;

class Scheduler {
 public:
  // `bound` is JBSRQ's n, from 1 to Balancer::kMaxBound.
  Scheduler(int bound, std::size_t max_tasks, std::size_t max_edges,
            std::pmr::memory_resource* memory);

  // Tasks that have been dispatched keep their cores and their priority.
  void SetService(ServiceId service, int priority, const CoreSet& cores);
  void SetBound(int bound) { balancer_.SetBound(bound); }

  // See DependencyTable for the requirements of these three.
  void Add(ServiceId service, const NewTask& task) {
    table_.Add(task.id);
    if (task.id >= entries_.size()) entries_.resize(task.id + 1);
    entries_[task.id] = {
        .core = static_cast<std::int16_t>(task.join ? kJoin : task.preferred),
        .service = static_cast<std::uint8_t>(service),
        .state = TaskState::kHeld};
    ++undispatched_;
  }
  [[nodiscard]] bool Link(TaskId from, TaskId to) {
    return table_.Link(from, to);
  }
  void Release(TaskId task) {
    entries_[task].state = TaskState::kWaiting;
    if (table_.Release(task)) Start(task);
  }

  // With a pager, a task also waits for its blocks. Page queues those that have
  // them, and precedes each Dispatch. The pager outlives the scheduler.
  void SetPager(Pager* pager) { pager_ = pager; }
  void Page();

  // A task with no edges may skip the dependency table: it is ready at once,
  // and ends by CompleteAlone or DropOldest. Requires that this leads.
  void AddAlone(ServiceId service, TaskId task) {
    if (task >= entries_.size()) entries_.resize(task + 1);
    entries_[task] = {.service = static_cast<std::uint8_t>(service),
                      .state = TaskState::kReady};
    ++undispatched_;
    ++services_[service].ready;
    Enqueue(service, task);
  }
  void CompleteAlone(TaskId task) {
    Entry& entry = entries_[task];
    entry.state = TaskState::kFree;
    balancer_.Discharge(entry.core, entry.next);
  }

  // Fills as much of `burst` as it can, and returns that part. Each time it
  // takes the oldest ready task of the highest-priority service that has an
  // eligible core. Services of one priority take turns.
  std::span<Assignment> Dispatch(std::span<Assignment> burst);
  bool has_ready() const { return queued_priorities_ != 0; }

  // These three require that the service has a ready task. The first ignores
  // the other services, the second gives the service the next turn at its
  // priority, and the third forgets its oldest task, which is alone.
  bool DispatchFrom(ServiceId service, Assignment& assignment);
  void GiveTurn(ServiceId service) {
    next_turn_[services_[service].priority] = service;
  }
  TaskId DropOldest(ServiceId service);

  // Says that `core` has taken over a dispatched task.
  void Move(TaskId task, CoreId core);
  // Queues a dispatched task again, for any core.
  void Recall(TaskId task);

  void Complete(TaskId task);
  // Complete, and then a Dispatch of one task, if that would plainly give the
  // same core a task of the same service, which leaves the ranks as they were.
  // Returns that task or kNoTask.
  TaskId CompleteAndContinue(TaskId task);

  // A scheduler that follows leaves the choices to another, such as a card's,
  // and checks them: Accept takes the place of Dispatch, and refuses a task
  // that is not ready or a core that may not have it. Follow requires that no
  // task is ready. Lead may come at any time, and queues those that are.
  void Follow() { following_ = true; }
  [[nodiscard]] bool Accept(Assignment& assignment);
  void Lead();
  // Whether some ready task has an eligible core.
  bool CanDispatch();

  // Fetch the state that a change of thread would otherwise miss line by line.
  // The first reads nothing, so any thread may call it at any time.
  void PrefetchService(ServiceId service) const;
  void PrefetchTask(TaskId task) const;

  TaskState state(TaskId task) const {
    return task < entries_.size() ? entries_[task].state : TaskState::kFree;
  }
  // Whether Add may take this id.
  bool IsFree(TaskId task) const { return state(task) == TaskState::kFree; }
  ServiceId service_of(TaskId task) const { return entries_[task].service; }

  int bound() const { return balancer_.bound(); }
  int priority(ServiceId service) const { return services_[service].priority; }
  const CoreSet& cores(ServiceId service) const {
    return services_[service].cores;
  }
  std::uint32_t ready(ServiceId service) const {
    return services_[service].ready;
  }
  TaskId oldest(ServiceId service) const { return services_[service].head; }
  // A bit for each service that has a ready task.
  std::uint64_t queued_services() const;
  // Whether any task has yet to be dispatched.
  bool has_backlog() const { return undispatched_ != 0; }
  bool is_busy(CoreId core) const { return balancer_.outstanding(core) > 0; }

 private:
  static constexpr CoreId kJoin = -2;

  struct Entry {
    TaskId next = kNoTask;  // In its queue. Once dispatched, its priority.
    // The preferred one, or kJoin, until dispatch. Then the real one.
    std::int16_t core = kNoCore;
    std::uint8_t service = 0;
    TaskState state = TaskState::kFree;
  };
  struct alignas(64) Service {
    CoreSet cores;
    TaskId head = kNoTask;
    TaskId tail = kNoTask;
    std::uint32_t ready = 0;
    int priority = 0;
  };

  std::size_t TakeFrom(ServiceId id, std::span<Assignment> burst);
  Assignment Run(TaskId task, CoreId core, int priority);
  void Start(TaskId task);
  void MakeReady(TaskId task);
  void Queue(TaskId task);
  void Enqueue(ServiceId id, TaskId task);
  void Dequeue(ServiceId id);
  void MarkQueued(ServiceId id);
  void MarkEmpty(ServiceId id);
  void Finish(TaskId task);
  void FinishJoins();

  int undispatched_ = 0;
  unsigned queued_priorities_ = 0;
  TaskId ready_joins_ = kNoTask;
  bool following_ = false;
  Pager* pager_ = nullptr;
  std::array<std::uint8_t, kPriorities> next_turn_ = {};
  std::array<std::uint64_t, kPriorities> queued_services_ = {};
  DependencyTable table_;
  std::pmr::vector<Entry> entries_;
  std::array<Service, kMaxServices> services_;
  Balancer balancer_;
};

inline void Scheduler::Enqueue(ServiceId id, TaskId task) {
  Service& service = services_[id];
  if (service.head == kNoTask) {
    service.head = task;
    MarkQueued(id);
  } else {
    entries_[service.tail].next = task;
  }
  service.tail = task;
}

inline void Scheduler::MarkQueued(ServiceId id) {
  const int priority = services_[id].priority;
  queued_services_[priority] |= std::uint64_t{1} << id;
  queued_priorities_ |= 1U << priority;
}

inline void Scheduler::MarkEmpty(ServiceId id) {
  const int priority = services_[id].priority;
  queued_services_[priority] &= ~(std::uint64_t{1} << id);
  if (queued_services_[priority] == 0) queued_priorities_ &= ~(1U << priority);
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_SCHEDULER_H_
