#include "tools/verify/input_replay.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <thread>

namespace sluice::tools {
namespace {

bool Ready(int descriptor, int16_t event) {
  pollfd watch{descriptor, event, 0};
  return poll(&watch, 1, 20) > 0;
}

// Reading a terminal from the background would stop the process.
bool InBackground() { return isatty(0) && tcgetpgrp(0) != getpgrp(); }

}  // namespace

InputReplay::InputReplay() : start_(isatty(0) ? -1 : lseek(0, 0, SEEK_CUR)) {}

absl::StatusOr<Outcome> InputReplay::Feed(Command command) {
  if (start_ >= 0) {
    lseek(0, start_, SEEK_SET);
    command.input = 0;
    return Run(command);
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return absl::UnavailableError("cannot create a pipe");
  }
  // Our read end outlives the relay, which therefore never gets SIGPIPE.
  const Descriptor read_end(ends[0]);
  fcntl(ends[1], F_SETFL, O_NONBLOCK);
  const std::jthread relay(
      [this, write_end = ends[1]](const std::stop_token& stop) {
        Relay(stop, Descriptor(write_end));
      });
  command.input = read_end.get();
  return Run(command);
}

void InputReplay::Relay(const std::stop_token& stop, Descriptor pipe) {
  std::array<char, 1 << 16> buffer;
  size_t sent = 0;
  while (!stop.stop_requested()) {
    if (sent < seen_.size()) {
      if (!Ready(pipe.get(), POLLOUT)) continue;
      const ssize_t n = write(pipe.get(), &seen_[sent], seen_.size() - sent);
      if (n > 0) sent += n;
    } else if (ended_) {
      return;
    } else if (Ready(InBackground() ? -1 : 0, POLLIN)) {
      const ssize_t n = read(0, buffer.data(), buffer.size());
      if (n > 0) seen_.append(buffer.data(), n);
      ended_ = n == 0 || (n < 0 && errno != EINTR && errno != EAGAIN);
    }
  }
}

}  // namespace sluice::tools
