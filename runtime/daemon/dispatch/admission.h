// A late answer wastes a core, so a request that cannot meet its deadline is
// refused at once. These functions predict that, and whether a request may join
// a batch.
#ifndef SLUICE_RUNTIME_DAEMON_DISPATCH_ADMISSION_H_
#define SLUICE_RUNTIME_DAEMON_DISPATCH_ADMISSION_H_

#include <memory>
#include <span>

#include "runtime/daemon/tenants/tenants.h"

namespace sluice::daemon {

// The earlier of the client's deadline and the SLO's.
Nanos DueAt(const Service& service, const Call& call);

// How long a new batch would wait for a core, among all the `services`.
Nanos PredictWait(const Service& service,
                  std::span<const std::shared_ptr<Service>> services,
                  int cores);

// Fails with kResourceExhausted if the queue is full, or the call would be
// late.
absl::Status CheckAdmission(const Service& service, const Call& call,
                            Nanos wait, std::uint32_t queue_limit, Nanos now);

// Whether the call may join the service's open batch.
bool MayJoin(const Service& service, const Call& call, Nanos wait, Nanos now);

// Whether the batch takes so long that it should also get the cores that are
// free.
bool ShouldSpread(const Service& service);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_DISPATCH_ADMISSION_H_
