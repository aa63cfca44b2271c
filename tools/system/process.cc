#include "tools/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "runtime/base/thread_state.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// How long an interrupted child may take to clean up before it is killed.
constexpr double kGraceSeconds = 2;

// The latest interrupting signal, and how many have come.
std::atomic<int> interruption = 0;
std::atomic<int> interruptions = 0;

std::vector<char*> Pointers(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

Words EnvironmentWith(const Words& overrides) {
  Words all = overrides;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(overrides, [&](const std::string& setting) {
          return setting.starts_with(name);
        })) {
      all.emplace_back(*entry);
    }
  }
  return all;
}

std::string Contents(const Fd& file) {
  std::string text(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0), '\0');
  size_t done = 0;
  while (done < text.size()) {
    const ssize_t n = pread(file.get(), &text[done], text.size() - done, done);
    if (n <= 0) break;
    done += n;
  }
  text.resize(done);
  return text;
}

// These two return errno's value, or zero.

int Fork(const Command& command, int out, int err, pid_t& pid) {
  const runtime::BlockedSignals blocked;
  pid = fork();
  if (pid == 0) {
    dup2(command.input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC)
                           : command.input,
         0);
    if (command.capture) {
      dup2(out, 1);
      dup2(err, 2);
    }
    for (const auto& [its, ours] : command.descriptors) dup2(ours, its);
    _exit(command.in_child(command));
  }
  return pid < 0 ? errno : 0;
}

int Spawn(const Command& command, int out, int err, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (command.input < 0) {
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  } else if (command.input != 0) {
    posix_spawn_file_actions_adddup2(&actions, command.input, 0);
  }
  if (command.capture) {
    posix_spawn_file_actions_adddup2(&actions, out, 1);
    posix_spawn_file_actions_adddup2(&actions, err, 2);
  }
  for (const auto& [its, ours] : command.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, its);
  }
  if (!command.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  }
  const Words environment = EnvironmentWith(command.environment);
  const int error =
      posix_spawnp(&pid,
                   command.program.empty() ? command.words[0].c_str()
                                           : command.program.c_str(),
                   &actions, nullptr, Pointers(command.words).data(),
                   Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

Outcome Await(pid_t pid, const Command& command) {
  double time_limit = command.time_limit;
  const double start = MonotonicSeconds();
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  Outcome outcome;
  int forwarded = 0;
  int status = 0;
  rusage usage{};
  for (pid_t ended = 0; ended == 0;) {
    // Where the kernel has no pidfd, this is a short sleep.
    pollfd watch{process.get(), POLLIN, 0};
    poll(&watch, 1, process.valid() ? 50 : 1);
    ended = wait4(pid, &status, WNOHANG, &usage);
    outcome.seconds = MonotonicSeconds() - start;
    if (ended < 0) {
      outcome.exit_code = 127;
      return outcome;
    }
    if (ended > 0) break;
    if (command.in_child) {
      for (; forwarded < interruptions; ++forwarded) {
        sigqueue(pid, SIGRTMIN, {.sival_int = interruption});
      }
    } else if (interruption && forwarded == 0) {
      kill(pid, interruption);
      forwarded = 1;
      time_limit = outcome.seconds + kGraceSeconds;
    }
    if (time_limit > 0 && outcome.seconds > time_limit) {
      kill(pid, SIGKILL);
      outcome.timed_out = true;
    }
  }
  if (WIFEXITED(status)) outcome.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
  outcome.peak_bytes = int64_t{usage.ru_maxrss} * 1024;
  return outcome;
}

}  // namespace

Words Join(std::initializer_list<Words> lists) {
  Words all;
  for (const Words& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

std::string Outcome::Ending() const {
  if (signal == 0) return absl::StrCat("exit status ", exit_code);
  return absl::StrCat("signal ", signal, " (", strsignal(signal), ")");
}

absl::StatusOr<pid_t> Start(const Command& command, int out, int err) {
  pid_t pid = 0;
  errno = (command.in_child ? Fork : Spawn)(command, out, err, pid);
  if (errno != 0) return Cannot("start " + command.words[0]);
  return pid;
}

absl::StatusOr<Outcome> Run(const Command& command) {
  if (interruption) return absl::CancelledError();
  const Fd out(memfd_create("out", MFD_CLOEXEC));
  const Fd err(memfd_create("err", MFD_CLOEXEC));
  SLUICE_ASSIGN(
      const pid_t pid,
      Start(command, out.get(), (command.merges_streams ? out : err).get()));
  Outcome outcome = Await(pid, command);
  outcome.interrupted = interruption != 0;
  if (outcome.interrupted && !command.in_child) return absl::CancelledError();
  outcome.out = Contents(out);
  outcome.err = Contents(err);
  return outcome;
}

absl::StatusOr<Outcome> RunOk(const Command& command) {
  auto outcome = Run(command);
  if (!outcome.ok() || outcome->ok()) return outcome;
  return absl::InternalError(absl::StrCat(
      command.words[0], " ended with ", outcome->Ending(), "\n", outcome->err));
}

absl::Status Exec(int executable, const Words& words) {
  fexecve(executable, Pointers(words).data(), environ);
  return Cannot("start " + words[0]);
}

int Exec(const Command& command) {
  execve(command.program.c_str(), Pointers(command.words).data(),
         Pointers(EnvironmentWith(command.environment)).data());
  return errno;
}

std::optional<Path> FindProgram(const std::string& name) {
  const auto runs = [](const Path& path) {
    return access(path.c_str(), X_OK) == 0 && IsFile(path);
  };
  if (name.find('/') != std::string::npos) {
    return runs(name) ? std::optional<Path>(name) : std::nullopt;
  }
  const Words folders = absl::StrSplit(Environment("PATH"), ':');
  for (const auto& folder : folders) {
    Path path = Path(folder.empty() ? "." : folder) / name;
    if (runs(path)) return path;
  }
  return std::nullopt;
}

std::vector<int> AllowedCpus() {
  cpu_set_t allowed = {};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

double MonotonicSeconds() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

absl::Status RunJobs(const Jobs& jobs) {
  const size_t width = AllowedCpus().size();
  std::vector<absl::Status> results(jobs.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < jobs.size(); i = next++) results[i] = jobs[i]();
  };
  {
    std::vector<std::jthread> threads;
    for (size_t i = 1; i < std::min(width, jobs.size()); ++i) {
      threads.emplace_back(work);
    }
    work();
  }
  absl::Status first;
  for (const auto& result : results) first.Update(result);
  return first;
}

int WithOrderlyInterrupts(const std::function<int()>& body) {
  std::vector<int> caught;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, [](int which) {
          interruption = which;
          ++interruptions;
        }) == SIG_IGN) {
      std::signal(number, SIG_IGN);
    } else {
      caught.push_back(number);
    }
  }
  // Children's statuses are lost while SIGCHLD is ignored.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const int status = body();
  std::signal(SIGCHLD, on_child);
  for (const int number : caught) std::signal(number, SIG_DFL);
  if (interruption) std::raise(interruption);
  return status;
}

}  // namespace sluice::tools
