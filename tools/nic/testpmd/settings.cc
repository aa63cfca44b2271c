#include "tools/nic/testpmd/settings.h"

#include <algorithm>

namespace sluice::tools {

std::vector<nic::HostService> Settings::Services() const {
  const int last = ServiceOf(static_cast<int>(workload.classes.size()) - 1);
  const int count =
      1 + std::max(last, services.empty() ? 0 : services.rbegin()->first);
  std::vector<nic::HostService> all;
  for (nic::ServiceId id = 0; id < count; ++id) {
    const Service own = services.contains(id) ? services.at(id) : Service();
    nic::HostService& service =
        all.emplace_back(own.port.value_or(kFirstUdpPort + id), own.config,
                         own.least_cores, own.most_cores);
    if (id == 0 && workload.graph) service.udp_port = 0;
    service.config.priority =
        policy != "jbsrq"
            ? 0
            : own.priority.value_or(std::min(id, nic::kPriorities - 1));
    if (own.config.cores.empty())
      service.config.cores = nic::CoreSet::First(workers);
  }
  return all;
}

double Settings::Rate() const {
  if (window > 0) return 0;
  if (rate > 0 || load == 0) return rate;
  return load * std::min(workers, cpus) * 1e9 / workload.MeanWork();
}

double Settings::Load() const {
  return Rate() * workload.MeanWork() / (std::min(workers, cpus) * 1e9);
}

}  // namespace sluice::tools
