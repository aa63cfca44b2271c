// The frames of the host link: a header, records and a checksum.
#ifndef SLUICE_NIC_WIRE_FRAME_H_
#define SLUICE_NIC_WIRE_FRAME_H_

#include <cstdint>
#include <optional>

#include "nic/wire/drops.h"
#include "nic/wire/link.h"

namespace sluice::nic::wire {

enum class FrameKind : std::uint8_t {
  kHello,
  kWelcome,
  kData,
  kAck,
  kGap,  // An ack from a side that holds later frames than the one it wants.
  kClose
};

// Each side chooses one tag, and together they name a session.
struct Session {
  std::uint32_t host_tag = 0;
  std::uint32_t card_tag = 0;

  bool operator==(const Session&) const = default;
};

struct Frame {
  FrameKind kind = FrameKind::kAck;
  Mac peer = kBroadcast;
  Session session{};
  std::uint32_t sequence = 0;
  std::uint32_t ack = 0;  // The first of the other side's frames not yet taken.
  Bytes records{};
};

inline constexpr std::size_t kMaxRecordBytes = kMaxFrame - 40;

// The low half of XXH3.
std::uint32_t Hash(Bytes bytes);

// Requires the control EtherType and at most kMaxFrame bytes. Counts a bad
// frame in `drops`.
std::optional<Frame> ParseFrame(Bytes bytes, Drops& drops);

// Returns false if the link is full.
bool SendFrame(Link& link, const Frame& frame);

}  // namespace sluice::nic::wire

#endif  // SLUICE_NIC_WIRE_FRAME_H_
