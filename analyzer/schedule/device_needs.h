// A device has its own addresses and math library, so not every op gives the
// same bits there. This finds those that do, and what they ask of the device.
#ifndef SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_
#define SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_

#include <optional>

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// `host_fuses` says whether the CPU's kernel is sure to use FMA instructions.
std::optional<DeviceNeeds> FindDeviceNeeds(const Plan& plan, const Op& op,
                                           bool host_fuses);

// The same for the CPU's own kernel, in a process with other addresses.
std::optional<DeviceNeeds> FindRankNeeds(const Plan& plan, const Op& op);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_
