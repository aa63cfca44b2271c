// Short measurements of the CPU and of a device, for a machine file.
#ifndef SLUICE_TOOLS_INSPECT_DOCTOR_MEASURE_H_
#define SLUICE_TOOLS_INSPECT_DOCTOR_MEASURE_H_

#include "absl/status/statusor.h"
#include "runtime/devices/device.h"

namespace sluice::tools {

// Arithmetic is on floats, and is not fused, as in exact kernels.
struct Speeds {
  double flops = 0;
  double memory_bandwidth = 0;
  // For a device: the seconds to run an empty kernel, and its link.
  double overhead = 0;
  double link_latency = 0;
  double link_bandwidth = 0;
};

Speeds MeasureCpu(int cores);
absl::StatusOr<Speeds> MeasureDevice(runtime::Device& device);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_DOCTOR_MEASURE_H_
