// Status and metrics must not hold the dispatcher's lock while they format.
// They get this copy of the daemon's state at one moment instead.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SNAPSHOT_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SNAPSHOT_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nic/load/histogram.h"
#include "runtime/daemon/tenants/spec.h"

namespace sluice::daemon {

enum class Outcome : std::uint8_t {
  kOk,
  kInvalid,
  kRefused,
  kExpired,
  kFailed
};
inline constexpr auto kOutcomeNames = std::to_array<std::string_view>(
    {"ok", "invalid", "refused", "expired", "failed"});

// They outlast a service's reloads and restarts.
struct Counts {
  void Add(Outcome outcome) { ++outcomes[static_cast<int>(outcome)]; }
  std::uint64_t operator[](Outcome outcome) const {
    return outcomes[static_cast<int>(outcome)];
  }

  std::array<std::uint64_t, kOutcomeNames.size()> outcomes = {};
  std::uint64_t late = 0;  // Answered, but past the SLO.
  std::uint64_t batches = 0;
  std::uint64_t restarts = 0;
  Nanos busy = 0;
  // From a request's arrival until its outputs are back.
  nic::Histogram latency;
};

// As a tenant reports them.
struct TenantCounts {
  std::uint64_t tasks = 0;
  std::uint64_t cache_bytes_loaded = 0;
  std::uint64_t cache_evictions = 0;
};

struct Snapshot {
  struct Service {
    Spec spec;
    Counts counts;
    // Why it has no process. Empty if it has.
    std::string trouble;
    int pid = 0;
    std::uint32_t queued = 0;
    int held_cores = 0;
    double forecast = 0;
    TenantCounts tenant{};
  };
  struct Program {
    std::string name;
    int pid = 0;
    int priority = 0;
    int cores = 0;
    TenantCounts tenant{};
  };

  std::vector<int> cpus;
  bool is_draining = false;
  std::vector<Service> services;
  std::vector<Program> programs;
  // From the choice of a core that another tenant has until the request starts.
  nic::Histogram handovers;
  std::uint64_t dropped_datagrams = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SNAPSHOT_H_
