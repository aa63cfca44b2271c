#include "tools/system/progress.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <utility>

#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

void ShowProgress(const std::stop_token& stop, const std::string& work) {
  std::condition_variable_any timer;
  std::unique_lock lock(status_line.mutex);
  const auto is_done = [&] { return stop.stop_requested(); };
  for (int seconds = 1;
       !timer.wait_for(lock, stop, std::chrono::seconds(1), is_done);
       ++seconds) {
    if (tcgetpgrp(STDERR_FILENO) != getpgrp()) continue;
    status_line.Erase();
    std::fprintf(stderr, "sluice: %s: %d s", work.c_str(), seconds);
    status_line.is_shown = true;
  }
  status_line.Erase();
}

}  // namespace

Progress::Progress(std::string work) {
  if (isatty(STDERR_FILENO) != 0 && Environment("TERM") != "dumb")
    thread_ = std::jthread(ShowProgress, std::move(work));
}

}  // namespace sluice::tools
