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
  const bool queued = services_[service].head != kNoTask;
  if (queued) MarkEmpty(service);
  services_[service].priority = priority;
  services_[service].cores = cores;
  if (queued) MarkQueued(service);
}

std::span<Assignment> Scheduler::Dispatch(std::span<Assignment> burst) {
  std::size_t count = 0;
  while (count < burst.size() && DispatchOne(burst[count])) ++count;
  return burst.first(count);
}

bool Scheduler::DispatchQueued(Assignment& assignment) {
  for (unsigned levels = queued_priorities_; levels != 0;
       levels &= levels - 1) {
    const int priority = std::countr_zero(levels);
    const int turn = next_turn_[priority];
    for (std::uint64_t left = std::rotr(queued_services_[priority], turn);
         left != 0; left &= left - 1) {
      const ServiceId id = (std::countr_zero(left) + turn) & (kMaxServices - 1);
      if (!TryService(id, assignment)) continue;
      next_turn_[priority] = (id + 1) & (kMaxServices - 1);
      return true;
    }
  }
  return false;
}

bool Scheduler::DispatchFrom(ServiceId service, Assignment& assignment) {
  return TryService(service, assignment);
}

[[gnu::always_inline]] inline bool Scheduler::TryService(
    ServiceId id, Assignment& assignment) {
  const Service& service = services_[id];
  const TaskId task = service.head;
  Entry& entry = entries_[task];
  const CoreId core =
      balancer_.Pick(service.priority, service.cores, entry.core);
  if (core == kNoCore) return false;
  Dequeue(id);
  assignment.task = task;
  assignment.core = core;
  Run(entry, assignment);
  return true;
}

inline void Scheduler::Run(Entry& entry, Assignment& assignment) {
  Service& service = services_[entry.service];
  --service.ready;
  --undispatched_;
  entry.next = service.priority;
  entry.core = assignment.core;
  entry.state = TaskState::kRunning;
  assignment.behind_another = balancer_.busy().Contains(assignment.core);
  balancer_.Charge(assignment.core, service.priority, 1);
}

TaskId Scheduler::DropOldest(ServiceId service) {
  const TaskId task = services_[service].head;
  Dequeue(service);
  --services_[service].ready;
  --undispatched_;
  Finish(task);
  FinishJoins();
  return task;
}

void Scheduler::Move(TaskId task, CoreId core) {
  Entry& entry = entries_[task];
  balancer_.Charge(entry.core, entry.next, -1);
  balancer_.Charge(core, entry.next, 1);
  entry.core = core;
}

void Scheduler::Complete(TaskId task) {
  const Entry& entry = entries_[task];
  balancer_.Charge(entry.core, entry.next, -1);
  Finish(task);
  FinishJoins();
}

TaskId Scheduler::CompleteAndContinue(TaskId task) {
  const Entry done = entries_[task];
  const int priority = static_cast<int>(done.next);
  Finish(task);
  FinishJoins();
  Service& service = services_[done.service];
  const TaskId next = service.head;
  if (queued_priorities_ != 1U << priority ||
      queued_services_[priority] != std::uint64_t{1} << done.service ||
      entries_[next].core != done.core || !service.cores.Contains(done.core) ||
      !balancer_.IsEligibleLessOne(priority, done.core)) {
    balancer_.Charge(done.core, priority, -1);
    return kNoTask;
  }
  Dequeue(done.service);
  next_turn_[priority] = (done.service + 1) & (kMaxServices - 1);
  --service.ready;
  --undispatched_;
  entries_[next] = done;
  return next;
}

bool Scheduler::Accept(Assignment& assignment) {
  const CoreId core = assignment.core;
  if (state(assignment.task) != TaskState::kReady || core < 0 ||
      core >= kMaxCores) {
    return false;
  }
  Entry& entry = entries_[assignment.task];
  int outstanding = 0;
  for (int p = 0; p < kPriorities; ++p)
    outstanding += balancer_.outstanding(core, p);
  // The leader does not hear of a Move, so the core may hold one task more.
  if (!services_[entry.service].cores.Contains(core) ||
      outstanding > Balancer::kMostPerCore) {
    return false;
  }
  Run(entry, assignment);
  return true;
}

void Scheduler::Lead() {
  if (!following_) return;
  following_ = false;
  for (TaskId task = 0; task < entries_.size(); ++task) {
    if (entries_[task].state == TaskState::kReady) Enqueue(task);
  }
}

bool Scheduler::CanDispatch() {
  for (const Service& service : services_) {
    if (service.ready > 0 &&
        balancer_.Pick(service.priority, service.cores, kNoCore) != kNoCore) {
      return true;
    }
  }
  return false;
}

std::uint64_t Scheduler::queued_services() const {
  std::uint64_t services = 0;
  ForEachBit(queued_priorities_,
             [&](int priority) { services |= queued_services_[priority]; });
  return services;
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

void Scheduler::Start(TaskId task) {
  MakeReady(task);
  FinishJoins();
}

inline void Scheduler::MakeReady(TaskId task) {
  Entry& entry = entries_[task];
  if (entry.core == kJoin) {
    entry.next = ready_joins_;
    ready_joins_ = task;
    return;
  }
  entry.state = TaskState::kReady;
  ++services_[entry.service].ready;
  if (!following_) Enqueue(task);
}

inline void Scheduler::Enqueue(TaskId task) {
  const ServiceId id = entries_[task].service;
  Service& service = services_[id];
  if (service.head == kNoTask) {
    service.head = task;
    MarkQueued(id);
  } else {
    entries_[service.tail].next = task;
  }
  service.tail = task;
}

inline void Scheduler::Dequeue(ServiceId id) {
  Service& service = services_[id];
  service.head = entries_[service.head].next;
  if (service.head == kNoTask) MarkEmpty(id);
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

inline void Scheduler::Finish(TaskId task) {
  entries_[task].state = TaskState::kFree;
  table_.Finish(task, [this](TaskId next) { MakeReady(next); });
}

inline void Scheduler::FinishJoins() {
  while (ready_joins_ != kNoTask) {
    const TaskId join = ready_joins_;
    ready_joins_ = entries_[join].next;
    --undispatched_;
    Finish(join);
  }
}

}  // namespace sluice::nic
