// The payload of a synthetic request. The host echoes it, so the client keeps
// no table of what it has sent.
#ifndef SLUICE_NIC_LOAD_STAMP_H_
#define SLUICE_NIC_LOAD_STAMP_H_

#include <cstdint>
#include <cstring>
#include <optional>

#include "nic/core/types.h"
#include "nic/wire/link.h"

namespace sluice::nic {

struct Stamp {
  static constexpr std::uint16_t kMagic = 0x4c53;  // "SL"
  static constexpr std::uint8_t kVersion = 1;
  static constexpr Nanos kMostWork = 1'000'000'000;

  // Returns nothing for any other payload.
  static std::optional<Stamp> Read(Bytes payload) {
    Stamp stamp;
    if (payload.size() < sizeof stamp) return std::nullopt;
    std::memcpy(&stamp, payload.data(), sizeof stamp);
    if (stamp.magic != kMagic || stamp.version != kVersion ||
        stamp.work > kMostWork || stamp.intended < 0) {
      return std::nullopt;
    }
    return stamp;
  }

  std::uint16_t magic = kMagic;
  std::uint8_t version = kVersion;
  std::uint8_t kind = 0;  // Its class in the workload.
  std::uint32_t work = 0;
  Nanos intended = 0;  // When it was due to be sent, by the client's clock.
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_LOAD_STAMP_H_
