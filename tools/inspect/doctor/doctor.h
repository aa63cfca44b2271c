// `sluice doctor`: what this machine offers, and how to get the rest.
#ifndef SLUICE_TOOLS_INSPECT_DOCTOR_DOCTOR_H_
#define SLUICE_TOOLS_INSPECT_DOCTOR_DOCTOR_H_

#include <string>

#include "absl/status/status.h"

namespace sluice::tools {

// If `machine` names a file, also measures the devices and describes them
// there. Fails if no program can be built.
absl::Status DoctorCommand(bool prints_json, const std::string& machine);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_DOCTOR_DOCTOR_H_
