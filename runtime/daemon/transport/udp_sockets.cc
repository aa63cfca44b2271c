#include "runtime/daemon/transport/udp_sockets.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"

namespace sluice::daemon {
namespace {

// The kernel may allow less.
constexpr int kBufferBytes = 4 << 20;
// A longer wait in the socket is taken for a change of the clock.
constexpr Nanos kLongestWait = 100'000'000;

// A request's time in the socket counts towards its deadline.
Nanos WaitOf(msghdr& message, const timespec& wall_now) {
  const cmsghdr* stamp = CMSG_FIRSTHDR(&message);
  if (stamp == nullptr) return 0;
  timespec received;
  std::memcpy(&received, CMSG_DATA(stamp), sizeof received);
  return std::clamp<Nanos>(nic::ToNanos(wall_now) - nic::ToNanos(received), 0,
                           kLongestWait);
}

// Stops at more than a full buffer holds, so a flood cannot keep it here.
void DiscardDatagrams(const Fd& fd) {
  constexpr int kMost = 2 * kBufferBytes / 256;
  for (int i = 0; i < kMost && recv(fd.get(), nullptr, 0, 0) >= 0;) ++i;
}

}  // namespace

absl::StatusOr<UdpSockets::Opened> UdpSockets::Open(const std::string& model,
                                                    int port) {
  if (const auto closed = closed_.extract(port)) {
    if (std::shared_ptr<const Fd> fd = closed.mapped().lock()) {
      // They were not sent to this model.
      DiscardDatagrams(*fd);
      return Add(model, port, std::move(fd));
    }
  }
  Fd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(std::max(port, 0));
  address.sin_addr.s_addr = htonl(address_);
  auto* named = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!fd.valid() || bind(fd.get(), named, size) != 0 ||
      getsockname(fd.get(), named, &size) != 0) {
    return Cannot(absl::StrCat("open UDP port ", std::max(port, 0)));
  }
  const int on = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
  for (const int buffer : {SO_RCVBUF, SO_SNDBUF})
    setsockopt(fd.get(), SOL_SOCKET, buffer, &kBufferBytes,
               sizeof kBufferBytes);
  return Add(model, ntohs(address.sin_port),
             std::make_shared<const Fd>(std::move(fd)));
}

UdpSockets::Opened UdpSockets::Add(const std::string& model, int port,
                                   std::shared_ptr<const Fd> fd) {
  const Opened opened = {port, fd->get()};
  sockets_[port] = std::make_shared<const Socket>(Socket{std::move(fd), model});
  return opened;
}

void UdpSockets::Close(int port) {
  if (const auto open = sockets_.extract(port))
    closed_[port] = open.mapped()->fd;
  std::erase_if(closed_,
                [](const auto& entry) { return entry.second.expired(); });
}

bool UdpSockets::Receive(int port, Dispatcher& dispatcher, Nanos now) {
  const auto found = sockets_.find(port);
  if (found == sockets_.end()) return false;
  struct Parts {
    iovec data;
    sockaddr_in client;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control;
  };
  std::array<Parts, kBurst> parts;
  std::array<mmsghdr, kBurst> messages;
  for (int i = 0; i < kBurst; ++i) {
    parts[i].data = {&room_[i * kMostBytes], kMostBytes};
    messages[i].msg_hdr = {.msg_name = &parts[i].client,
                           .msg_namelen = sizeof parts[i].client,
                           .msg_iov = &parts[i].data,
                           .msg_iovlen = 1,
                           .msg_control = parts[i].control.data(),
                           .msg_controllen = parts[i].control.size(),
                           .msg_flags = 0};
  }
  const int count =
      recvmmsg(found->second->fd->get(), messages.data(), kBurst, 0, nullptr);
  timespec wall_now;
  clock_gettime(CLOCK_REALTIME, &wall_now);
  for (int i = 0; i < count; ++i) {
    const Bytes datagram(&room_[i * kMostBytes], messages[i].msg_len);
    if (!DatagramCall::DeservesAnswer(datagram)) {
      dispatcher.CountDroppedDatagram();
      continue;
    }
    SocketCall& call = calls_.Take(*this);
    call.Start(datagram, kMostBytes,
               now - WaitOf(messages[i].msg_hdr, wall_now));
    call.socket = found->second;
    call.client = parts[i].client;
    dispatcher.Submit(call.socket->model, call, now);
  }
  return count == kBurst;
}

void UdpSockets::Flush() {
  for (std::span<SocketCall*> left = answered_; !left.empty();) {
    std::array<iovec, kBurst> data;
    std::array<mmsghdr, kBurst> messages;
    const Socket* socket = left[0]->socket.get();
    int count = 0;
    for (SocketCall* call : left) {
      if (count == kBurst || call->socket.get() != socket) break;
      const Bytes reply = call->Reply();
      data[count] = {const_cast<std::byte*>(reply.data()), reply.size()};
      msghdr& message = messages[count].msg_hdr = {};
      message.msg_name = &call->client;
      message.msg_namelen = sizeof call->client;
      message.msg_iov = &data[count++];
      message.msg_iovlen = 1;
    }
    // An answer that the kernel refuses is lost, as any datagram may be.
    left = left.subspan(
        std::max(sendmmsg(socket->fd->get(), messages.data(), count, 0), 1));
  }
  for (SocketCall* call : answered_) {
    call->socket = nullptr;
    calls_.Give(*call);
  }
  answered_.clear();
}

}  // namespace sluice::daemon
