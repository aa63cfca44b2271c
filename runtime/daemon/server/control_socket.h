// Only the daemon's owner may load services or attach programs. This Unix
// socket checks that, passes gRPC clients on, and leases cores to programs for
// as long as they stay connected.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_CONTROL_SOCKET_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_CONTROL_SOCKET_H_

#include <functional>
#include <list>
#include <memory>
#include <thread>

#include "runtime/daemon/transport/engine.h"

namespace sluice::daemon {

class ControlSocket {
 public:
  // Replaces a socket file on which nothing listens.
  static absl::StatusOr<std::unique_ptr<ControlSocket>> Open(
      const Config& config);
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  // Removes the socket, and leaves the programs to themselves.
  ~ControlSocket();

  // The engine, and what `on_client` uses, outlive the socket.
  void Start(Engine& engine, std::function<void(Fd)> on_client);

 private:
  struct Visitor {
    Fd connection;
    int pid = 0;
    Nanos came_at = 0;
    // Null until it has said what it is.
    std::shared_ptr<Program> program{};
  };

  explicit ControlSocket(const Config& config);
  void Run();
  void Accept();
  // These return whether the visitor stays.
  bool Hear(Visitor& visitor);
  bool Attach(Visitor& visitor);
  absl::StatusOr<std::shared_ptr<Program>> MakeProgram(
      const runtime::Hello& hello, int pid) const;
  void Detach(const Visitor& visitor);

  const Config& config_;
  const Fd listener_;
  const Fd stop_;
  bool owns_file_ = false;
  Engine* engine_ = nullptr;
  std::function<void(Fd)> on_client_;
  std::list<Visitor> visitors_;
  std::thread thread_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_CONTROL_SOCKET_H_
