// A daemon that runs for months must leak no descriptor. This owns one, and
// turns a failed system call into a status.
#ifndef SLUICE_RUNTIME_DAEMON_BASE_FD_H_
#define SLUICE_RUNTIME_DAEMON_BASE_FD_H_

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace sluice::daemon {

class Fd {
 public:
  explicit Fd(int number = -1) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() {
    if (valid()) close(number_);
  }

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// "cannot `what`: " and errno's words.
inline absl::Status Cannot(const std::string& what) {
  return absl::UnavailableError("cannot " + what + ": " + std::strerror(errno));
}

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_BASE_FD_H_
