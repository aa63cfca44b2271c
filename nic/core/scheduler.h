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

class Scheduler {
 public:
  // `bound` is JBSRQ's n, from 1 to Balancer::kMaxBound.
  Scheduler(int bound, std::size_t max_tasks, std::size_t max_edges,
            std::pmr::memory_resource* memory);

  // The priority may change only while the service has no tasks.
  void SetService(ServiceId service, int priority, const CoreSet& cores);

  // See DependencyTable for the requirements of these three.
  void Add(ServiceId service, const NewTask& task);
  [[nodiscard]] bool Link(TaskId from, TaskId to) {
    return table_.Link(from, to);
  }
  void Release(TaskId task);

  // Fills as much of `burst` as it can, and returns that part. Each time it
  // takes the oldest ready task of the highest-priority service that has an
  // eligible core. Services of one priority take turns.
  std::span<Assignment> Dispatch(std::span<Assignment> burst);

  // Says that `core` has taken over a dispatched task.
  void Move(TaskId task, CoreId core);

  void Complete(TaskId task);

  // Fetch the state that a change of thread would otherwise miss line by line.
  // The first reads nothing, so any thread may call it at any time.
  void PrefetchService(ServiceId service, int priority) const;
  void PrefetchTask(TaskId task) const;

  // Whether Add may take this id.
  bool IsFree(TaskId task) const { return table_.IsFree(task); }
  // Whether any task has yet to be dispatched.
  bool has_backlog() const { return undispatched_ != 0; }
  const CoreSet& busy_cores() const { return balancer_.busy(); }

 private:
  struct Entry {
    TaskId next;        // In its queue.
    std::int16_t core;  // The preferred one until dispatch, then the real one.
    std::uint8_t service;
    bool join;
  };
  struct Service {
    CoreSet cores;
    TaskId head = kNoTask;
    TaskId tail = kNoTask;
    int priority = 0;
  };

  bool DispatchOne(Assignment& assignment);
  void MakeReady(TaskId task);
  void FinishJoins();

  int undispatched_ = 0;
  unsigned queued_priorities_ = 0;
  TaskId ready_joins_ = kNoTask;
  std::array<std::uint8_t, kPriorities> next_turn_ = {};
  std::array<std::uint64_t, kPriorities> queued_services_ = {};
  DependencyTable table_;
  std::pmr::vector<Entry> entries_;
  std::array<Service, kMaxServices> services_;
  Balancer balancer_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_SCHEDULER_H_
