// A client of the fast path, on loopback.
#ifndef SLUICE_TESTS_RUNTIME_DAEMON_UDP_CLIENT_H_
#define SLUICE_TESTS_RUNTIME_DAEMON_UDP_CLIENT_H_

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "runtime/base/daemon_socket.h"
#include "tools/system/files.h"

namespace sluice::tools {

inline constexpr char kHeader[] = "SL\1the client's.";
inline constexpr char kErrorHeader[] = "SE\1the client's.";

class UdpClient {
 public:
  explicit UdpClient(int port) {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address),
                      sizeof address),
              0);
  }

  void Send(const std::string& bytes) const {
    send(socket_.get(), bytes.data(), bytes.size(), 0);
  }
  std::string Receive() const {
    if (!runtime::AwaitAnswer(socket_.get(), std::chrono::minutes(1)))
      return "";
    std::string bytes(65536, '\0');
    bytes.resize(std::max<ssize_t>(
        recv(socket_.get(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }
  std::string Ask(const std::string& bytes) const {
    Send(bytes);
    return Receive();
  }

 private:
  const Fd socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_RUNTIME_DAEMON_UDP_CLIENT_H_
