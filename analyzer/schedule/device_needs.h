// Which ops a device can run, and what they ask of it.
#ifndef SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_
#define SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_

#include <map>
#include <optional>

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

struct DeviceNeeds {
  bool has_doubles = false;
  // Correctly rounded division or square roots, of floats.
  bool divides = false;
  bool sets_errno = false;
  // Whether a device's bits may differ from the CPU's kernel's.
  bool differs = false;
  // Of the accesses through each pointer that the op reads: the widest.
  std::map<const Variable*, int, ById> alignments;
  // Of its stores: the narrowest, in bytes.
  int store_size = 8;
};

// `host_fuses` says whether the CPU's kernel is sure to use FMA instructions.
std::optional<DeviceNeeds> FindDeviceNeeds(const Plan& plan, const Op& op,
                                           bool host_fuses);

// The same for the CPU's own kernel, in a process with other addresses.
std::optional<DeviceNeeds> FindRankNeeds(const Plan& plan, const Op& op);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_DEVICE_NEEDS_H_
