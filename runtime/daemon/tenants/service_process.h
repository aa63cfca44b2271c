// The main loop of a service's process. It loads the user's library, and has
// one thread take the turns of each queue.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PROCESS_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PROCESS_H_

#include <string>

namespace sluice::daemon {

// Serves in `folder` until the daemon lets go, and then ends the process. It
// returns only a problem.
std::string RunService(const char* library, const char* folder);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PROCESS_H_
