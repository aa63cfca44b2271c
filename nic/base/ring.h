// A DPDK rte_ring of small structures, for one producer and one consumer. It
// uses only DPDK's inline functions, so programs do not load the EAL.
#ifndef SLUICE_NIC_BASE_RING_H_
#define SLUICE_NIC_BASE_RING_H_

#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <type_traits>

struct rte_ring;  // NOLINT(readability-identifier-naming): DPDK's name

namespace sluice::nic {

inline constexpr std::size_t kRingHeaderBytes = 768;
inline constexpr std::size_t kRingItemBytes = 16;

// `storage` has room for the header and `slots` items, a power of two.
void InitRing(std::byte* storage, unsigned slots);
// These move items of kRingItemBytes, as many as they can, and say how many.
std::size_t PushToRing(std::byte* storage, const void* items,
                       std::size_t count);
std::size_t PopFromRing(std::byte* storage, void* items, std::size_t count);

// Holds up to Slots - 1 items.
template <typename Item, unsigned Slots>
class Ring {
 public:
  Ring() { InitRing(storage_.data(), Slots); }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  // Returns how many of the items had room.
  [[nodiscard]] std::size_t Push(std::span<const Item> items) {
    return PushToRing(storage_.data(), items.data(), items.size());
  }
  // Fills as much of `room` as it can, and returns that part.
  std::span<Item> Pop(std::span<Item> room) {
    return room.first(PopFromRing(storage_.data(), room.data(), room.size()));
  }

 private:
  static_assert(sizeof(Item) == kRingItemBytes && std::has_single_bit(Slots) &&
                std::is_trivially_copyable_v<Item>);

  alignas(128)
      std::array<std::byte, kRingHeaderBytes + Slots * sizeof(Item)> storage_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_BASE_RING_H_
