// What the daemon answers to each call but ModelInfer. This knows nothing of
// gRPC. Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_HANDLERS_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_HANDLERS_H_

#include <atomic>
#include <functional>

#include "runtime/daemon/rpc/convert.h"
#include "runtime/daemon/rpc/health.pb.h"
#include "runtime/daemon/rpc/inference.pb.h"
#include "runtime/daemon/supervisor/supervisor.h"

namespace sluice::daemon {

class Handlers {
 public:
  using Health = grpc::health::v1::HealthCheckResponse;
  // Whether the client has gone.
  using IsCancelled = std::function<bool()>;
  // Reads or writes a stream's next message. Returns false at its end.
  template <typename Message>
  using Stream = std::function<bool(Message&)>;

  // All three outlive the handlers.
  Handlers(const Config& config, Engine& engine, Supervisor& supervisor);

  // Whether every model takes requests.
  bool IsReady();
  absl::StatusOr<bool> IsReady(const std::string& model,
                               const std::string& version);
  static void Describe(inference::ServerMetadataResponse& response);
  absl::Status Describe(const inference::ModelMetadataRequest& request,
                        inference::ModelMetadataResponse& response);

  // `service` is empty, a gRPC service's name or a model's.
  absl::Status CheckHealth(const std::string& service, Health& response);
  absl::Status WatchHealth(const std::string& service,
                           const Stream<Health>& write,
                           const IsCancelled& is_cancelled);

  absl::Status Load(const Stream<control::LoadRequest>& read,
                    const IsCancelled& is_cancelled,
                    control::ServiceStatus& response);
  absl::Status Unload(const std::string& name) {
    return supervisor_.Unload(name);
  }
  control::DaemonStatus Status() { return Summarise(engine_.TakeSnapshot()); }
  absl::Status Watch(const control::WatchRequest& request,
                     const Stream<control::DaemonStatus>& write,
                     const IsCancelled& is_cancelled);

 private:
  control::DaemonStatus Summarise(const Snapshot& snapshot) const;

  const Config& config_;
  Engine& engine_;
  Supervisor& supervisor_;
  const Nanos started_at_;
  std::atomic<int> health_watchers_ = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_HANDLERS_H_
