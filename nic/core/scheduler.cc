#include "nic/core/scheduler.h"

#include <bit>

namespace sluice::nic {

Scheduler::Scheduler(int bound, std::size_t max_tasks, std::size_t max_edges,
                     std::pmr::memory_resource* memory)
    : table_(max_tasks, max_edges, memory), entries_(memory), balancer_(bound) {
  entries_.reserve(max_tasks);
}

void Scheduler::SetService(ServiceId service, int priority,
                           const CoreSet& cores) {
  balancer_.UsePriority(priority);
  services_[service].priority = priority;
  services_[service].cores = cores;
}

void Scheduler::Add(ServiceId service, const NewTask& task) {
  table_.Add(task.id);
  if (task.id >= entries_.size()) entries_.resize(task.id + 1);
  entries_[task.id] = {.next = kNoTask,
                       .core = static_cast<std::int16_t>(task.preferred),
                       .service = static_cast<std::uint8_t>(service),
                       .join = task.join};
  ++undispatched_;
}

void Scheduler::Release(TaskId task) {
  if (table_.Release(task)) MakeReady(task);
  FinishJoins();
}

std::span<Assignment> Scheduler::Dispatch(std::span<Assignment> burst) {
  std::size_t count = 0;
  while (count < burst.size() && DispatchOne(burst[count])) ++count;
  return burst.first(count);
}

inline bool Scheduler::DispatchOne(Assignment& assignment) {
  for (unsigned levels = queued_priorities_; levels != 0;
       levels &= levels - 1) {
    const int priority = std::countr_zero(levels);
    std::uint64_t& queued = queued_services_[priority];
    const int turn = next_turn_[priority];
    for (std::uint64_t left = std::rotr(queued, turn); left != 0;
         left &= left - 1) {
      const ServiceId id = (std::countr_zero(left) + turn) & (kMaxServices - 1);
      Service& service = services_[id];
      const TaskId task = service.head;
      Entry& entry = entries_[task];
      const CoreId core = balancer_.Pick(priority, service.cores, entry.core);
      if (core == kNoCore) continue;

      service.head = entry.next;
      if (service.head == kNoTask) queued &= ~(std::uint64_t{1} << id);
      if (queued == 0) queued_priorities_ &= ~(1U << priority);
      next_turn_[priority] = (id + 1) & (kMaxServices - 1);
      entry.core = core;
      const bool behind_another = balancer_.busy().Contains(core);
      balancer_.Charge(core, priority, 1);
      --undispatched_;
      assignment = {
          .task = task, .core = core, .behind_another = behind_another};
      return true;
    }
  }
  return false;
}

void Scheduler::Move(TaskId task, CoreId core) {
  Entry& entry = entries_[task];
  const int priority = services_[entry.service].priority;
  balancer_.Charge(entry.core, priority, -1);
  balancer_.Charge(core, priority, 1);
  entry.core = core;
}

void Scheduler::Complete(TaskId task) {
  const Entry& entry = entries_[task];
  balancer_.Charge(entry.core, services_[entry.service].priority, -1);
  table_.Finish(task, [this](TaskId next) { MakeReady(next); });
  FinishJoins();
}

void Scheduler::PrefetchService(ServiceId service, int priority) const {
  PrefetchToWrite(&undispatched_);
  PrefetchToWrite(&table_);
  PrefetchToWrite(&entries_);
  PrefetchToWrite(&services_[service].head);
  balancer_.Prefetch(priority);
}

void Scheduler::PrefetchTask(TaskId task) const {
  table_.Prefetch(task);
  PrefetchToWrite(&entries_[task]);
}

inline void Scheduler::MakeReady(TaskId task) {
  Entry& entry = entries_[task];
  if (entry.join) {
    entry.next = ready_joins_;
    ready_joins_ = task;
    return;
  }
  Service& service = services_[entry.service];
  (service.head == kNoTask ? service.head : entries_[service.tail].next) = task;
  service.tail = task;
  queued_services_[service.priority] |= std::uint64_t{1} << entry.service;
  queued_priorities_ |= 1U << service.priority;
}

inline void Scheduler::FinishJoins() {
  while (ready_joins_ != kNoTask) {
    const TaskId join = ready_joins_;
    ready_joins_ = entries_[join].next;
    --undispatched_;
    table_.Finish(join, [this](TaskId next) { MakeReady(next); });
  }
}

}  // namespace sluice::nic
