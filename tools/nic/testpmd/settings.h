// What the commands of sluice-testpmd set.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_SETTINGS_H_
#define SLUICE_TOOLS_NIC_TESTPMD_SETTINGS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nic/host/request_host.h"
#include "nic/load/workload.h"

namespace sluice::tools {

inline constexpr std::uint16_t kFirstUdpPort = 9000;

struct Settings {
  // What `set service` has changed from the defaults.
  struct Service {
    std::optional<std::uint16_t> port;
    std::optional<int> priority;
    nic::ServiceConfig config;
    int least_cores = 0;
    int most_cores = 0;
  };

  // Class i of the workload goes to service i, but under FIFO and JBSQ all go
  // to service 0.
  nic::ServiceId ServiceOf(int kind) const {
    return policy == "jbsrq" ? kind : 0;
  }
  // By default service i has port kFirstUdpPort + i, priority i and all cores.
  std::vector<nic::HostService> Services() const;
  int Bound() const { return policy == "fifo" ? 1 : bound; }
  nic::Nanos Quantum() const { return policy == "jbsrq" ? quantum : 0; }
  // Arrivals a second, and the share of the CPUs' time that they need.
  double Rate() const;
  double Load() const;

  std::string mode = "io";
  int burst = 32;
  int frame_size = 64;

  std::string policy = "jbsrq";
  int bound = 0;
  nic::Nanos quantum = 5000;
  int workers = 1;
  int cpus = 1;  // That the workers share.
  std::map<nic::ServiceId, Service> services;

  std::string workload_name = "exp:10us";
  nic::Workload workload = {.classes = {{.mean = 10'000, .exponential = true}}};
  std::uint64_t seed = 1;
  int payload = 0;  // Zeros after a request's stamp.
  // One of these three applies. A window keeps so many requests outstanding.
  double load = 0.5;
  double rate = 0;
  int window = 0;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_SETTINGS_H_
