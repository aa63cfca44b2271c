// Sluice's own words, which go to standard error, and its exit statuses.
#ifndef SLUICE_TOOLS_SYSTEM_MESSAGES_H_
#define SLUICE_TOOLS_SYSTEM_MESSAGES_H_

#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

#include "nic/base/status.h"

namespace sluice::tools {

// The terminal's last line, while it shows progress.
struct StatusLine {
  void Erase() {
    if (std::exchange(is_shown, false)) std::fputs("\r\033[K", stderr);
  }

  std::mutex mutex;
  bool is_shown = false;
};
inline StatusLine status_line;

inline void Print(std::FILE* stream, const std::string& text) {
  const std::lock_guard lock(status_line.mutex);
  status_line.Erase();
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

inline void Say(const std::string& line) {
  Print(stderr, "sluice: " + line + "\n");
}

// A failure that has been explained already, as by the compiler's messages.
inline absl::Status AlreadyReported() { return absl::AbortedError(""); }

// Prints the status's message, if any. Returns 0 for success, 2 for a wrong
// call (kInvalidArgument) and 1 for any other failure.
inline int Conclude(const absl::Status& status) {
  if (status.ok()) return 0;
  if (!status.message().empty()) Say(std::string(status.message()));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_MESSAGES_H_
