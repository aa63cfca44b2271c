// The daemon's scheduler may run in its own process or on a card. This
// interface hides which from the dispatcher. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_DISPATCH_REQUEST_MODE_H_
#define SLUICE_RUNTIME_DAEMON_DISPATCH_REQUEST_MODE_H_

#include <memory>

#include "nic/core/request_scheduler.h"
#include "runtime/daemon/tenants/call.h"

namespace sluice::daemon {

// Of services' processes, with those that are retiring.
inline constexpr int kMaxProcesses = nic::kMaxServices / 2;
inline constexpr std::uint32_t kMaxQueueLimit = 8192;

// How a card knows a service's datagrams. It returns `model` with each.
struct Route {
  int udp_port = 0;  // 0 is none.
  std::uint32_t model = 0;
};

class RequestMode {
 public:
  // It may call any of the mode's functions but Run.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnAssigned(Batch& batch, nic::CoreId core, Nanos now) = 0;
    // The scheduler has forgotten the batch.
    virtual void OnDropped(Batch& batch, const absl::Status& cause) = 0;
    virtual void OnHint(nic::ServiceId service, nic::Hint hint, Nanos now) = 0;
    // A request that a card took from the network, and has given a core.
    virtual void OnArrived(std::uint32_t model, nic::CoreId core, Call& call,
                           Nanos now) = 0;
  };

  virtual ~RequestMode() = default;

  virtual void SetService(nic::ServiceId service,
                          const nic::ServiceConfig& config, Route route,
                          Nanos now) = 0;
  // Queues the batch, and sets its id.
  virtual absl::Status Admit(nic::ServiceId service, Batch& batch,
                             Nanos now) = 0;
  // The batch has run for `time`, and reached its core `on_host` ago.
  virtual void Complete(const Batch& batch, Nanos now, Nanos time,
                        Nanos on_host) = 0;
  // Reports the scheduler's choices. Returns whether anything came from afar.
  virtual bool Run(Nanos now, Listener& listener) = 0;
  // Follows the answers to the calls that a Run has led to.
  virtual void Flush(Nanos /*now*/) {}

  // Whether a change of a service's cores holds from the very next choice.
  virtual bool is_local() const = 0;
  // Whether any batch waits in this process.
  virtual bool has_queued() const = 0;
};

std::unique_ptr<RequestMode> MakeLocalMode(std::uint32_t queue_limit);
// The link outlives the mode. `tag` differs from those of its earlier hosts.
// `local` stands in while the card is away.
std::unique_ptr<RequestMode> MakeCardMode(nic::Link& link, std::uint32_t tag,
                                          int cores,
                                          std::unique_ptr<RequestMode> local);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_DISPATCH_REQUEST_MODE_H_
