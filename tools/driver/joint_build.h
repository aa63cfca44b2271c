// A loop whose helper is in another file gets no kernel when its own file is
// compiled. The link sees both, and so compiles them again, together.
#ifndef SLUICE_TOOLS_DRIVER_JOINT_BUILD_H_
#define SLUICE_TOOLS_DRIVER_JOINT_BUILD_H_

#include <functional>
#include <optional>
#include <string>

#include "tools/driver/link.h"

namespace sluice::tools {

// Links the line to no purpose, and gives what `--trace --trace` prints.
using LinkTracer = std::function<std::string()>;

// The same link with new objects, in `scratch`, in place of those that gain.
// Absent if none does, or their sources have changed or gone.
absl::StatusOr<std::optional<CommandLine>> BuildJointly(const CommandLine& line,
                                                        LinkInputs& inputs,
                                                        const LinkTracer& trace,
                                                        const Path& scratch);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_JOINT_BUILD_H_
