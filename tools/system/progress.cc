#include "tools/system/progress.h"

#include <unistd.h>

#include <chrono>
#include <utility>

#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {

Progress::Progress(std::string work) : work_(std::move(work)) {
  if (isatty(STDERR_FILENO) != 0 && Environment("TERM") != "dumb")
    shower_ = std::thread(&Progress::Show, this);
}

Progress::~Progress() {
  if (!shower_.joinable()) return;
  {
    const std::lock_guard lock(status_line.mutex);
    status_line.Erase();
    is_done_ = true;
  }
  done_.notify_one();
  shower_.join();
}

void Progress::Show() {
  std::unique_lock lock(status_line.mutex);
  for (int seconds = 1;
       !done_.wait_for(lock, std::chrono::seconds(1), [&] { return is_done_; });
       ++seconds) {
    if (tcgetpgrp(STDERR_FILENO) != getpgrp()) continue;
    status_line.Erase();
    std::fprintf(stderr, "sluice: %s: %d s", work_.c_str(), seconds);
    status_line.is_shown = true;
  }
}

}  // namespace sluice::tools
