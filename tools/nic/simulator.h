// `sluice sim nic`: runs the simulator over loads and policies, and prints what
// it finds.
#ifndef SLUICE_TOOLS_NIC_SIMULATOR_H_
#define SLUICE_TOOLS_NIC_SIMULATOR_H_

#include <string>

#include "absl/status/status.h"
#include "nic/sim/simulation.h"

namespace sluice::tools {

inline constexpr int kMostRequests = 20'000'000;

struct SimulatorOptions {
  nic::sim::Setup setup;
  nic::sim::Burst burst;
  std::string loads = "0.8";
  std::string service = "exp:10us";
  std::string policies = "jbsrq";
  std::string burst_text;
  std::string format = "text";
};

absl::Status SimulateNic(SimulatorOptions options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_SIMULATOR_H_
