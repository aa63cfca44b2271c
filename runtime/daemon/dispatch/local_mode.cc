// The embedded and dedicated modes: the scheduler, in the daemon's process.
#include <array>
#include <deque>

#include "runtime/daemon/dispatch/request_mode.h"

namespace sluice::daemon {
namespace {

class LocalMode final : public RequestMode {
 public:
  // There are ids for every queue and core to be full, so nothing is shed.
  explicit LocalMode(std::uint32_t queue_limit)
      : scheduler_({.requests = kMaxProcesses * queue_limit +
                                nic::kMaxCores * nic::Balancer::kMostPerCore},
                   std::pmr::new_delete_resource()) {}

  void SetService(nic::ServiceId service, const nic::ServiceConfig& config,
                  Route /*route*/, Nanos now) override {
    scheduler_.SetService(service, config, Advance(now));
  }

  absl::Status Admit(nic::ServiceId service, Batch& batch, Nanos now) override {
    batch.id = scheduler_.Admit(service, Advance(now));
    if (batch.id == nic::kNoTask)
      return absl::ResourceExhaustedError("the scheduler's queue is full");
    queues_[service].push_back(&batch);
    queued_ |= std::uint64_t{1} << service;
    return absl::OkStatus();
  }

  void Complete(const Batch& batch, Nanos now, Nanos time,
                Nanos on_host) override {
    scheduler_.CompleteRequest(batch.id, Advance(now), time, on_host);
  }

  // One choice at a time, since the listener may change a service's cores.
  bool Run(Nanos now, Listener& listener) override {
    now = Advance(now);
    for (bool chose = true; chose;) {
      nic::Assignment next = {};
      chose = !scheduler_.Dispatch(now, {&next, 1}).empty();
      nic::ForEachBit(queued_, [&](nic::ServiceId service) {
        while (!queues_[service].empty() &&
               scheduler_.graph().IsFree(queues_[service].front()->id)) {
          listener.OnDropped(
              Pop(service), absl::DeadlineExceededError(
                                "the request waited too long to meet the SLO"));
        }
      });
      if (chose) {
        listener.OnAssigned(Pop(scheduler_.graph().service_of(next.task)),
                            next.core, now);
      }
    }
    while (const std::optional<nic::ServiceHint> hint =
               scheduler_.NextHint(now)) {
      scheduler_.Rearm(hint->service);
      listener.OnHint(hint->service, hint->hint, now);
    }
    return false;
  }

  bool is_local() const override { return true; }
  bool has_queued() const override { return queued_ != 0; }

 private:
  // Threads read the clock before they take turns here.
  Nanos Advance(Nanos now) { return now_ = std::max(now_, now); }

  Batch& Pop(nic::ServiceId service) {
    Batch& batch = *queues_[service].front();
    queues_[service].pop_front();
    if (queues_[service].empty()) queued_ &= ~(std::uint64_t{1} << service);
    return batch;
  }

  nic::RequestScheduler scheduler_;
  Nanos now_ = 0;
  // The scheduler's queues, with a bit for each that is not empty.
  std::array<std::deque<Batch*>, kMaxProcesses> queues_;
  std::uint64_t queued_ = 0;
};

}  // namespace

std::unique_ptr<RequestMode> MakeLocalMode(std::uint32_t queue_limit) {
  return std::make_unique<LocalMode>(queue_limit);
}

}  // namespace sluice::daemon
