// Builds a plain function into a library that the daemon can serve.
#ifndef SLUICE_TOOLS_DAEMON_SERVICE_BUILD_H_
#define SLUICE_TOOLS_DAEMON_SERVICE_BUILD_H_

#include <string>

#include "runtime/daemon/tenants/spec.h"
#include "tools/system/process.h"

namespace sluice::tools {

// Returns the library's bytes, and fills in the spec's tensors and shared state
// from its function. `words` are files and compiler flags. `init` may be empty.
absl::StatusOr<std::string> BuildService(const Words& words,
                                         const std::string& init,
                                         daemon::Spec& spec);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DAEMON_SERVICE_BUILD_H_
