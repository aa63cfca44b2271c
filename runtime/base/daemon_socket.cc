#include "runtime/base/daemon_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace sluice::runtime {

std::optional<int> FindPriority(std::string_view name) {
  const auto* const found = std::ranges::find(kPriorityNames, name);
  if (found == kPriorityNames.end()) return std::nullopt;
  return static_cast<int>(found - kPriorityNames.begin());
}

std::string DefaultSocket() {
  const char* named = secure_getenv("SLUICE_SOCKET");
  if (named != nullptr && *named != '\0') return named;
  const char* folder = secure_getenv("XDG_RUNTIME_DIR");
  if (folder != nullptr && *folder == '/')
    return std::string(folder) + "/sluice.sock";
  return "/tmp/sluice-" + std::to_string(geteuid()) + "/sluice.sock";
}

int ConnectToDaemon(const std::string& path, std::string& problem) {
  sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) {
    problem = "the socket's path, " + path + ", has over 107 bytes";
    return -1;
  }
  path.copy(address.sun_path, path.size());
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (connection < 0 ||
      TEMP_FAILURE_RETRY(connect(
          connection, reinterpret_cast<sockaddr*>(&address), sizeof address)) !=
          0 ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    const char* cause = std::strerror(errno);
    problem = "no daemon answers on " + path + " (" + cause +
              "); start sluiced, or name its socket with --socket";
  } else if (peer.uid != geteuid()) {
    problem = "the daemon on " + path + " belongs to user " +
              std::to_string(peer.uid) + ", and serves only its owner";
  } else {
    return connection;
  }
  if (connection >= 0) close(connection);
  return -1;
}

bool AwaitAnswer(int socket, std::chrono::milliseconds limit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + limit;
  const auto milliseconds_left = [&] {
    const auto left = std::max(end - Clock::now(), Clock::duration::zero());
    return static_cast<int>(
        std::chrono::ceil<std::chrono::milliseconds>(left).count());
  };
  pollfd watched = {.fd = socket, .events = POLLIN, .revents = 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds_left())) > 0;
}

}  // namespace sluice::runtime
