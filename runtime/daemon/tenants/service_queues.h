// The daemon's side of a service's page, which a faulty service may overwrite.
// So it checks the count of finished turns, clamps the times and the running
// call, and copies the outputs. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_

#include <array>
#include <vector>

#include "runtime/daemon/tenants/call.h"
#include "runtime/daemon/tenants/shared_memory.h"

namespace sluice::daemon {

class ServiceQueues {
 public:
  struct Finished {
    Batch* batch;
    Nanos start;
    Nanos end;
  };

  // A queue starts on each of the CPUs.
  static absl::StatusOr<ServiceQueues> Create(const Layout& layout,
                                              std::span<const int> cpus);

  int page_fd() const { return memory_.fd(); }
  int bell_fd() const { return bell_.get(); }
  int size() const { return static_cast<int>(queues_.size()); }

  bool HasRoom(int queue) const {
    return queues_[queue].posted - queues_[queue].taken < ServicePage::kTurns;
  }
  // Copies the batch's inputs, and wakes the queue's thread.
  void Post(int queue, int cpu, Batch& batch, Nanos now);
  // With kNever, the thread starts polling now.
  void SetLinger(int queue, Nanos linger);

  // The queues that have turns.
  const nic::CoreSet& busy() const { return busy_; }
  bool HasNews(int queue) const {
    return page_->queues[queue].done != queues_[queue].taken;
  }
  // Whether the process claims turns that it was not given.
  bool IsCorrupt(int queue) const;
  // Requires news. Gives the oldest turn's calls their outputs.
  Finished Take(int queue, const Spec& spec, Nanos now);
  // These require a busy queue.
  Batch* running(int queue) const {
    return queues_[queue].batches[queues_[queue].taken % ServicePage::kTurns];
  }
  // Since when its call is known to have run. In a turn of several calls, that
  // is since this first saw it.
  Nanos WatchCall(int queue, Nanos now);

  // Has the process write to the bell after its next turn, or not.
  void WantBell(bool wanted) {
    if (page_->wants_bell.load(std::memory_order_relaxed) != wanted)
      page_->wants_bell = wanted;
  }

 private:
  struct Queue {
    std::uint32_t posted = 0;
    std::uint32_t taken = 0;
    std::uint32_t call = 0;  // Of the oldest turn, as last seen.
    Nanos running_since = 0;
    Nanos linger = 0;
    std::array<Batch*, ServicePage::kTurns> batches = {};
  };

  ServiceQueues(SharedMemory memory, Fd bell, const Layout& layout,
                std::span<const int> cpus);
  std::byte* Slot(int queue, std::uint32_t turn) const {
    return memory_.data() + ServicePage::SlotOffset(layout_, queue, turn);
  }

  SharedMemory memory_;
  Fd bell_;
  Layout layout_;
  ServicePage* page_;
  std::vector<Queue> queues_;
  nic::CoreSet busy_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_
