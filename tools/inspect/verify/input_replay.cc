#include "tools/inspect/verify/input_replay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <thread>
#include <utility>

namespace sluice::tools {
namespace {

// Past this much input, speed matters more than what the run leaves unread.
constexpr size_t kMostLentBytes = 1 << 20;
constexpr int kPipeBytes = 1 << 16;

bool Ready(int descriptor, int16_t event) {
  pollfd watch{descriptor, event, 0};
  return poll(&watch, 1, 20) > 0;
}

// Reading a terminal from the background would stop the process.
bool InBackground(int descriptor) {
  return isatty(descriptor) && tcgetpgrp(descriptor) != getpgrp();
}

bool IsInputStream(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) != O_WRONLY &&
         fcntl(descriptor, F_GETFD) == 0 &&
         (isatty(descriptor) || lseek(descriptor, 0, SEEK_CUR) < 0);
}

}  // namespace

InputReplay::InputReplay(const Words& arguments) {
  if (IsInputStream(0)) streams_.push_back({0});
  for (const std::string& argument : arguments) {
    for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
      const size_t at = argument.find(prefix);
      if (at == std::string::npos) continue;
      const int number = std::atoi(&argument[at + prefix.size()]);
      if (number > STDERR_FILENO && !Replays(number) && IsInputStream(number))
        streams_.push_back({number});
    }
  }
}

bool InputReplay::Replays(int descriptor) const {
  return std::ranges::count(streams_, descriptor, &Stream::descriptor) > 0;
}

absl::StatusOr<Outcome> InputReplay::Feed(Command command) {
  command.input = 0;
  // Our read ends outlive the relays, which therefore never get SIGPIPE.
  std::vector<Fd> read_ends;
  std::vector<std::jthread> relays;
  for (Stream& stream : streams_) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      return absl::UnavailableError("cannot create a pipe");
    }
    read_ends.emplace_back(ends[0]);
    command.descriptors[stream.descriptor] = ends[0];
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    relays.emplace_back(
        [&stream, write_end = ends[1]](const std::stop_token& stop) {
          Relay(stop, stream, Fd(write_end));
        });
  }
  return Run(command);
}

void InputReplay::Lend(const std::stop_token& stop, Stream& stream, int pipe) {
  auto& [source, seen, ended] = stream;
  std::array<char, kPipeBytes> buffer;
  // With room for one page, the pipe can be written only when it is empty.
  const auto await = [&](int descriptor, int16_t event) {
    while (!stop.stop_requested()) {
      if (Ready(descriptor, event)) return true;
    }
    return false;
  };
  while (seen.size() < kMostLentBytes && await(pipe, POLLOUT) &&
         await(source, POLLIN)) {
    const ssize_t lent = tee(source, pipe, buffer.size(), SPLICE_F_NONBLOCK);
    if (lent <= 0) return;
    await(pipe, POLLOUT);
    int unread = 0;
    ioctl(pipe, FIONREAD, &unread);
    const ssize_t n = read(source, buffer.data(), lent - unread);
    if (n > 0) seen.append(buffer.data(), n);
  }
}

void InputReplay::Relay(const std::stop_token& stop, Stream& stream, Fd pipe) {
  auto& [source, seen, ended] = stream;
  std::array<char, kPipeBytes> buffer;
  size_t sent = 0;
  bool lends = seen.size() < kMostLentBytes &&
               fcntl(source, F_GETPIPE_SZ) > 0 &&
               fcntl(pipe.get(), F_SETPIPE_SZ, 1) > 0;
  while (!stop.stop_requested()) {
    if (sent < seen.size()) {
      if (!Ready(pipe.get(), POLLOUT)) continue;
      const ssize_t n = write(pipe.get(), &seen[sent], seen.size() - sent);
      if (n > 0) sent += n;
    } else if (ended) {
      return;
    } else if (std::exchange(lends, false)) {
      Lend(stop, stream, pipe.get());
      sent = seen.size();
      fcntl(pipe.get(), F_SETPIPE_SZ, kPipeBytes);
    } else if (Ready(InBackground(source) ? -1 : source, POLLIN)) {
      const ssize_t n = read(source, buffer.data(), buffer.size());
      if (n > 0) seen.append(buffer.data(), n);
      ended = n == 0 || (n < 0 && errno != EINTR && errno != EAGAIN);
    }
  }
}

}  // namespace sluice::tools
