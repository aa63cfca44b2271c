#include "nic/task_ring.h"

#include <rte_ring.h>

#include <cstdlib>
#include <new>

#include "nic/core/prefetch.h"

namespace sluice::nic {

// Sets what rte_ring_init sets, which lives in a library that needs the EAL's.
TaskRing::TaskRing() {
  static_assert(sizeof(rte_ring) <= kHeaderBytes);
  auto* ring = new (storage_.data()) rte_ring();
  ring->flags = RING_F_SP_ENQ | RING_F_SC_DEQ;
  ring->size = kSlots;
  ring->mask = kSlots - 1;
  ring->capacity = kSlots - 1;
  ring->prod.sync_type = RTE_RING_SYNC_ST;
  ring->cons.sync_type = RTE_RING_SYNC_ST;
}

bool TaskRing::Push(TaskId task) {
  const unsigned position = pushed_.load(std::memory_order_relaxed);
  // The slot is then won from the consumer alongside the index, not after it.
  PrefetchToWrite(SlotAt(position));
  if (rte_ring_sp_enqueue_elem(mutable_ring(), &task, sizeof task) != 0) {
    return false;
  }
  pushed_.store(position + 1, std::memory_order_relaxed);
  return true;
}

TaskId TaskRing::Pop(TaskId first, TaskId last) {
  if (empty()) return kNoTask;
  const unsigned position = popped();
  const TaskId task = *SlotAt(position);
  if (task < first || task >= last) return kNoTask;
  popped_.store(position + 1, std::memory_order_relaxed);
  if ((position + 1) % kBatch == 0) {
    std::array<TaskId, kBatch> read;
    if (rte_ring_sc_dequeue_bulk_elem(mutable_ring(), read.data(), sizeof task,
                                      kBatch, nullptr) != kBatch) {
      std::abort();
    }
  }
  return task;
}

const TaskId* TaskRing::SlotAt(unsigned position) const {
  return reinterpret_cast<const TaskId*>(ring() + 1) + position % kSlots;
}

void TaskRing::PrefetchToPush() const {
  PrefetchToWrite(&ring()->prod);
  PrefetchToWrite(SlotAt(pushed_.load(std::memory_order_relaxed)));
}

void TaskRing::PrefetchToPop() const {
  PrefetchIndex();
  PrefetchToRead(SlotAt(popped()));
}

void TaskRing::PrefetchIndex() const { PrefetchToRead(&ring()->prod); }

bool TaskRing::empty() const {
  const unsigned next = popped();
  // The slot then travels between cores alongside the index, not after it.
  PrefetchToRead(SlotAt(next));
  // Pairs with the release in rte_ring's enqueue.
  return __atomic_load_n(&ring()->prod.tail, __ATOMIC_ACQUIRE) == next;
}

}  // namespace sluice::nic
