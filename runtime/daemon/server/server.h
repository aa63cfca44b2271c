// The daemon's gRPC server: inference, health and reflection for any client,
// and the control service for those that came through the Unix socket.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_SERVER_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_SERVER_H_

#include <memory>

#include "runtime/daemon/supervisor/supervisor.h"

namespace sluice::daemon {

class RpcServer {
 public:
  // Sets the port of `config.listen` to the one that it got. All three outlive
  // the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Config& config, Engine& engine, Supervisor& supervisor);
  // Requires that the engine has no request left, and refuses new ones. Clients
  // get a moment to close their connections, and are then cut off.
  virtual ~RpcServer() = default;

  // Takes a connection of the daemon's owner, which must not block.
  virtual void AddClient(Fd connection) = 0;

  // Requires that the engine refuses new requests. Returns whether an answer to
  // one that came before the first call of this has yet to leave.
  virtual bool Drain() = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_SERVER_H_
