#include "nic/modes/task_ring.h"

#include <rte_ring.h>

#include <cstdlib>

#include "nic/core/prefetch.h"

namespace sluice::nic {

TaskRing::TaskRing() { InitRing(storage_.data(), kSlots); }

bool TaskRing::Push(std::span<const TaskId> tasks) {
  const unsigned position = pushed_.load(std::memory_order_relaxed);
  // The slot is then won from the consumer alongside the index, not after it.
  PrefetchToWrite(SlotAt(position));
  if (rte_ring_sp_enqueue_bulk_elem(mutable_ring(), tasks.data(),
                                    sizeof(TaskId), tasks.size(),
                                    nullptr) != tasks.size()) {
    return false;
  }
  pushed_.store(position + tasks.size(), std::memory_order_relaxed);
  return true;
}

TaskId TaskRing::Pop(TaskId first, TaskId last) {
  if (empty()) return kNoTask;
  const TaskId task = *SlotAt(popped());
  return task < first || task >= last ? kNoTask : PopKnown();
}

TaskId TaskRing::PopKnown() {
  const unsigned position = popped();
  const TaskId task = *SlotAt(position);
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

unsigned TaskRing::size() const {
  const unsigned next = popped();
  // The slot then travels between cores alongside the index, not after it.
  PrefetchToRead(SlotAt(next));
  // Pairs with the release in rte_ring's enqueue.
  return __atomic_load_n(&ring()->prod.tail, __ATOMIC_ACQUIRE) - next;
}

}  // namespace sluice::nic
