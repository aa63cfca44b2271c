#include "tools/bench/udp_load.h"

#include <arpa/inet.h>
#include <netinet/udp.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include <array>
#include <cstring>
#include <ctime>
#include <random>
#include <stdexcept>

#include "nic/load/stamp.h"
#include "runtime/daemon/base/scheduling.h"

namespace sluice::tools {
namespace {

using nic::Nanos;

constexpr int kBurst = 64;
constexpr timeval kLostAfter = {.tv_sec = 1, .tv_usec = 0};

Nanos ToNanos(const timespec& time) {
  return time.tv_sec * Nanos{1'000'000'000} + time.tv_nsec;
}

// The kernel stamps datagrams by the wall clock.
Nanos Read(clockid_t clock = CLOCK_REALTIME) {
  timespec time;
  clock_gettime(clock, &time);
  return ToNanos(time);
}

double CpuSeconds() {
  return static_cast<double>(Read(CLOCK_THREAD_CPUTIME_ID)) / 1e9;
}

}  // namespace

UdpLoad::UdpLoad(int port, int bytes)
    : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)), inputs_(bytes) {
  std::ranges::generate(inputs_, std::minstd_rand());
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int on = 1;
  const int buffer = 4 << 20;
  const int each = static_cast<int>(sizeof(nic::Stamp)) + bytes;
  setsockopt(socket_.get(), SOL_UDP, UDP_SEGMENT, &each, sizeof each);
  setsockopt(socket_.get(), SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &kLostAfter,
             sizeof kLostAfter);
  if (connect(socket_.get(), reinterpret_cast<sockaddr*>(&address),
              sizeof address) != 0)
    throw std::runtime_error("cannot make a UDP socket");
}

void UdpLoad::Start() {
  started_at_ = Read();
  result_ = {.client_seconds = CpuSeconds()};
}

// The kernel cuts one buffer into the datagrams, which spares the CPUs that the
// client shares with the server.
void UdpLoad::Send(int count) {
  result_.sent += count;
  std::array<nic::Stamp, kBurst> stamps;
  std::array<iovec, 2 * kBurst> parts;
  for (int burst = 0; count > 0; count -= burst) {
    burst = std::min(count, kBurst);
    const Nanos now = Read();
    for (int i = 0; i < burst; ++i) {
      stamps[i] = {.intended = now};
      parts[2 * i] = {&stamps[i], sizeof stamps[i]};
      parts[2 * i + 1] = {inputs_.data(), inputs_.size()};
    }
    std::ignore = writev(socket_.get(), parts.data(), 2 * burst);
  }
}

int UdpLoad::Receive(bool waits) {
  struct Parts {
    nic::Stamp stamp;
    iovec data;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control;
  };
  std::array<Parts, kBurst> parts;
  std::array<mmsghdr, kBurst> messages = {};
  for (int i = 0; i < kBurst; ++i) {
    parts[i].data = {&parts[i].stamp, sizeof(nic::Stamp)};
    messages[i].msg_hdr.msg_iov = &parts[i].data;
    messages[i].msg_hdr.msg_iovlen = 1;
    messages[i].msg_hdr.msg_control = parts[i].control.data();
    messages[i].msg_hdr.msg_controllen = parts[i].control.size();
  }
  const int count = recvmmsg(socket_.get(), messages.data(), kBurst,
                             waits ? MSG_WAITFORONE : MSG_DONTWAIT, nullptr);
  for (int i = 0; i < count; ++i) {
    const nic::Stamp& stamp = parts[i].stamp;
    if (stamp.intended < started_at_) continue;
    timespec received;
    std::memcpy(&received, CMSG_DATA(CMSG_FIRSTHDR(&messages[i].msg_hdr)),
                sizeof received);
    if (stamp.magic == nic::Stamp::kMagic) {
      result_.latency.Add(ToNanos(received) - stamp.intended);
    } else {
      ++result_.refused;
    }
  }
  return std::max(count, 0);
}

bool UdpLoad::Ask(const IsDone& is_done) {
  result_.seconds = static_cast<double>(Read() - started_at_) / 1e9;
  return is_done(result_);
}

UdpLoad::Result UdpLoad::Finish() {
  result_.client_seconds = CpuSeconds() - result_.client_seconds;
  while (result_.latency.count() + result_.refused < result_.sent &&
         Receive(true) > 0) {
  }
  return result_;
}

UdpLoad::Result UdpLoad::Closed(int window, const IsDone& is_done) {
  Start();
  for (int answers = 0; !Ask(is_done); answers = Receive(true))
    Send(answers == 0 ? window : answers);
  return Finish();
}

UdpLoad::Result UdpLoad::Open(double rate, Nanos pause, const IsDone& is_done) {
  prctl(PR_SET_TIMERSLACK, 1UL);
  daemon::AskForShortSlices();
  std::mt19937_64 random(1);
  std::exponential_distribution<double> gap(rate / 1e9);
  Start();
  for (Nanos due = started_at_; !Ask(is_done);) {
    while (Receive(false) == kBurst) {
    }
    const Nanos now = Read();
    int count = 0;
    for (; due <= now; due += static_cast<Nanos>(gap(random))) ++count;
    Send(count);
    const Nanos wake = std::max(due, now + pause);
    const timespec until = {.tv_sec = wake / 1'000'000'000,
                            .tv_nsec = wake % 1'000'000'000};
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, nullptr);
  }
  return Finish();
}

}  // namespace sluice::tools
