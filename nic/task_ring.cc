#include "nic/task_ring.h"

#include <rte_ring.h>

#include <new>

#include "nic/core/prefetch.h"

namespace sluice::nic {

// Sets what rte_ring_init sets, which lives in a library that needs the EAL's.
TaskRing::TaskRing() {
  static_assert(sizeof(rte_ring) + (kCapacity + 1) * sizeof(TaskId) <= kBytes);
  auto* ring = new (storage_.data()) rte_ring();
  ring->flags = RING_F_SP_ENQ | RING_F_SC_DEQ;
  ring->size = kCapacity + 1;
  ring->mask = kCapacity;
  ring->capacity = kCapacity;
  ring->prod.sync_type = RTE_RING_SYNC_ST;
  ring->cons.sync_type = RTE_RING_SYNC_ST;
}

bool TaskRing::Push(TaskId task) {
  return rte_ring_sp_enqueue_elem(mutable_ring(), &task, sizeof task) == 0;
}

TaskId TaskRing::Pop(TaskId first, TaskId last) {
  TaskId task = kNoTask;
  if (rte_ring_dequeue_bulk_elem_start(mutable_ring(), &task, sizeof task, 1,
                                       nullptr) == 0) {
    return kNoTask;
  }
  const bool wanted = first <= task && task < last;
  rte_ring_dequeue_elem_finish(mutable_ring(), wanted ? 1 : 0);
  return wanted ? task : kNoTask;
}

const TaskId* TaskRing::SlotAt(unsigned position) const {
  return reinterpret_cast<const TaskId*>(ring() + 1) + (position & kCapacity);
}

void TaskRing::PrefetchToPush() const {
  PrefetchRoom();
  PrefetchToWrite(&ring()->prod);
  PrefetchToWrite(
      SlotAt(__atomic_load_n(&ring()->prod.tail, __ATOMIC_RELAXED)));
}

void TaskRing::PrefetchToPop() const {
  PrefetchToRead(&ring()->prod);
  PrefetchToWrite(&ring()->cons);
  PrefetchToRead(SlotAt(popped()));
}

void TaskRing::PrefetchRoom() const { PrefetchToRead(&ring()->cons); }

bool TaskRing::empty() const {
  const unsigned next = popped();
  // The slot then travels between cores alongside the index, not after it.
  PrefetchToRead(SlotAt(next));
  return __atomic_load_n(&ring()->prod.tail, __ATOMIC_ACQUIRE) == next;
}

unsigned TaskRing::popped() const {
  return __atomic_load_n(&ring()->cons.tail, __ATOMIC_ACQUIRE);
}

}  // namespace sluice::nic
