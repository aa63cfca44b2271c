// What the daemon answers to each gRPC call but ModelInfer, which is too
// frequent to have a thread for each call. Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_SERVICES_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_SERVICES_H_

#include <memory>

#include "runtime/daemon/rpc/inference.grpc.pb.h"
#include "runtime/daemon/supervisor/supervisor.h"

namespace sluice::daemon {

// The server takes its ModelInfer calls from completion queues.
using AsyncInference =
    inference::GRPCInferenceService::WithAsyncMethod_ModelInfer<
        inference::GRPCInferenceService::Service>;

struct RpcServices {
  // All three outlive the services.
  RpcServices(const Config& config, Engine& engine, Supervisor& supervisor);

  std::unique_ptr<AsyncInference> inference;
  std::unique_ptr<grpc::Service> health;
  std::unique_ptr<grpc::Service> control;
};

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message())};
}

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_SERVICES_H_
