// A DPDK rte_ring of task ids, for one producer and one consumer at a time. It
// uses only DPDK's inline functions, so programs do not load the EAL.
#ifndef SLUICE_NIC_TASK_RING_H_
#define SLUICE_NIC_TASK_RING_H_

#include <array>
#include <cstddef>

#include "nic/core/types.h"

struct rte_ring;

namespace sluice::nic {

class TaskRing {
 public:
  static constexpr unsigned kCapacity = 63;

  TaskRing();
  TaskRing(const TaskRing&) = delete;
  TaskRing& operator=(const TaskRing&) = delete;

  // Returns false if the ring is full.
  [[nodiscard]] bool Push(TaskId task);

  // Removes the oldest task if its id is in [first, last), else returns
  // kNoTask.
  TaskId Pop(TaskId first = 0, TaskId last = kNoTask);

  // Fetches the lines that the next Push or Pop will use. Any thread may call
  // these, and the accessors below.
  void PrefetchToPush() const;
  void PrefetchToPop() const;
  // Like PrefetchToPush, but leaves the lines that the consumer is polling.
  void PrefetchRoom() const;

  bool empty() const;
  unsigned popped() const;

 private:
  static constexpr std::size_t kBytes = 1024;

  const TaskId* SlotAt(unsigned position) const;
  const rte_ring* ring() const {
    return reinterpret_cast<const rte_ring*>(storage_.data());
  }
  rte_ring* mutable_ring() {
    return reinterpret_cast<rte_ring*>(storage_.data());
  }

  alignas(128) std::array<std::byte, kBytes> storage_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_TASK_RING_H_
