// Lets Prometheus watch the daemon, by serving a snapshot's figures over HTTP
// at /metrics.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_METRICS_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_METRICS_H_

#include <functional>
#include <memory>

#include "runtime/daemon/base/config.h"
#include "runtime/daemon/tenants/snapshot.h"

namespace sluice::daemon {

class Metrics {
 public:
  // Sets the address's port to the one that it got. Other threads call `take`.
  static absl::StatusOr<std::unique_ptr<Metrics>> Start(
      Address& address, std::function<Snapshot()> take);
  virtual ~Metrics() = default;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_METRICS_H_
