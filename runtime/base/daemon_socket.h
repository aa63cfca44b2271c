// Programs and tools must find the daemon's control socket, and agree with it
// on the names of priorities. Users' programs link this, so it loads no Abseil.
#ifndef SLUICE_RUNTIME_BASE_DAEMON_SOCKET_H_
#define SLUICE_RUNTIME_BASE_DAEMON_SOCKET_H_

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::runtime {

// By the scheduler's priority, of which 0 is the highest.
inline constexpr auto kPriorityNames =
    std::to_array<std::string_view>({"high", "normal", "low", "batch"});
inline constexpr int kBatchPriority = 3;

std::optional<int> FindPriority(std::string_view name);

// $SLUICE_SOCKET, else in $XDG_RUNTIME_DIR, else in a folder under /tmp.
std::string DefaultSocket();

// Returns a connection to a daemon of this user's. Otherwise returns -1, and
// sets `problem` to a line that gives the cause and the fix.
int ConnectToDaemon(const std::string& path, std::string& problem);

// Returns whether a read would not block, after waiting `limit` at most.
// SO_RCVTIMEO is no substitute: under it a read fails at any signal, even an
// ignored one, and when the process is stopped and continued.
bool AwaitAnswer(int socket, std::chrono::milliseconds limit);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_DAEMON_SOCKET_H_
