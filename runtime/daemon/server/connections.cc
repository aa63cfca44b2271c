#include "runtime/daemon/server/connections.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <functional>

#include "absl/strings/numbers.h"
#include "runtime/daemon/base/fd.h"

namespace sluice::daemon {
namespace {

bool IsClients(const Config& config, int fd) {
  sockaddr_storage address = {};
  auto* named = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (getpeername(fd, named, &size) != 0) return false;
  address = {};
  size = sizeof address;
  if (getsockname(fd, named, &size) != 0) return false;
  if (address.ss_family == AF_UNIX)
    return config.socket == reinterpret_cast<sockaddr_un*>(named)->sun_path;
  if (!config.listen) return false;
  const in_port_t port = htons(config.listen->port);
  return (address.ss_family == AF_INET &&
          reinterpret_cast<sockaddr_in*>(named)->sin_port == port) ||
         (address.ss_family == AF_INET6 &&
          reinterpret_cast<sockaddr_in6*>(named)->sin6_port == port);
}

void ForEachConnection(const Config& config,
                       const std::function<void(int)>& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end;
       entry != end; entry.increment(error)) {
    int fd = -1;
    if (!absl::SimpleAtoi(entry->path().filename().string(), &fd) ||
        !IsClients(config, fd)) {
      continue;
    }
    // gRPC may close it at any time, and its number pass to another file.
    const Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (IsClients(config, copy.get())) visit(copy.get());
  }
}

}  // namespace

bool HasUnsentBytes(const Config& config) {
  bool has_unsent = false;
  ForEachConnection(config, [&](int fd) {
    int bytes = 0;
    has_unsent |= ioctl(fd, SIOCOUTQNSD, &bytes) == 0 && bytes > 0;
  });
  return has_unsent;
}

void CutConnections(const Config& config) {
  ForEachConnection(config, [](int fd) { shutdown(fd, SHUT_RDWR); });
}

}  // namespace sluice::daemon
