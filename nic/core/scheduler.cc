#include "nic/core/scheduler.h"

#include <bit>

#include "nic/core/pager.h"

namespace sluice::nic {

Scheduler::Scheduler(int bound, std::size_t max_tasks, std::size_t max_edges,
                     std::pmr::memory_resource* memory)
    : table_(max_tasks, max_edges, memory), entries_(memory), balancer_(bound) {
  entries_.reserve(max_tasks);
}

void Scheduler::SetService(ServiceId service, int priority,
                           const CoreSet& cores) {
  const bool queued = services_[service].head != kNoTask;
  if (queued) MarkEmpty(service);
  services_[service].priority = priority;
  services_[service].cores = cores;
  if (queued) MarkQueued(service);
}

std::span<Assignment> Scheduler::Dispatch(std::span<Assignment> burst) {
  std::size_t count = 0;
  // Ranks only rise here, so a priority that is blocked stays so.
  for (unsigned levels = queued_priorities_; levels != 0;
       levels &= levels - 1) {
    const int priority = std::countr_zero(levels);
    std::uint64_t unblocked = queued_services_[priority];
    int turn = next_turn_[priority];
    while (unblocked != 0 && count < burst.size()) {
      const ServiceId id =
          (std::countr_zero(std::rotr(unblocked, turn)) + turn) % kMaxServices;
      // A service with no rival for its turn keeps it.
      const std::size_t most =
          std::has_single_bit(unblocked) ? burst.size() - count : 1;
      const std::size_t taken = TakeFrom(id, burst.subspan(count, most));
      count += taken;
      if (taken > 0) turn = (id + 1) % kMaxServices;
      if (taken < most || services_[id].head == kNoTask)
        unblocked &= ~(std::uint64_t{1} << id);
    }
    next_turn_[priority] = turn;
  }
  return burst.first(count);
}

[[gnu::always_inline]] inline std::size_t Scheduler::TakeFrom(
    ServiceId id, std::span<Assignment> burst) {
  Service& service = services_[id];
  const int priority = service.priority;
  TaskId task = service.head;
  std::size_t count = 0;
  while (count < burst.size() && task != kNoTask) {
    const Entry entry = entries_[task];
    const CoreId core = balancer_.Pick(priority, service.cores, entry.core);
    if (core == kNoCore) break;
    burst[count++] = Run(task, core, priority);
    task = entry.next;
  }
  service.head = task;
  service.ready -= count;
  undispatched_ -= static_cast<int>(count);
  if (task == kNoTask) MarkEmpty(id);
  return count;
}

inline Assignment Scheduler::Run(TaskId task, CoreId core, int priority) {
  Entry& entry = entries_[task];
  entry.next = priority;
  entry.core = core;
  entry.state = TaskState::kRunning;
  const bool behind_another = is_busy(core);
  balancer_.Charge(core, priority);
  return {task, core, behind_another};
}

inline void Scheduler::Dequeue(ServiceId id) {
  Service& service = services_[id];
  service.head = entries_[service.head].next;
  --service.ready;
  --undispatched_;
  if (service.head == kNoTask) MarkEmpty(id);
}

bool Scheduler::DispatchFrom(ServiceId service, Assignment& assignment) {
  return TakeFrom(service, {&assignment, 1}) == 1;
}

TaskId Scheduler::DropOldest(ServiceId service) {
  const TaskId task = services_[service].head;
  Dequeue(service);
  entries_[task].state = TaskState::kFree;
  return task;
}

void Scheduler::Move(TaskId task, CoreId core) {
  Entry& entry = entries_[task];
  balancer_.Discharge(entry.core, entry.next);
  balancer_.Charge(core, entry.next);
  entry.core = core;
}

void Scheduler::Recall(TaskId task) {
  Entry& entry = entries_[task];
  balancer_.Discharge(entry.core, entry.next);
  entry.core = kNoCore;
  entry.next = kNoTask;
  ++undispatched_;
  Queue(task);  // It keeps its blocks.
}

void Scheduler::Complete(TaskId task) {
  const Entry& entry = entries_[task];
  balancer_.Discharge(entry.core, entry.next);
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
    balancer_.Discharge(done.core, priority);
    return kNoTask;
  }
  Dequeue(done.service);
  next_turn_[priority] = (done.service + 1) & (kMaxServices - 1);
  entries_[next] = done;
  return next;
}

bool Scheduler::Accept(Assignment& assignment) {
  const CoreId core = assignment.core;
  if (state(assignment.task) != TaskState::kReady || core < 0 ||
      core >= kMaxCores) {
    return false;
  }
  Service& service = services_[entries_[assignment.task].service];
  // The leader does not hear of a Move, so the core may hold one task more.
  if (!service.cores.Contains(core) ||
      balancer_.outstanding(core) > Balancer::kMostPerCore) {
    return false;
  }
  --service.ready;
  --undispatched_;
  assignment = Run(assignment.task, core, service.priority);
  return true;
}

void Scheduler::Lead() {
  if (!following_) return;
  following_ = false;
  for (TaskId task = 0; task < entries_.size(); ++task) {
    if (entries_[task].state == TaskState::kReady)
      Enqueue(entries_[task].service, task);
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

void Scheduler::PrefetchService(ServiceId service) const {
  PrefetchToWrite(&undispatched_);
  PrefetchToWrite(&table_);
  PrefetchToWrite(&entries_);
  PrefetchToWrite(&services_[service].head);
  balancer_.Prefetch();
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
  if (pager_ == nullptr || !pager_->Hold(task)) Queue(task);
}

inline void Scheduler::Queue(TaskId task) {
  Entry& entry = entries_[task];
  entry.state = TaskState::kReady;
  ++services_[entry.service].ready;
  if (!following_) Enqueue(entry.service, task);
}

void Scheduler::Page() {
  for (TaskId task = pager_->Next(); task != kNoTask; task = pager_->Next())
    Queue(task);
}

inline void Scheduler::Finish(TaskId task) {
  entries_[task].state = TaskState::kFree;
  if (pager_ != nullptr) pager_->Finish(task);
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
