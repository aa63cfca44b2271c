// The sockets of the gRPC server's clients. gRPC neither says whether an answer
// has left the kernel, nor ends a write to a client that does not read, so
// these find its sockets among the process's descriptors. Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_CONNECTIONS_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_CONNECTIONS_H_

#include "runtime/daemon/base/config.h"

namespace sluice::daemon {

// Whether bytes wait in the kernel until a TCP client has room for them.
bool HasUnsentBytes(const Config& config);

// Makes every read and write fail, on TCP and on the Unix socket.
void CutConnections(const Config& config);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_CONNECTIONS_H_
