#include "nic/wire/channel.h"

#include <utility>

namespace sluice::nic::wire {
namespace {

// An ack waits this long, or for this many frames, for a data frame to ride on.
constexpr Nanos kAckWithin = 100'000;
constexpr std::uint32_t kAckEvery = 16;
// Doubled at each timeout in a row, up to kMostDoublings times.
constexpr Nanos kFirstTimeout = 2'000'000;
constexpr int kMostDoublings = 5;

}  // namespace

void Channel::Open(const Session& session, const Mac& peer) {
  state_ = {.open = true, .session = session, .peer = peer};
  SlotOf(0).size = 0;
  for (Slot& slot : early_) slot.size = 0;
}

void Channel::Close() {
  if (std::exchange(state_.open, false)) Transmit(FrameKind::kClose);
}

std::optional<Bytes> Channel::Admit(const Frame& frame) {
  if (!state_.open || frame.session != state_.session ||
      frame.kind < FrameKind::kData) {
    drops_.Count(Drop::kReplayed);
    return std::nullopt;
  }
  if (frame.kind == FrameKind::kClose) {
    state_.open = false;
    return std::nullopt;
  }
  TakeAck(frame);
  if (frame.kind != FrameKind::kData) return std::nullopt;
  const std::uint32_t ahead = frame.sequence - state_.wanted;
  if (ahead == 0) {
    ++state_.wanted;
    return frame.records;
  }
  state_.ack_at_once = true;
  Slot& slot = early_[frame.sequence % kWindow];
  if (ahead >= kWindow || slot.size != 0 || frame.records.empty()) {
    drops_.Count(Drop::kReplayed);
    return std::nullopt;
  }
  slot.size = frame.records.size();
  Put(slot.bytes.data(), frame.records);
  ++state_.early_frames;
  return std::nullopt;
}

std::optional<Bytes> Channel::TakeEarly() {
  if (state_.early_frames == 0) return std::nullopt;
  state_.ack_at_once = true;
  Slot& slot = early_[state_.wanted % kWindow];
  if (slot.size == 0) return std::nullopt;
  ++state_.wanted;
  --state_.early_frames;
  return Bytes(slot.bytes).first(std::exchange(slot.size, 0));
}

void Channel::TakeAck(const Frame& frame) {
  const std::uint32_t progress = frame.ack - state_.acked;
  if (progress > state_.sent - state_.acked) return;  // An old ack.
  if (progress > 0) {
    state_.acked = frame.ack;
    state_.waiting_since.reset();
    state_.timeouts = 0;
    state_.gap_reported = state_.gap_answered = false;
  }
  state_.gap_reported |= frame.kind == FrameKind::kGap;
}

bool Channel::Transmit(FrameKind kind, std::uint32_t sequence) {
  const Slot& slot = SlotOf(sequence);
  if (!SendFrame(
          link_,
          {.kind = kind,
           .peer = state_.peer,
           .session = state_.session,
           .sequence = sequence,
           .ack = state_.wanted,
           .records = Bytes(slot.bytes)
                          .first(kind == FrameKind::kData ? slot.size : 0)})) {
    return false;
  }
  state_.ack_sent = state_.wanted;
  state_.ack_owed_since.reset();
  return true;
}

void Channel::Send(Nanos now) {
  if (!state_.open) return;
  if (state_.acked != state_.sent) Retransmit(now);
  if (SlotOf(state_.filling).size != 0 && free_frames() > 0) Seal();
  while (state_.sent != state_.filling &&
         Transmit(FrameKind::kData, state_.sent)) {
    ++state_.sent;
  }
  Acknowledge(now);
}

// The other side keeps frames that come early, so only the oldest goes again.
void Channel::Retransmit(Nanos now) {
  if (!state_.waiting_since) state_.waiting_since = now;
  const bool late = now - *state_.waiting_since >= kFirstTimeout
                                                       << state_.timeouts;
  if (!late && (!state_.gap_reported || state_.gap_answered)) return;
  if (!Transmit(FrameKind::kData, state_.acked)) return;
  ++retransmissions_;
  state_.gap_answered = true;
  state_.waiting_since = now;
  if (late) state_.timeouts = std::min(state_.timeouts + 1, kMostDoublings);
}

void Channel::Acknowledge(Nanos now) {
  const std::uint32_t owed = state_.wanted - state_.ack_sent;
  if (!state_.ack_at_once) {
    if (owed == 0) return;
    if (!state_.ack_owed_since) state_.ack_owed_since = now;
    if (owed < kAckEvery && now - *state_.ack_owed_since < kAckWithin) return;
  }
  state_.ack_at_once =
      !Transmit(state_.early_frames > 0 ? FrameKind::kGap : FrameKind::kAck);
}

}  // namespace sluice::nic::wire
