// The scheduler for traffic that arrives of its own accord, and so may be late
// or too much. To Scheduler it adds bounded queues, deadlines, a guard against
// starvation, the load monitors and the adaptive bound.
//
// Time is an argument, and never goes back. It allocates only in its
// constructor, and is not thread-safe.
#ifndef SLUICE_NIC_CORE_REQUEST_SCHEDULER_H_
#define SLUICE_NIC_CORE_REQUEST_SCHEDULER_H_

#include <array>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "nic/core/adaptive_bound.h"
#include "nic/core/load_monitor.h"
#include "nic/core/scheduler.h"

namespace sluice::nic {

struct ServiceConfig {
  int priority = 0;
  CoreSet cores{};
  std::uint32_t queue_limit = UINT32_MAX;
  // A request that has waited this long is dropped. Of one priority's services,
  // the one whose deadline is nearest goes first. 0 is none.
  Nanos deadline = 0;
  // A service that has been passed over for this long goes ahead of all others,
  // for one request. 0 is never.
  Nanos patience = 1'000'000;
  // Of the load monitors. 0 turns them off.
  Nanos epoch = 0;
};

struct ServiceCounts {
  std::uint64_t admitted = 0;
  std::uint64_t dispatched = 0;
  std::uint64_t completed = 0;
  std::uint64_t refused = 0;  // On arrival, for want of room.
  std::uint64_t shed = 0;     // From the queue, for a higher priority.
  std::uint64_t expired = 0;
  std::uint64_t promoted = 0;  // By patience.
};

struct ServiceHint {
  ServiceId service;
  Hint hint;
};

class RequestScheduler {
 public:
  static constexpr int kAdaptive = 0;

  // Requests take the ids below `requests`. The next `tasks` ids are for
  // graphs.
  struct Limits {
    TaskId requests;
    TaskId tasks = 0;
    std::uint32_t edges = 0;
  };

  RequestScheduler(const Limits& limits, std::pmr::memory_resource* memory);

  void SetService(ServiceId service, const ServiceConfig& config, Nanos now);
  // From 1 to Balancer::kMaxBound, or kAdaptive, as at first.
  void SetBound(int bound);

  // Queues a request and returns its id, or kNoTask if it is refused. When all
  // ids are taken, the oldest request of the lowest priority makes way, if that
  // is lower than this one's.
  TaskId Admit(ServiceId service, Nanos now);

  // For adding graphs' tasks, to services that get no requests. They are never
  // dropped.
  Scheduler& graph() { return scheduler_; }
  const Scheduler& graph() const { return scheduler_; }
  bool IsRequest(TaskId id) const { return id < requests_.size(); }

  // Fills as much of `burst` as it can, and returns that part.
  std::span<Assignment> Dispatch(Nanos now, std::span<Assignment> burst);

  // The request spent `on_host` between reaching its core and its completion's
  // leaving, and `service` of that running.
  void CompleteRequest(TaskId id, Nanos now, Nanos service, Nanos on_host);
  void CompleteTask(TaskId id);

  // Ends the epochs that are due. Call it until it returns nothing.
  std::optional<ServiceHint> NextHint(Nanos now);
  void Rearm(ServiceId service) { services_[service].monitor.Rearm(); }

  const ServiceCounts& counts(ServiceId service) const {
    return services_[service].counts;
  }

 private:
  struct Service {
    ServiceConfig config;
    ServiceCounts counts;
    Nanos passed_over_since = 0;
    Nanos epoch_ends = 0;
    LoadMonitor monitor;
  };

  LoadMonitor::Load LoadOf(ServiceId service) const;
  bool ShedBelow(int priority);
  void DropOldest(ServiceId service);
  Nanos DueAt(ServiceId service) const;
  void Expire(Nanos now);
  std::size_t DispatchStarved(Nanos now, std::span<Assignment> burst);
  void FavourNearestDeadlines();
  void Note(const Assignment& assignment, Nanos now);

  Scheduler scheduler_;
  // When each request arrived or, once it is dispatched, left.
  std::pmr::vector<Nanos> requests_;
  std::pmr::vector<TaskId> free_ids_;
  // Sets of services, a bit each.
  std::uint64_t with_deadline_ = 0;
  std::uint64_t monitored_ = 0;
  std::uint64_t left_waiting_ = 0;  // By the last Dispatch.
  bool adaptive_ = true;
  AdaptiveBound adaptive_bound_;
  std::array<Service, kMaxServices> services_;
};

inline TaskId RequestScheduler::Admit(ServiceId service, Nanos now) {
  Service& known = services_[service];
  if (scheduler_.ready(service) >= known.config.queue_limit ||
      (free_ids_.empty() && !ShedBelow(known.config.priority))) {
    ++known.counts.refused;
    return kNoTask;
  }
  const TaskId id = free_ids_.back();
  free_ids_.pop_back();
  requests_[id] = now;
  ++known.counts.admitted;
  scheduler_.AddAlone(service, id);
  return id;
}

inline void RequestScheduler::CompleteRequest(TaskId id, Nanos now,
                                              Nanos service, Nanos on_host) {
  ++services_[scheduler_.service_of(id)].counts.completed;
  scheduler_.CompleteAlone(id);
  free_ids_.push_back(id);
  if (adaptive_bound_.Add(now - requests_[id] - on_host, service) && adaptive_)
    scheduler_.SetBound(adaptive_bound_.bound());
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_REQUEST_SCHEDULER_H_
