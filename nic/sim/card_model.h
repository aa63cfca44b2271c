// The real scheduler on a simulated card, and real run queues on simulated
// cores. Requests and completions each take the link's delay.
#ifndef SLUICE_NIC_SIM_CARD_MODEL_H_
#define SLUICE_NIC_SIM_CARD_MODEL_H_

#include <cstdint>
#include <vector>

#include "nic/core/request_scheduler.h"
#include "nic/core/run_queue.h"
#include "nic/sim/engine.h"
#include "nic/sim/simulation.h"

namespace sluice::nic::sim {

class CardModel final : public Model {
 public:
  // Under JBSRQ each class is a service, and shorter ones have higher priority.
  // Under JBSQ all share service 0. Both arguments outlive the model.
  CardModel(const Setup& setup, Engine& engine);

  void Arrive(const Request& request) override {
    ArriveAt(by_class_ ? request.kind : 0, request);
  }
  void ArriveAt(ServiceId service, const Request& request);
  void Dispatch();

  RequestScheduler& scheduler() { return scheduler_; }
  std::uint64_t dropped(ServiceId service) const;

 private:
  static constexpr TaskId kRequests = 1 << 16;

  struct Job {
    Request request;
    Nanos work = 0;
    CoreId core = 0;
    int priority = 0;
    Nanos on_host = 0;  // When it got there, until it ends.
  };
  struct Core {
    RunQueue queue;
    bool busy = false;
    TaskId unfinished = kNoTask;  // What the last slice ran.
  };

  void Deliver(TaskId id);
  void StartSlice(CoreId core);
  void EndSlice(TaskId id);

  const Setup& setup_;
  Engine& engine_;
  const bool by_class_;
  RequestScheduler scheduler_;
  std::vector<Job> jobs_ = std::vector<Job>(kRequests);
  std::vector<Core> cores_;
};

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_CARD_MODEL_H_
