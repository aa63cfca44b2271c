#include "nic/base/ring.h"

#include <rte_ring.h>

#include <new>

namespace sluice::nic {

// Sets what rte_ring_init sets, which lives in a library that needs the EAL's.
void InitRing(std::byte* storage, unsigned slots) {
  static_assert(sizeof(rte_ring) <= kRingHeaderBytes);
  auto* ring = new (storage) rte_ring();
  ring->flags = RING_F_SP_ENQ | RING_F_SC_DEQ;
  ring->size = slots;
  ring->mask = slots - 1;
  ring->capacity = slots - 1;
  ring->prod.sync_type = RTE_RING_SYNC_ST;
  ring->cons.sync_type = RTE_RING_SYNC_ST;
}

std::size_t PushToRing(std::byte* storage, const void* items,
                       std::size_t count) {
  return rte_ring_sp_enqueue_burst_elem(reinterpret_cast<rte_ring*>(storage),
                                        items, kRingItemBytes, count, nullptr);
}

std::size_t PopFromRing(std::byte* storage, void* items, std::size_t count) {
  return rte_ring_sc_dequeue_burst_elem(reinterpret_cast<rte_ring*>(storage),
                                        items, kRingItemBytes, count, nullptr);
}

}  // namespace sluice::nic
