// Moves cores between services on the load monitors' hints. Each core belongs
// to at most one service. Pure, and not thread-safe.
#ifndef SLUICE_NIC_CORE_CORE_ALLOCATOR_H_
#define SLUICE_NIC_CORE_CORE_ALLOCATOR_H_

#include <array>
#include <cstdint>
#include <optional>

#include "nic/core/load_monitor.h"
#include "nic/core/types.h"

namespace sluice::nic {

class CoreAllocator {
 public:
  struct Claim {
    int priority = 0;
    int least = 0;  // Cores that it always keeps.
    int most = 0;
  };

  explicit CoreAllocator(const CoreSet& cores) : free_(cores) {}

  // Gives a new service its least cores. Returns false, and changes nothing, if
  // too few are free.
  [[nodiscard]] bool Add(ServiceId service, const Claim& claim);

  // A congested service gets a free core, or else one from the service of the
  // lowest priority that is below its own and can spare one. A service that
  // scales down frees one. Returns a bit for each service whose cores changed.
  std::uint64_t Act(ServiceId service, Hint hint);

  const CoreSet& cores(ServiceId service) const {
    return services_[service].cores;
  }

 private:
  struct Service {
    Claim claim;
    CoreSet cores;
  };

  std::optional<ServiceId> FindDonor(int priority) const;
  void Grant(Service& service);
  void Revoke(Service& service);

  CoreSet free_;
  std::array<Service, kMaxServices> services_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_CORE_ALLOCATOR_H_
