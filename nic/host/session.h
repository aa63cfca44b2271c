// The host's side of a session: the handshake, and then a channel.
#ifndef SLUICE_NIC_HOST_SESSION_H_
#define SLUICE_NIC_HOST_SESSION_H_

#include <cstdint>
#include <optional>

#include "nic/wire/channel.h"

namespace sluice::nic {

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
  }

  bool is_open() const { return channel_.is_open(); }
  bool has_ended() const { return welcomed_ && !is_open(); }
  wire::Channel& channel() { return channel_; }
  const wire::Channel& channel() const { return channel_; }

  // Takes a control frame, and passes the card's records to `handle`.
  template <typename Handle>
  void Receive(Bytes bytes, Handle handle) {
    const std::optional<wire::Frame> frame = wire::ParseFrame(bytes, drops_);
    if (!frame) return;
    if (!welcomed_ && frame->kind == wire::FrameKind::kWelcome &&
        frame->session.host_tag == tag_) {
      welcomed_ = true;
      return channel_.Open(frame->session, frame->peer);
    }
    channel_.Receive(*frame, [&](Bytes records) {
      return wire::ReadRecords<wire::Request, wire::Assign, wire::Hint,
                               wire::Evict>(records, handle);
    });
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

  Link& link_;
  std::uint32_t tag_;
  bool welcomed_ = false;
  Nanos next_hello_ = 0;
  Drops drops_;
  wire::Channel channel_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_SESSION_H_
