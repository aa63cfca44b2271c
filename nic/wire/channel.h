// One side of a session on the host link. However the link loses, repeats or
// reorders frames, each record reaches the other side once and in order.
//
// Time is an argument. It allocates only in its constructor, and is not
// thread-safe.
#ifndef SLUICE_NIC_WIRE_CHANNEL_H_
#define SLUICE_NIC_WIRE_CHANNEL_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "nic/core/types.h"
#include "nic/wire/frame.h"
#include "nic/wire/records.h"

namespace sluice::nic::wire {

class Channel {
 public:
  // The most frames that may await an ack.
  static constexpr std::uint32_t kWindow = 128;

  // Both outlive the channel.
  Channel(Link& link, Drops& drops) : link_(link), drops_(drops) {}

  // Forgets any earlier session.
  void Open(const Session& session, const Mac& peer);
  // Tells the other side, without waiting to learn whether it heard.
  void Close();
  bool is_open() const { return state_.open; }
  const Session& session() const { return state_.session; }

  // At least this many more records can be written, whatever their sizes.
  std::uint32_t free_frames() const {
    return kWindow - 1 - (state_.filling - state_.acked);
  }
  bool all_acked() const {
    return state_.acked == state_.filling && SlotOf(state_.filling).size == 0;
  }

  // Requires free_frames() > 0.
  template <typename Record>
  void Write(const Record& record, Bytes payload = {}) {
    static_assert(std::has_unique_object_representations_v<Record>);
    const RecordHeader header = {
        Record::kType,
        static_cast<std::uint16_t>(sizeof record + payload.size())};
    const std::size_t size = sizeof header + header.size;
    if (SlotOf(state_.filling).size + size > kMaxRecordBytes) Seal();
    Slot& slot = SlotOf(state_.filling);
    std::byte* at = &slot.bytes[slot.size];
    slot.size += size;
    std::memcpy(at, &header, sizeof header);
    std::memcpy(at + sizeof header, &record, sizeof record);
    Put(at + sizeof header + sizeof record, payload);
  }

  // Takes a frame, and calls `deliver` with each run of records that is now in
  // order. If that returns false, the session is closed.
  template <typename Deliver>
  void Receive(const Frame& frame, Deliver deliver) {
    for (std::optional<Bytes> records = Admit(frame); records;
         records = TakeEarly()) {
      if (deliver(*records)) continue;
      drops_.Count(Drop::kViolation);
      return Close();
    }
  }

  // Sends new records, acks and retransmissions. The caller flushes the link.
  void Send(Nanos now);

  std::uint64_t retransmissions() const { return retransmissions_; }

 private:
  struct Slot {
    std::uint32_t size = 0;  // 0 if it is empty.
    std::array<std::byte, kMaxRecordBytes> bytes;
  };
  struct State {
    bool open = false;
    Session session{};
    Mac peer = {};
    // Sending: acked <= sent <= filling, modulo 2^32.
    std::uint32_t acked = 0;
    std::uint32_t sent = 0;
    std::uint32_t filling = 0;
    std::optional<Nanos> waiting_since{};
    int timeouts = 0;
    bool gap_reported = false;
    bool gap_answered = false;
    // Receiving.
    std::uint32_t wanted = 0;
    std::uint32_t ack_sent = 0;
    int early_frames = 0;
    bool ack_at_once = false;
    std::optional<Nanos> ack_owed_since{};
  };

  Slot& SlotOf(std::uint32_t sequence) { return outbox_[sequence % kWindow]; }
  const Slot& SlotOf(std::uint32_t sequence) const {
    return outbox_[sequence % kWindow];
  }
  void Seal() { SlotOf(++state_.filling).size = 0; }
  std::optional<Bytes> Admit(const Frame& frame);
  std::optional<Bytes> TakeEarly();
  void TakeAck(const Frame& frame);
  bool Transmit(FrameKind kind, std::uint32_t sequence = 0);
  void Retransmit(Nanos now);
  void Acknowledge(Nanos now);

  Link& link_;
  Drops& drops_;
  State state_;
  std::uint64_t retransmissions_ = 0;
  std::vector<Slot> outbox_ = std::vector<Slot>(kWindow);
  std::vector<Slot> early_ = std::vector<Slot>(kWindow);
};

}  // namespace sluice::nic::wire

#endif  // SLUICE_NIC_WIRE_CHANNEL_H_
