// Requests reach a service's process through this shared memory, with no system
// call while it is busy. Each of its threads has a queue, which is a ring of
// turns. A turn is a batch of rows, whose tensors lie in a slot after the page.
#ifndef SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PAGE_H_
#define SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PAGE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "nic/core/types.h"
#include "runtime/workers/lease_page.h"

namespace sluice::daemon {

using nic::Nanos;

inline constexpr int kMaxTensors = 32;

// The descriptors that a service's process starts with.
enum ServiceDescriptor : int {
  // The process sends one byte when it is ready, and ends when this closes.
  kControlDescriptor = 3,
  kPageDescriptor,
  kBellDescriptor,
  kLeaseDescriptor
};

// What a service's library exports. The first returns a long, 0 for success.
// The second takes the rows and each tensor's address.
inline constexpr char kInitSymbol[] = "sluice_service_init";
inline constexpr char kCallSymbol[] = "sluice_service_call";

struct Layout {
  struct Place {
    std::size_t offset = 0;
    std::size_t bytes = 0;  // Of one row, if it has rows.
    // From one row to the next. Rows that are calls of their own are aligned.
    std::size_t stride = 0;
    bool has_rows = true;
    bool is_output = false;

    std::size_t BytesFor(std::uint32_t rows) const {
      return has_rows ? bytes * rows : bytes;
    }
  };

  // Whether the function takes a count of rows. If not, a request is one row,
  // and each row is a call.
  bool takes_rows = false;
  std::uint32_t most_rows = 1;
  int tensors = 0;
  std::size_t slot_bytes = 0;
  std::array<Place, kMaxTensors> places = {};
};

struct ServicePage {
  static constexpr std::uint32_t kVersion = 2;
  static constexpr std::uint32_t kTurns = 4;

  struct Turn {
    std::atomic<std::uint32_t> rows = 0;
    // Of a turn with several calls: the one that is running, from 0.
    std::atomic<std::uint32_t> call = 0;
    std::atomic<Nanos> start = 0;
    std::atomic<Nanos> end = 0;
  };
  struct alignas(128) Queue {
    std::atomic<std::uint32_t> posted = 0;
    std::atomic<int> cpu = -1;
    // How long the thread polls for a turn before it sleeps.
    std::atomic<Nanos> linger = 0;
    runtime::Doorbell bell;
    alignas(64) std::atomic<std::uint32_t> done = 0;
    std::array<Turn, kTurns> turns;
  };

  static std::size_t SlotOffset(const Layout& layout, int queue,
                                std::uint32_t turn) {
    return sizeof(ServicePage) +
           (queue * kTurns + turn % kTurns) * layout.slot_bytes;
  }

  std::uint32_t version = kVersion;
  int queue_count = 1;
  Layout layout;
  // The daemon may be asleep. Whoever clears this writes to the bell.
  alignas(128) std::atomic<bool> wants_bell = true;
  std::array<Queue, nic::kMaxCores> queues;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TENANTS_SERVICE_PAGE_H_
