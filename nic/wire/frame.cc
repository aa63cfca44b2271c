#include "nic/wire/frame.h"

#define XXH_INLINE_ALL
#include <endian.h>
#include <xxhash.h>

#include <cstring>

#include "nic/wire/packets.h"
#include "nic/wire/records.h"

namespace sluice::nic::wire {
namespace {

struct Header {
  Mac to;
  Mac from;
  std::uint16_t ether_type;
  std::uint8_t version;  // The checksum covers everything from here on.
  FrameKind kind;
  std::uint32_t record_bytes;
  Session session;
  std::uint32_t sequence;
  std::uint32_t ack;
};

using Checksum = std::uint32_t;

constexpr std::size_t kVersionAt = offsetof(Header, version);
static_assert(sizeof(Header) + kMaxRecordBytes + sizeof(Checksum) == kMaxFrame);
static_assert(sizeof(RecordHeader) + sizeof(Request) + kMaxPayload <=
              kMaxRecordBytes);
static_assert(sizeof(RecordHeader) + sizeof(Reply) + kMaxPayload <=
              kMaxRecordBytes);

Checksum ChecksumOf(const std::byte* frame, std::size_t size) {
  return Hash(Bytes(frame, size).subspan(kVersionAt));
}

std::nullopt_t Refuse(Drops& drops, Drop reason) {
  drops.Count(reason);
  return std::nullopt;
}

}  // namespace

std::uint32_t Hash(Bytes bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::optional<Frame> ParseFrame(Bytes bytes, Drops& drops) {
  if (bytes.size() > kVersionAt && bytes[kVersionAt] != std::byte{kWireVersion})
    return Refuse(drops, Drop::kWrongVersion);
  Header header;
  if (bytes.size() < sizeof header) return Refuse(drops, Drop::kShort);
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::size_t size = sizeof header + header.record_bytes;
  Checksum checksum = 0;
  if (bytes.size() < size + sizeof checksum) return Refuse(drops, Drop::kShort);
  std::memcpy(&checksum, &bytes[size], sizeof checksum);
  if (checksum != ChecksumOf(bytes.data(), size) ||
      header.kind > FrameKind::kClose) {
    return Refuse(drops, Drop::kCorrupt);
  }
  return Frame{.kind = header.kind,
               .peer = header.from,
               .session = header.session,
               .sequence = header.sequence,
               .ack = header.ack,
               .records = bytes.subspan(sizeof header, header.record_bytes)};
}

bool SendFrame(Link& link, const Frame& frame) {
  const Header header = {
      .to = frame.peer,
      .from = link.mac(),
      .ether_type = htobe16(kControlEtherType),
      .version = kWireVersion,
      .kind = frame.kind,
      .record_bytes = static_cast<std::uint32_t>(frame.records.size()),
      .session = frame.session,
      .sequence = frame.sequence,
      .ack = frame.ack};
  const std::size_t size = sizeof header + frame.records.size();
  std::byte* room = link.Send(size + sizeof(Checksum));
  if (room == nullptr) return false;
  std::memcpy(room, &header, sizeof header);
  Put(room + sizeof header, frame.records);
  const Checksum checksum = ChecksumOf(room, size);
  std::memcpy(room + size, &checksum, sizeof checksum);
  return true;
}

}  // namespace sluice::nic::wire
