// The host's end of the card protocol, for every kind of host: a program, the
// daemon and the load generator. It makes the handshake, notices a card that
// has fallen silent, and keeps the count of credit, which limits how much work
// the card may send. Not thread-safe.
#ifndef SLUICE_NIC_HOST_SESSION_H_
#define SLUICE_NIC_HOST_SESSION_H_

#include <cstdint>
#include <optional>
#include <type_traits>

#include "nic/core/request_scheduler.h"
#include "nic/wire/channel.h"

namespace sluice::nic {

inline wire::Service ServiceRecord(ServiceId service,
                                   const ServiceConfig& config,
                                   int udp_port = 0, std::uint32_t owner = 0) {
  return {.service = static_cast<std::uint8_t>(service),
          .priority = static_cast<std::uint8_t>(config.priority),
          .udp_port = static_cast<std::uint16_t>(udp_port),
          .queue_limit = config.queue_limit,
          .deadline = config.deadline,
          .patience = config.patience,
          .epoch = config.epoch,
          .cores = config.cores,
          .owner = owner};
}

class HostSession {
 public:
  // `tag` differs from those of the link's earlier hosts.
  HostSession(Link& link, std::uint32_t tag)
      : link_(link), tag_(tag), channel_(link, drops_) {}

  // Ends the session, and asks for another.
  void Restart() {
    channel_.Close();
    ++tag_;
    welcomed_ = false;
    taken_ = 0;
    credit_ = {};
  }
  // Ends it, for good unless Restart follows.
  void Close() {
    channel_.Close();
    link_.Flush();
  }

  // It changes at each Restart, so it tells an old session's work from new.
  std::uint32_t tag() const { return tag_; }
  bool is_open() const { return channel_.is_open(); }
  bool has_ended() const { return welcomed_ && !is_open(); }
  // Requires that the host has kept sending the credit that is due.
  bool IsLost(Nanos now) const {
    return has_ended() || (is_open() && now - heard_at_ > kLongestSilence);
  }
  bool has_room() const { return channel_.free_frames() > 0; }
  wire::Channel& channel() { return channel_; }
  // The requests and tasks that this session has brought.
  std::uint32_t taken() const { return taken_; }

  // Takes a control frame, and passes the card's records to `handle`, which
  // returns false for one that breaks the rules.
  template <typename Handle>
  void Receive(Bytes bytes, Nanos now, Handle handle) {
    heard_at_ = now;
    const std::optional<wire::Frame> frame = wire::ParseFrame(bytes, drops_);
    if (!frame) return;
    if (!welcomed_ && frame->kind == wire::FrameKind::kWelcome &&
        frame->session.host_tag == tag_) {
      welcomed_ = true;
      return channel_.Open(frame->session, frame->peer);
    }
    const auto take = [&]<typename Record>(const Record& record,
                                           auto... payload) {
      if constexpr (std::is_same_v<Record, wire::Hint>) {
        if (record.hint > static_cast<int>(Hint::kScaleDown)) return false;
      } else if constexpr (!std::is_same_v<Record, wire::Evict>) {
        ++taken_;
      }
      return handle(record, payload...);
    };
    channel_.Receive(*frame, [&](Bytes records) {
      return wire::ReadRecords<wire::Request, wire::Assign, wire::Hint,
                               wire::Evict>(records, take);
    });
  }

  // The credit that lets the card send `room` more requests and tasks, and
  // `evictions` moves in all. It is due if it adds `step` or any move, and now
  // and then anyway, so that a live card is always heard. The caller writes it.
  std::optional<wire::Credit> CreditIfDue(std::uint32_t room,
                                          std::uint32_t step, Nanos now,
                                          std::uint32_t evictions = 0) {
    if (taken_ + room - credit_.dispatches < step &&
        evictions == credit_.evictions && now - credited_at_ <= kCreditEvery) {
      return std::nullopt;
    }
    credited_at_ = now;
    credit_ = {.dispatches = taken_ + room, .evictions = evictions};
    return credit_;
  }

  void Send(Nanos now) {
    if (!welcomed_ && now >= next_hello_) {
      next_hello_ = now + kHelloEvery;
      wire::SendFrame(link_,
                      {.kind = wire::FrameKind::kHello, .session = {tag_, 0}});
    }
    channel_.Send(now);
    link_.Flush();
  }

 private:
  static constexpr Nanos kHelloEvery = 5'000'000;
  static constexpr Nanos kCreditEvery = 100'000'000;
  static constexpr Nanos kLongestSilence = 2'000'000'000;

  Link& link_;
  std::uint32_t tag_;
  bool welcomed_ = false;
  Nanos next_hello_ = 0;
  Nanos heard_at_ = 0;
  Nanos credited_at_ = 0;
  std::uint32_t taken_ = 0;
  wire::Credit credit_ = {};
  Drops drops_;
  wire::Channel channel_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_SESSION_H_
