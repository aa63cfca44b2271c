// The offload mode, in which a card runs the scheduler, and whichever thread is
// free polls the link to it.
//
// A faulty card must not change a result. So the host follows the card's
// choices in a scheduler of its own, and a task runs once and after its
// predecessors whatever the card says. If the card fails, that scheduler
// carries on as the embedded mode.
#ifndef SLUICE_NIC_MODES_OFFLOAD_H_
#define SLUICE_NIC_MODES_OFFLOAD_H_

#include "nic/modes/embedded.h"
#include "nic/modes/relay.h"

namespace sluice::nic {

class OffloadMode final : public EmbeddedMode {
 public:
  // The relay outlives the mode.
  OffloadMode(const Config& config, Relay& relay,
              std::pmr::memory_resource* memory);

  void Submit(ServiceId service, std::span<const NewTask> tasks,
              std::span<const Edge> edges, bool hold) override;
  void Release(std::span<const TaskId> tasks) override;
  void Announce(TaskId task, std::span<const cache::BlockRun> runs) override;
  void Discard(const cache::BlockRun& run) override;
  Moves TakeMoves(std::span<Move> room) override;
  void Acknowledge(std::span<const Move> moves) override;

 private:
  bool NeedsPolling() const override {
    return is_delegated() && demand() != Demand::kNone;
  }
  void Poll() override;
  void ForwardCores(ServiceId service, const CoreSet& cores) override {
    relay_.SetService(service, kPriority, cores);
  }
  // While the card leads, the host's pager hears of no task.
  void ForwardPaging(const PagerConfig& config) override {
    relay_.StartPaging(config);
  }
  void ForwardCompletion(TaskId task) override { relay_.Complete(task); }
  bool Follow(Turn& turn) override;
  bool HasMoves() const override {
    return is_delegated() ? relay_.has_moves() : pager_->has_moves();
  }

  Relay& relay_;  // Called only under the lock, while is_delegated().
  bool moves_are_cards_ = false;  // Those that were taken last.
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_OFFLOAD_H_
