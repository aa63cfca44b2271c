// Two kinds of process share the daemon's cores: services, which answer
// requests, and attached programs. This is what the dispatcher keeps of each.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_TENANTS_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_TENANTS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/daemon/tenants/estimates.h"
#include "runtime/daemon/tenants/grants.h"
#include "runtime/daemon/tenants/service_queues.h"

namespace sluice::daemon {

// One process of a service. A reload or a restart makes another.
struct Service {
  enum class Phase : std::uint8_t { kServing, kRetiring, kEnded };

  // Requests that may overlap have a queue on each core. Others have one queue,
  // which moves.
  bool overlaps() const { return spec.shared_state.empty(); }
  int QueueOn(nic::CoreId core) const { return overlaps() ? core : 0; }

  Spec spec;
  Layout layout;
  ServiceQueues queues;
  Grants grants;
  int pid = 0;
  // Ends the process, with the cause if that was a fault. Called at most once.
  std::function<void(const absl::Status&)> end{};

  // The rest is the dispatcher's.
  Phase phase = Phase::kServing;
  nic::ServiceId id = -1;
  std::uint32_t model = 0;  // Its model's number.
  std::shared_ptr<Counts> counts{};
  TimeEstimate time{};
  Forecast forecast{};
  // The newest batch, while it has no core.
  Batch* open = nullptr;
  int batches = 0;
  Nanos backlog = 0;             // Their costs.
  std::uint32_t queued = 0;      // Calls that have no core.
  std::size_t queued_bytes = 0;  // Of their inputs.
  int assigned = 0;              // Batches that have a core.
  nic::CoreId latest_core = 0;
  nic::CoreSet mask{};
  Nanos told_wait = 0;  // How long the scheduler lets a batch queue.
  Nanos admitted_at = 0;
  // The time of its latest turn, multiplied by the cores that it had.
  Nanos latest_work = 0;
  int vain_spreads = 0;
};

// A program that has attached.
struct Program {
  std::string name;
  int pid = 0;
  int priority = 0;
  int threads = 1;
  Grants grants;

  // The rest is the core board's. The first core is for its own threads.
  std::vector<nic::CoreId> cores{};
  bool is_active = true;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_TENANTS_H_
