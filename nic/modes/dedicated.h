// The dedicated mode, which keeps the scheduler's state in one core's cache: a
// thread of its own runs the scheduler, in Serve, and submissions reach that
// thread on rings.
#ifndef SLUICE_NIC_MODES_DEDICATED_H_
#define SLUICE_NIC_MODES_DEDICATED_H_

#include "nic/base/ring.h"
#include "nic/modes/embedded.h"

namespace sluice::nic {

class DedicatedMode final : public EmbeddedMode {
 public:
  DedicatedMode(const Config& config, std::pmr::memory_resource* memory)
      : EmbeddedMode(config, memory) {
    is_delegated_ = true;
  }

  // The thread's loop, and one step of it, which says whether it found anything
  // to do.
  void Serve(const std::atomic<bool>& until);
  bool ServeOnce();
  // Requires a sequentially consistent write of what is waited for.
  void WakeServer() { WakeSleeper(server_asleep_); }
  // Becomes the embedded mode, for want of a thread. Requires that all tasks
  // have finished.
  void ForgoServer() { is_delegated_ = false; }

  std::optional<ServiceId> AddService() override;
  void Submit(ServiceId service, std::span<const NewTask> tasks,
              std::span<const Edge> edges, bool hold) override;
  void Release(std::span<const TaskId> tasks) override;

 private:
  // A step of Submit or Release, on its way to the thread.
  struct Command {
    enum Kind { kAdd, kLink, kRelease, kAddAndRelease } kind;
    TaskId task;
    std::int32_t other;  // The preferred core, or the edge's source.
    std::uint32_t join;
  };
  using CommandRing = Ring<Command, 1024>;
  class Poster;

  void ReportCompletions(TaskId task) override {
    is_delegated() ? WakeServer() : EmbeddedMode::ReportCompletions(task);
  }
  void Apply(ServiceId service, const Command& command);

  alignas(128) std::atomic<int> server_asleep_ = 0;  // A futex.
  std::array<CommandRing*, kMaxServices> commands_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_DEDICATED_H_
