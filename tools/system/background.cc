#include "tools/system/background.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

namespace sluice::tools {

Background::Background(const Command& command, Path log)
    : log_(std::move(log)) {
  const Fd output(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  const auto in_child = [&](const Command& own) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    Exec(own);
    return 127;
  };
  // `env` looks the program up in the command's own PATH.
  pid_ = Start({.words = Join({{"env", "-C",
                                command.folder.empty() ? "." : command.folder},
                               command.environment,
                               command.words}),
                .program = "/usr/bin/env",
                .input = 0,
                .in_child = in_child},
               output.get(), output.get())
             .value_or(-1);
  if (pid_ < 0) status_ = 127;
}

Background::~Background() {
  Signal(SIGKILL);
  Wait();
}

void Background::Signal(int signal) const {
  if (!status_) kill(pid_, signal);
}

bool Background::HasEnded() {
  Reap(WNOHANG);
  return status_.has_value();
}

int Background::Wait() {
  while (!status_) Reap(0);
  return *status_;
}

void Background::Reap(int options) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, options) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace sluice::tools
