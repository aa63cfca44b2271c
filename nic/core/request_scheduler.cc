#include "nic/core/request_scheduler.h"

#include <bit>

namespace sluice::nic {
namespace {

constexpr Nanos kNever = INT64_MAX;

std::uint64_t Bit(ServiceId service) { return std::uint64_t{1} << service; }

void SetBit(std::uint64_t& bits, ServiceId service, bool value) {
  bits = value ? bits | Bit(service) : bits & ~Bit(service);
}

}  // namespace

RequestScheduler::RequestScheduler(const Limits& limits,
                                   std::pmr::memory_resource* memory)
    : scheduler_(AdaptiveBound().bound(), limits.requests + limits.tasks,
                 limits.edges, memory),
      requests_(limits.requests, memory),
      free_ids_(memory) {
  free_ids_.reserve(limits.requests);
  for (TaskId id = limits.requests; id-- > 0;) free_ids_.push_back(id);
}

void RequestScheduler::SetService(ServiceId service,
                                  const ServiceConfig& config, Nanos now) {
  Service& known = services_[service];
  if (known.config.epoch != config.epoch) known.epoch_ends = now + config.epoch;
  known.config = config;
  scheduler_.SetService(service, config.priority, config.cores);
  SetBit(with_deadline_, service, config.deadline != 0);
  SetBit(monitored_, service, config.epoch != 0);
}

void RequestScheduler::SetBound(int bound) {
  adaptive_ = bound == kAdaptive;
  scheduler_.SetBound(adaptive_ ? adaptive_bound_.bound() : bound);
}

// Of the services of the lowest priority, the one with most waiting gives way.
bool RequestScheduler::ShedBelow(int priority) {
  std::pair<int, std::uint32_t> worst = {priority, UINT32_MAX};
  std::optional<ServiceId> victim;
  ForEachBit(scheduler_.queued_services(), [&](ServiceId service) {
    const std::pair own(scheduler_.priority(service),
                        scheduler_.ready(service));
    if (own <= worst || !IsRequest(scheduler_.oldest(service))) return;
    worst = own;
    victim = service;
  });
  if (!victim) return false;
  DropOldest(*victim);
  ++services_[*victim].counts.shed;
  return true;
}

void RequestScheduler::DropOldest(ServiceId service) {
  free_ids_.push_back(scheduler_.DropOldest(service));
}

Nanos RequestScheduler::DueAt(ServiceId service) const {
  const TaskId id = scheduler_.oldest(service);
  return IsRequest(id) ? requests_[id] + services_[service].config.deadline
                       : kNever;
}

void RequestScheduler::Expire(Nanos now) {
  ForEachBit(with_deadline_ & scheduler_.queued_services(),
             [&](ServiceId service) {
               while (DueAt(service) < now) {
                 DropOldest(service);
                 ++services_[service].counts.expired;
               }
             });
}

std::span<Assignment> RequestScheduler::Dispatch(Nanos now,
                                                 std::span<Assignment> burst) {
  if (with_deadline_ != 0) Expire(now);
  std::size_t count = left_waiting_ == 0 ? 0 : DispatchStarved(now, burst);
  while (count < burst.size() && scheduler_.has_ready()) {
    // The nearest deadline may change with each request.
    const bool timed = with_deadline_ != 0 &&
                       (with_deadline_ & scheduler_.queued_services()) != 0;
    if (timed) FavourNearestDeadlines();
    const std::span<const Assignment> taken = scheduler_.Dispatch(
        burst.subspan(count, timed ? 1 : burst.size() - count));
    for (const Assignment& next : taken) Note(next, now);
    count += taken.size();
    if (!timed || taken.empty()) break;
  }
  const std::uint64_t waiting = scheduler_.queued_services();
  ForEachBit(waiting & ~left_waiting_, [&](ServiceId service) {
    services_[service].passed_over_since = now;
  });
  left_waiting_ = waiting;
  // A full burst is not the end of a round.
  ForEachBit(count < burst.size() ? monitored_ : 0, [&](ServiceId service) {
    services_[service].monitor.Observe(LoadOf(service));
  });
  return burst.first(count);
}

// The service that has been passed over longest goes first.
std::size_t RequestScheduler::DispatchStarved(Nanos now,
                                              std::span<Assignment> burst) {
  std::uint64_t starved = 0;
  ForEachBit(left_waiting_, [&](ServiceId service) {
    const Service& known = services_[service];
    if (known.config.patience != 0 && scheduler_.ready(service) > 0 &&
        now - known.passed_over_since >= known.config.patience) {
      starved |= Bit(service);
    }
  });
  std::size_t count = 0;
  while (starved != 0 && count < burst.size()) {
    ServiceId first = std::countr_zero(starved);
    ForEachBit(starved, [&](ServiceId service) {
      if (services_[service].passed_over_since <
          services_[first].passed_over_since) {
        first = service;
      }
    });
    starved &= ~Bit(first);
    if (!scheduler_.DispatchFrom(first, burst[count])) continue;
    ++services_[first].counts.promoted;
    Note(burst[count++], now);
  }
  return count;
}

void RequestScheduler::FavourNearestDeadlines() {
  std::array<Nanos, kPriorities> nearest;
  nearest.fill(kNever);
  ForEachBit(with_deadline_ & scheduler_.queued_services(),
             [&](ServiceId service) {
               Nanos& due = nearest[scheduler_.priority(service)];
               if (DueAt(service) >= due) return;
               due = DueAt(service);
               scheduler_.GiveTurn(service);
             });
}

inline void RequestScheduler::Note(const Assignment& assignment, Nanos now) {
  Service& known = services_[scheduler_.service_of(assignment.task)];
  ++known.counts.dispatched;
  known.passed_over_since = now;
  if (IsRequest(assignment.task)) requests_[assignment.task] = now;
}

void RequestScheduler::CompleteTask(TaskId id) {
  ++services_[scheduler_.service_of(id)].counts.completed;
  scheduler_.Complete(id);
}

LoadMonitor::Load RequestScheduler::LoadOf(ServiceId service) const {
  const ServiceCounts& counts = services_[service].counts;
  return {.dispatched = counts.dispatched,
          .queued = scheduler_.ready(service),
          .running = static_cast<int>(counts.dispatched - counts.completed)};
}

std::optional<ServiceHint> RequestScheduler::NextHint(Nanos now) {
  for (std::uint64_t left = monitored_; left != 0; left &= left - 1) {
    const ServiceId service = std::countr_zero(left);
    Service& known = services_[service];
    if (now < known.epoch_ends) continue;
    known.epoch_ends = now + known.config.epoch;
    if (const std::optional<Hint> hint = known.monitor.EndEpoch(
            LoadOf(service), known.config.cores.size())) {
      return ServiceHint{service, *hint};
    }
  }
  return std::nullopt;
}

}  // namespace sluice::nic
