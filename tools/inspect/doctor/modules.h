// Looks at the parts that the runtime loads only when they are asked for. Each
// gives what it found, or what is missing and how to get it. Neither starts
// its library.
#ifndef SLUICE_TOOLS_INSPECT_DOCTOR_MODULES_H_
#define SLUICE_TOOLS_INSPECT_DOCTOR_MODULES_H_

#include <string>

#include "absl/status/statusor.h"

namespace sluice::tools {

absl::StatusOr<std::string> CheckDpdk();
absl::StatusOr<std::string> CheckMpi();

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_DOCTOR_MODULES_H_
