// The `set` commands of sluice-testpmd.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_SETTERS_H_
#define SLUICE_TOOLS_NIC_TESTPMD_SETTERS_H_

#include <functional>

#include "tools/nic/testpmd/commands.h"
#include "tools/nic/testpmd/settings.h"

namespace sluice::tools {

// Each command changes a copy of `settings`, and offers it to `adopt`.
ShellCommands SetCommands(
    const Settings& settings,
    const std::function<absl::Status(const Settings&)>& adopt);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_SETTERS_H_
