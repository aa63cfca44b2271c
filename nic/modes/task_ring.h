// A DPDK rte_ring of task ids, for one producer and one consumer at a time. It
// uses only DPDK's inline functions, so programs do not load the EAL.
//
// The consumer reads entries where they lie and dequeues them in batches, so
// the line that holds its index seldom moves between cores.
#ifndef SLUICE_NIC_MODES_TASK_RING_H_
#define SLUICE_NIC_MODES_TASK_RING_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <span>

#include "nic/base/ring.h"
#include "nic/core/types.h"

namespace sluice::nic {

class TaskRing {
 public:
  // The ring has room for at least this many tasks.
  static constexpr unsigned kCapacity = 96;

  TaskRing();
  TaskRing(const TaskRing&) = delete;
  TaskRing& operator=(const TaskRing&) = delete;

  // Returns false, and adds nothing, if the ring has too little room.
  [[nodiscard]] bool Push(std::span<const TaskId> tasks);
  [[nodiscard]] bool Push(TaskId task) { return Push({&task, 1}); }

  // Removes the oldest task if its id is in [first, last), else returns
  // kNoTask.
  TaskId Pop(TaskId first = 0, TaskId last = kNoTask);

  // Requires that the consumer has seen that the ring is not empty.
  TaskId PopKnown();

  // Any thread may call the rest. These fetch what the next Push or Pop uses.
  void PrefetchToPush() const;
  void PrefetchToPop() const;
  // Like PrefetchToPush, but takes no line from a consumer that is polling.
  void PrefetchIndex() const;

  unsigned size() const;
  bool empty() const { return size() == 0; }
  unsigned popped() const { return popped_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned kSlots = 128;
  static constexpr unsigned kBatch = kSlots - kCapacity;

  const TaskId* SlotAt(unsigned position) const;
  const rte_ring* ring() const {
    return reinterpret_cast<const rte_ring*>(storage_.data());
  }
  rte_ring* mutable_ring() {
    return reinterpret_cast<rte_ring*>(storage_.data());
  }

  alignas(128) std::array<std::byte, kRingHeaderBytes +
                                         kSlots * sizeof(TaskId)> storage_ = {};
  // Each side's own count, on a line that the other side does not poll.
  alignas(128) std::atomic<unsigned> pushed_ = 0;
  alignas(128) std::atomic<unsigned> popped_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_TASK_RING_H_
