// Runs sluiced: starts its parts in order, and on a signal lets requests finish
// before it stops them.
#ifndef SLUICE_RUNTIME_DAEMON_SERVER_DAEMON_H_
#define SLUICE_RUNTIME_DAEMON_SERVER_DAEMON_H_

#include "absl/status/status.h"
#include "runtime/daemon/base/config.h"

namespace sluice::daemon {

// Serves until SIGTERM or SIGINT. The process must have no other thread yet.
absl::Status RunDaemon(Config config);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SERVER_DAEMON_H_
