#include "tools/system/background.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "tools/system/descriptor.h"

namespace sluice::tools {

Background::Background(const Command& command, Path log)
    : log_(std::move(log)) {
  Words words = Join(
      {{"/usr/bin/env", "-C", command.folder.empty() ? "." : command.folder},
       command.environment,
       command.words});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const Descriptor output(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  pid_ = fork();
  if (pid_ < 0) status_ = 127;
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  execv(arguments[0], arguments.data());
  _exit(127);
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
