// Keeps a memif server alive when a client leaves before it is accepted.
//
// If its greeting cannot be sent, DPDK 22.11's driver closes the connection and
// leaves it registered with the interrupt thread, which then aborts the
// process. So on that thread, a message to a peer that has left counts as sent.
// The driver then reads the end of the connection, which it handles well.
//
// This replaces the C library's function, so only executables may link it.
#include <dlfcn.h>
#include <rte_interrupts.h>
#include <sys/socket.h>

#include <cerrno>
#include <span>

extern "C" ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  static auto* const kNext =
      reinterpret_cast<decltype(&sendmsg)>(dlsym(RTLD_NEXT, "sendmsg"));
  const ssize_t sent = kNext(fd, message, flags);
  const bool left = sent < 0 && (errno == EPIPE || errno == ECONNRESET);
  if (!left || rte_thread_is_intr() == 0) return sent;
  std::size_t size = 0;
  for (const iovec& part : std::span(message->msg_iov, message->msg_iovlen))
    size += part.iov_len;
  return static_cast<ssize_t>(size);
}
