// The daemon's side of a service's page. Of what the process writes there, it
// checks the count of finished turns, clamps the times and the running call,
// and copies the outputs. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_

#include <array>
#include <vector>

#include "runtime/daemon/tenants/call.h"
#include "runtime/daemon/tenants/shared_memory.h"

namespace sluice::daemon {

class Lanes {
 public:
  struct Finished {
    Batch* batch;
    Nanos start;
    Nanos end;
  };

  // A lane starts on each of the CPUs.
  static absl::StatusOr<Lanes> Create(const Layout& layout,
                                      std::span<const int> cpus);

  int page_fd() const { return memory_.fd(); }
  int bell_fd() const { return bell_.get(); }
  int size() const { return static_cast<int>(lanes_.size()); }

  bool HasRoom(int lane) const {
    return lanes_[lane].posted - lanes_[lane].taken < ServicePage::kTurns;
  }
  // Copies the batch's inputs, and wakes the lane's thread.
  void Post(int lane, int cpu, Batch& batch, Nanos now);
  // With kNever, the thread starts polling now.
  void SetLinger(int lane, Nanos linger);

  // The lanes that have turns.
  const nic::CoreSet& busy() const { return busy_; }
  bool HasNews(int lane) const {
    return page_->lanes[lane].done != lanes_[lane].taken;
  }
  // Whether the process claims turns that it was not given.
  bool IsCorrupt(int lane) const;
  // Requires news. Gives the oldest turn's calls their outputs.
  Finished Take(int lane, const Spec& spec, Nanos now);
  // These require a busy lane.
  Batch* running(int lane) const {
    return lanes_[lane].batches[lanes_[lane].taken % ServicePage::kTurns];
  }
  // Since when its call is known to have run. In a turn of several calls, that
  // is since this first saw it.
  Nanos WatchCall(int lane, Nanos now);

  // Has the process write to the bell after its next turn, or not.
  void WantBell(bool wanted) {
    if (page_->wants_bell.load(std::memory_order_relaxed) != wanted)
      page_->wants_bell = wanted;
  }

 private:
  struct Lane {
    std::uint32_t posted = 0;
    std::uint32_t taken = 0;
    std::uint32_t call = 0;  // Of the oldest turn, as last seen.
    Nanos running_since = 0;
    Nanos linger = 0;
    std::array<Batch*, ServicePage::kTurns> batches = {};
  };

  Lanes(SharedMemory memory, Fd bell, const Layout& layout,
        std::span<const int> cpus);
  std::byte* Slot(int lane, std::uint32_t turn) const {
    return memory_.data() + ServicePage::SlotOffset(layout_, lane, turn);
  }

  SharedMemory memory_;
  Fd bell_;
  Layout layout_;
  ServicePage* page_;
  std::vector<Lane> lanes_;
  nic::CoreSet busy_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_QUEUES_H_
