// Decides how one thread's calls are cut into tasks, and which cores those
// prefer. Normally that is learned from measured times. Under SLUICE_STRESS it
// is random instead, so that tests meet cuts and orders that a real run seldom
// makes. No choice here can change a result.
#ifndef SLUICE_RUNTIME_WINDOW_TASK_POLICY_H_
#define SLUICE_RUNTIME_WINDOW_TASK_POLICY_H_

#include <array>
#include <random>
#include <span>

#include "runtime/base/options.h"
#include "runtime/base/page_memory.h"
#include "runtime/window/chain.h"
#include "runtime/window/destination.h"

namespace sluice::runtime {

class Backlog;

class TaskPolicy {
 public:
  struct Tasks {
    std::span<const placement::Box> boxes;
    std::span<const int> cores;  // As a Submission's.
  };

  // For the process's thread number `index`. It throws std::bad_alloc.
  static TaskPolicy& Make(const Options& options, int index, int threads,
                          Arena& arena);
  virtual ~TaskPolicy() = default;

  // Sets the offer's plan and variant, and returns whether the call may be
  // fused. `longest` is as for CostModel::Choose. It may finish the backlog.
  virtual bool Plan(Offer& offer, int cores, double longest,
                    Backlog& backlog) = 0;
  // Whether a call that no chain has taken should start one.
  virtual bool ShouldHold(const Chain::Call& call, const Offer& offer,
                          int cores) = 0;
  // The result lasts until the next call. `pin` is as sluice_extras::lane.
  virtual Tasks Cut(const Chain::Call& call, const placement::Plan& plan,
                    long pin, int cores) = 0;

  // Whether calls of ordinary length are being split at present.
  virtual bool is_splitting() const { return true; }
  virtual void OnThreadExit() {}
  // Null unless the thread's other choices are to be random too.
  virtual std::mt19937_64* stress() { return nullptr; }

 protected:
  std::array<placement::Box, placement::kMaxTasks> boxes_;
  std::array<int, placement::kMaxTasks> cores_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_TASK_POLICY_H_
