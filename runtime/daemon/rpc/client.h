// Calls the daemon's methods, and keeps gRPC's headers from its callers.
// Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_RPC_CLIENT_H_
#define SLUICE_RUNTIME_DAEMON_RPC_CLIENT_H_

#include <google/protobuf/message_lite.h>

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "nic/core/types.h"

namespace grpc {
class Channel;
}

namespace sluice::daemon {

inline constexpr char kControlPrefix[] = "/sluice.control.v1.Control/";
inline constexpr char kInferencePrefix[] = "/inference.GRPCInferenceService/";

class RpcClient {
 public:
  using Message = google::protobuf::MessageLite;

  // As PEM. Without `authority`, there is no TLS.
  struct Tls {
    std::string authority{};
    std::string certificate{};
    std::string key{};
  };

  // Fails unless a daemon of this user's listens there.
  static absl::StatusOr<RpcClient> OverSocket(const std::string& path);
  static RpcClient OverTcp(const std::string& address, const Tls& tls);

  // A `timeout` of 0 is none.
  absl::Status Call(const std::string& method, const Message& request,
                    Message& response, nic::Nanos timeout = 0) const;
  // Sends what `next` gives, until that is null. Then fills `response` with
  // each answer, until `on_response` returns false.
  absl::Status Stream(const std::string& method,
                      const std::function<const Message*()>& next,
                      Message& response,
                      const std::function<bool()>& on_response,
                      nic::Nanos timeout = 0) const;

 private:
  explicit RpcClient(std::shared_ptr<grpc::Channel> channel)
      : channel_(std::move(channel)) {}

  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_RPC_CLIENT_H_
