// The fast path without DPDK: a kernel socket for each service that has a UDP
// port, read and written in bursts. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TRANSPORT_UDP_SOCKETS_H_
#define SLUICE_RUNTIME_DAEMON_TRANSPORT_UDP_SOCKETS_H_

#include <netinet/in.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/daemon/dispatch/datagram.h"
#include "runtime/daemon/dispatch/dispatcher.h"

namespace sluice::daemon {

class UdpSockets {
 public:
  // In the host's byte order.
  explicit UdpSockets(std::uint32_t address) : address_(address) {}

  struct Opened {
    int port;
    int fd;
  };
  // `port` may be Spec::kAnyUdpPort.
  absl::StatusOr<Opened> Open(const std::string& model, int port);
  // Requests that have come are still answered. Until then the port stays
  // bound, and Open returns the same descriptor for it.
  void Close(int port);

  // Submits a burst of the port's datagrams. Returns whether more may wait.
  bool Receive(int port, Dispatcher& dispatcher, Nanos now);
  // Sends the answers that have been given.
  void Flush();

 private:
  static constexpr int kBurst = 16;
  static constexpr std::size_t kMostBytes = 65507;

  struct Socket {
    std::shared_ptr<const Fd> fd;
    std::string model;
  };
  struct SocketCall final : DatagramCall {
    explicit SocketCall(UdpSockets& sockets) : owner(sockets) {}
    void Answer() override { owner.answered_.push_back(this); }
    using DatagramCall::Reply;

    UdpSockets& owner;
    std::shared_ptr<const Socket> socket;
    sockaddr_in client = {};
  };

  Opened Add(const std::string& model, int port, std::shared_ptr<const Fd> fd);

  const std::uint32_t address_;
  std::map<int, std::shared_ptr<const Socket>> sockets_;
  std::map<int, std::weak_ptr<const Fd>> closed_;
  std::unique_ptr<std::byte[]> room_ =
      std::make_unique_for_overwrite<std::byte[]>(kBurst * kMostBytes);
  CallPool<SocketCall> calls_;
  std::vector<SocketCall*> answered_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TRANSPORT_UDP_SOCKETS_H_
