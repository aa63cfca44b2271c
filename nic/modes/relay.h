// What the offload mode needs of a card: it hears of every change to the task
// graph, in order, and says which core runs each task. One thread at a time
// calls it.
#ifndef SLUICE_NIC_MODES_RELAY_H_
#define SLUICE_NIC_MODES_RELAY_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "nic/core/moves.h"
#include "nic/core/scheduler.h"
#include "nic/core/types.h"

namespace sluice::nic {

struct RelayCounts {
  std::atomic<std::uint64_t> tasks = 0;  // That the card has dispatched.
  std::atomic<bool> taken_over = false;
};

class Relay {
 public:
  virtual ~Relay() = default;

  virtual void SetService(ServiceId service, int priority,
                          const CoreSet& cores) = 0;
  virtual void Add(ServiceId service, const NewTask& task) = 0;
  virtual void Link(const Edge& edge) = 0;
  virtual void Release(TaskId task) = 0;
  virtual void Complete(TaskId task) = 0;

  // As a Pager's.
  virtual void StartPaging(const PagerConfig& /*config*/) {}
  virtual void Announce(TaskId /*task*/,
                        std::span<const cache::BlockRun> /*runs*/) {}
  virtual void Discard(const cache::BlockRun& /*run*/) {}
  virtual bool has_moves() const { return false; }
  virtual Move TakeMove() { return {}; }
  virtual void Acknowledge(const Move& /*move*/) {}

  // Sends what is due, and returns the card's new choices, which have not been
  // checked. `owed` says that a task could be dispatched. Returns nothing once
  // the card is lost.
  virtual std::optional<std::span<Assignment>> Exchange(bool owed) = 0;

  // The last call: the host has taken over.
  virtual void Abandon() = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_RELAY_H_
