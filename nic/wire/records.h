// The messages between a host and its card. A frame holds a run of records,
// each a RecordHeader, one of these structures, and perhaps a payload.
// docs/protocol.md describes them. A change to one that has been released needs
// a new kWireVersion.
#ifndef SLUICE_NIC_WIRE_RECORDS_H_
#define SLUICE_NIC_WIRE_RECORDS_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "nic/core/moves.h"
#include "nic/core/types.h"
#include "nic/wire/link.h"

namespace sluice::nic::wire {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint8_t kWireVersion = 1;
inline constexpr std::uint32_t kMaxTasks = 1 << 17;
inline constexpr std::uint32_t kMaxEdges = 1 << 20;
inline constexpr std::size_t kMaxPayload = 1456;

struct RecordHeader {
  std::uint16_t type;
  std::uint16_t size;  // Of what follows.
};

// From the host to the card.

struct Service {
  static constexpr std::uint16_t kType = 1;
  std::uint8_t service;
  std::uint8_t priority;
  std::uint16_t udp_port;  // 0 for a service of tasks.
  std::uint32_t queue_limit;
  std::int64_t deadline;
  std::int64_t patience;
  std::int64_t epoch;
  CoreSet cores;
  // The host's name for whoever has the port. A request may wait until the
  // service's number and port are another's, so it keeps the owner that it had.
  std::uint32_t owner = 0;
  std::uint32_t unused = 0;
};

struct Bound {
  static constexpr std::uint16_t kType = 2;
  std::uint32_t bound;  // 0 is adaptive.
};

// Totals since the session began, so a credit never needs to be added up.
struct Credit {
  static constexpr std::uint16_t kType = 3;
  std::uint32_t dispatches;
  std::uint32_t evictions;
};

struct Task {
  static constexpr std::uint16_t kType = 4;
  TaskId task;
  std::int16_t preferred;
  std::uint8_t service;
  std::uint8_t join;
};

struct Edge {
  static constexpr std::uint16_t kType = 5;
  TaskId from;
  TaskId to;
};

struct Release {
  static constexpr std::uint16_t kType = 6;
  TaskId task;
};

struct Completion {
  static constexpr std::uint16_t kType = 7;
  TaskId task;
};

// The payload is the answer.
struct Reply {
  static constexpr std::uint16_t kType = 8;
  std::uint32_t request;
  std::uint32_t service_time;
  std::uint32_t time_on_host;
};

struct Rearm {
  static constexpr std::uint16_t kType = 9;
  std::uint32_t service;
};

// The oldest Evict that had no answer is done.
struct Evicted {
  static constexpr std::uint16_t kType = 10;
  Move move;
};

// Once in a session.
struct Cache {
  static constexpr std::uint16_t kType = 11;
  PagerConfig config;
};

struct BlockRun {
  std::uint32_t first;
  std::uint32_t count;
  std::uint32_t writes;
};

// It precedes its Task. The payload is up to kMaxRuns of BlockRun.
struct Uses {
  static constexpr std::uint16_t kType = 12;
  TaskId task;
};

struct Discard {
  static constexpr std::uint16_t kType = 13;
  std::uint32_t first;
  std::uint32_t count;
};

// From the card to the host.

struct Assign {
  static constexpr std::uint16_t kType = 32;
  TaskId task;
  std::uint16_t core;
  std::uint8_t service;
  std::uint8_t priority;
};

// The payload is the datagram's.
struct Request {
  static constexpr std::uint16_t kType = 33;
  Assign assign;
  std::uint32_t owner;  // Its service's, when it arrived.
};

struct Hint {
  static constexpr std::uint16_t kType = 34;
  std::uint16_t service;
  std::uint16_t hint;
};

struct Evict {
  static constexpr std::uint16_t kType = 35;
  Move move;
};

template <typename Record>
inline constexpr bool kHasPayload =
    std::is_same_v<Record, Request> || std::is_same_v<Record, Reply> ||
    std::is_same_v<Record, Uses>;

template <typename Record, typename Handle>
bool ReadRecord(Bytes body, Handle& handle) {
  Record record;
  if (body.size() < sizeof record) return false;
  std::memcpy(&record, body.data(), sizeof record);
  const Bytes payload = body.subspan(sizeof record);
  if constexpr (kHasPayload<Record>) {
    return payload.size() <= kMaxPayload && handle(record, payload);
  } else {
    return payload.empty() && handle(record);
  }
}

// Passes each record to `handle`. Stops and returns false at one that is cut
// short or of another type, or that `handle` refuses.
template <typename... Records, typename Handle>
bool ReadRecords(Bytes bytes, Handle handle) {
  while (!bytes.empty()) {
    RecordHeader header;
    if (bytes.size() < sizeof header) return false;
    std::memcpy(&header, bytes.data(), sizeof header);
    bytes = bytes.subspan(sizeof header);
    if (bytes.size() < header.size) return false;
    const Bytes body = bytes.first(header.size);
    bytes = bytes.subspan(header.size);
    if (!((header.type == Records::kType &&
           ReadRecord<Records>(body, handle)) ||
          ...)) {
      return false;
    }
  }
  return true;
}

}  // namespace sluice::nic::wire

#endif  // SLUICE_NIC_WIRE_RECORDS_H_
