// Tells one tenant which of its threads may run, and where, through its lease
// page. It never trusts what it reads back from there. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_GRANTS_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_GRANTS_H_

#include <vector>

#include "runtime/daemon/tenants/shared_memory.h"
#include "runtime/daemon/tenants/snapshot.h"
#include "runtime/workers/lease_page.h"

namespace sluice::daemon {

class Grants {
 public:
  struct Terms {
    int cores;
    Nanos longest_task;
    bool has_pinned_submitters;
    bool runs_when_idle;
  };

  // At first no thread may run.
  static absl::StatusOr<Grants> Create(const Terms& terms);

  int fd() const { return memory_.fd(); }

  void SetSubmitter(int slot, bool granted, int cpu) {
    Set(page_->submitters[slot], submitters_[slot], {granted, cpu});
  }
  void SetWorker(int worker, bool granted, int cpu) {
    Set(page_->workers[worker], workers_[worker], {granted, cpu});
  }
  // Stops the workers from this one on, and lets ops count on those before it.
  void SetHelpers(int helpers);
  int helpers() const { return helpers_; }
  // Leaves the tenant to itself.
  void Release();

  // These report what the tenant says of itself. The first is whether its main
  // thread has worked since the last call, or waits to.
  bool WantsCores();
  std::uint64_t WorkerTasks() const;
  TenantCounts Counts() const;

 private:
  struct State {
    bool granted = false;
    int cpu = -1;
    bool operator==(const State&) const = default;
  };

  Grants(SharedMemory memory, const Terms& terms);
  static void Set(runtime::Permit& permit, State& known, State wanted);

  SharedMemory memory_;
  runtime::LeasePage* page_;
  std::vector<State> submitters_;
  std::vector<State> workers_;
  int helpers_ = 0;
  std::uint64_t looks_ = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_GRANTS_H_
