#include "nic/core/core_allocator.h"

namespace sluice::nic {

bool CoreAllocator::Add(ServiceId service, const Claim& claim) {
  if (free_.size() < claim.least) return false;
  services_[service].claim = claim;
  for (int i = 0; i < claim.least; ++i) Grant(services_[service]);
  return true;
}

std::uint64_t CoreAllocator::Act(ServiceId service, Hint hint) {
  Service& asker = services_[service];
  std::uint64_t changed = std::uint64_t{1} << service;
  if (hint == Hint::kScaleDown) {
    if (asker.cores.size() <= asker.claim.least) return 0;
    Revoke(asker);
    return changed;
  }
  if (asker.cores.size() >= asker.claim.most) return 0;
  if (free_.empty()) {
    const std::optional<ServiceId> donor = FindDonor(asker.claim.priority);
    if (!donor) return 0;
    Revoke(services_[*donor]);
    changed |= std::uint64_t{1} << *donor;
  }
  Grant(asker);
  return changed;
}

std::optional<ServiceId> CoreAllocator::FindDonor(int priority) const {
  std::optional<ServiceId> donor;
  for (ServiceId id = 0; id < kMaxServices; ++id) {
    const Service& service = services_[id];
    if (service.claim.priority <= priority ||
        service.cores.size() <= service.claim.least) {
      continue;
    }
    priority = service.claim.priority;
    donor = id;
  }
  return donor;
}

void CoreAllocator::Grant(Service& service) {
  const CoreId core = free_.lowest();
  free_.Erase(core);
  service.cores.Insert(core);
}

// The balancer fills low-numbered cores first, so the highest is least busy.
void CoreAllocator::Revoke(Service& service) {
  CoreId highest = 0;
  service.cores.ForEach([&](CoreId core) { highest = core; });
  service.cores.Erase(highest);
  free_.Insert(highest);
}

}  // namespace sluice::nic
