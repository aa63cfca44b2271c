// Who runs on each core. The scheduler chooses a batch's core; this takes the
// core from whoever has it, and gives it back afterwards.
//
// A core belongs to the service that holds it, or else to an attached program.
// Any service borrows it for as long as it has a batch there, the highest
// priority first. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_DISPATCH_CORE_BOARD_H_
#define SLUICE_RUNTIME_DAEMON_DISPATCH_CORE_BOARD_H_

#include <memory>
#include <vector>

#include "runtime/daemon/tenants/tenants.h"

namespace sluice::daemon {

class CoreBoard {
 public:
  explicit CoreBoard(const std::vector<int>& cpus);

  int size() const { return static_cast<int>(cores_.size()); }
  // In the order of their coming.
  const std::vector<Batch*>& batches(nic::CoreId core) const {
    return cores_[core].batches;
  }
  Service* holder(nic::CoreId core) const { return cores_[core].holder; }
  const std::vector<std::shared_ptr<Program>>& programs() const {
    return programs_;
  }

  // Changes take effect at Settle.
  void Add(Batch& batch);
  void Remove(Batch& batch);
  void MarkOverdue(Batch& batch);
  // `holder` may be null.
  void SetHolder(nic::CoreId core, Service* holder);
  // Requires that the service has no batch on a core, and holds none.
  void Forget(const Service& service);
  void Attach(std::shared_ptr<Program> program);
  void Detach(const Program& program);
  // Goes every few milliseconds while several programs are attached. Takes
  // cores from those that do not use them, and lets the others take turns.
  void Review();

  void Settle(Nanos now);

 private:
  struct Core {
    int cpu;
    std::vector<Batch*> batches{};
    Service* holder = nullptr;
    Service* helped = nullptr;     // Whose worker runs here.
    Service* lingering = nullptr;  // Whose queue may be polling here.
    Service* owner = nullptr;      // As of the latest Settle.
    Program* program = nullptr;
    int rank = 0;  // Among the program's cores.
    bool program_runs = false;
  };

  void Divide();
  void LendHelpers();
  void SettleCore(nic::CoreId id, Nanos now);
  void SetLingering(nic::CoreId id, Service* service);

  std::vector<Core> cores_;
  nic::CoreSet changed_;
  std::vector<std::shared_ptr<Program>> programs_;
  bool needs_dividing_ = false;
  unsigned reviews_ = 0;
  int spreading_ = 0;  // Batches.
  std::vector<Service*> helped_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_DISPATCH_CORE_BOARD_H_
