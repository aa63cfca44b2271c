#include "runtime/daemon/supervisor/child.h"

#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nic/base/clock.h"
#include "runtime/daemon/base/log.h"

namespace sluice::daemon {
namespace {

constexpr int kChildPollMs = 50;
// For a process to flush its files.
constexpr Nanos kExitGrace = 2'000'000'000;
constexpr std::size_t kLongestLine = 1024;
constexpr std::size_t kLinesKept = 3;
// Reads of 4 KiB that empty a pipe.
constexpr int kLastReads = 16;

// The daemon's own, without what would make a service a program of its own.
std::vector<std::string> Environment(int cores) {
  std::vector<std::string> settings = {
      absl::StrCat("SLUICE_LEASE=", static_cast<int>(kLeaseDescriptor)),
      absl::StrCat("SLUICE_WORKERS=", cores)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (!setting.starts_with("NOTIFY_SOCKET=") &&
        (!setting.starts_with("SLUICE_") ||
         setting.starts_with("SLUICE_STRESS="))) {
      settings.emplace_back(setting);
    }
  }
  return settings;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](std::string& word) { return word.data(); });
  return pointers;
}

absl::StatusOr<std::shared_ptr<Service>> MakeService(
    const Config& config, const std::vector<int>& cpus, const Spec& spec) {
  SLUICE_ASSIGN(const Layout layout, LayOut(spec));
  const int cores = static_cast<int>(cpus.size());
  const auto own = std::span(cpus).first(spec.shared_state.empty() ? cores : 1);
  SLUICE_ASSIGN(ServiceQueues queues, ServiceQueues::Create(layout, own));
  absl::StatusOr<Grants> grants = Grants::Create(
      {.cores = cores,
       .longest_task = spec.priority == 0 ? 0 : config.longest_task,
       .has_pinned_submitters = true,
       .runs_when_idle = false});
  SLUICE_TRY(grants.status());
  for (int core = 0; core < cores; ++core)
    grants->SetSubmitter(core, true, cpus[core]);
  return std::make_shared<Service>(
      Service{spec, layout, std::move(queues), *std::move(grants)});
}

}  // namespace

struct Child::EndRequest {
  const Fd bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex;
  absl::Status cause;
};

absl::StatusOr<std::unique_ptr<Child>> Child::Start(
    const Config& config, const std::vector<int>& cpus, const Spec& spec,
    const std::filesystem::path& library,
    const std::function<bool()>& is_cancelled) {
  std::unique_ptr<Child> child(new Child);
  SLUICE_ASSIGN(child->service_, MakeService(config, cpus, spec));
  child->end_request_ = std::make_shared<EndRequest>();
  if (!child->end_request_->bell.valid()) return Cannot("make an eventfd");
  child->service_->end = [request =
                              child->end_request_](const absl::Status& cause) {
    const std::lock_guard lock(request->mutex);
    request->cause = cause;
    eventfd_write(request->bell.get(), 1);
  };
  SLUICE_TRY(child->Spawn(config, cpus, library));
  SLUICE_TRY(child->AwaitReady(config.init_timeout, is_cancelled));
  return child;
}

absl::Status Child::Spawn(const Config& config, const std::vector<int>& cpus,
                          const std::filesystem::path& library) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Cannot("make a socket pair");
  control_ = Fd(ends[0]);
  const Fd its_control(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Cannot("make a pipe");
  output_ = Fd(ends[0]);
  const Fd its_output(ends[1]);
  fcntl(output_.get(), F_SETFL, O_NONBLOCK);

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  // From STDOUT_FILENO to kLeaseDescriptor. Each is first moved out of the way.
  const std::array given = {
      its_output.get(),           its_output.get(),
      its_control.get(),          service_->queues.page_fd(),
      service_->queues.bell_fd(), service_->grants.fd()};
  std::vector<Fd> copies;
  for (const int fd : given) {
    const Fd& copy =
        copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, kLeaseDescriptor + 1));
    if (!copy.valid()) return Cannot("copy a descriptor");
    posix_spawn_file_actions_adddup2(&files, copy.get(),
                                     static_cast<int>(copies.size()));
  }
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addclosefrom_np(&files, kLeaseDescriptor + 1);
  // In a group of its own, it gets none of the terminal's signals.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                            POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF);
  std::vector<std::string> words = {config.root / "libexec/sluice-service",
                                    library, service_->spec.folder};
  std::vector<std::string> environment =
      Environment(static_cast<int>(cpus.size()));
  pid_t pid = 0;
  errno = posix_spawn(&pid, words[0].c_str(), &files, &attributes,
                      Pointers(words).data(), Pointers(environment).data());
  if (errno != 0) return Cannot("start " + words[0]);
  service_->pid = pid;
  process_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  return process_.valid() ? absl::OkStatus() : Cannot("watch a process");
}

Child::~Child() {
  if (service_ == nullptr || service_->pid == 0) return;
  // Until it is reaped, its number is nobody else's.
  kill(-service_->pid, SIGKILL);
  kill(service_->pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(service_->pid, nullptr, 0));
}

absl::Status Child::AwaitReady(Nanos limit,
                               const std::function<bool()>& is_cancelled) {
  for (const Nanos start = nic::Now(); nic::Now() - start < limit;) {
    const Event event = NextEvent(kChildPollMs);
    if (event == Event::kReady) {
      last_lines_.clear();
      return absl::OkStatus();
    }
    if (event == Event::kEnded) {
      const std::string ending = Ending();
      return absl::FailedPreconditionError(absl::StrCat(
          "it ", ending, " before it was ready",
          last_lines_.empty() ? "" : ": ", absl::StrJoin(last_lines_, "; ")));
    }
    if (is_cancelled()) return absl::CancelledError("its start was cancelled");
  }
  return absl::DeadlineExceededError(
      "it was not ready within the init timeout of " + DescribeTime(limit));
}

absl::Status Child::Wait() {
  Event event = Event::kNone;
  while (event == Event::kNone) event = NextEvent(-1);
  if (event == Event::kEnded) return absl::InternalError("it " + Ending());
  {
    const std::lock_guard lock(end_request_->mutex);
    if (!end_request_->cause.ok()) return end_request_->cause;
  }
  control_ = Fd();
  for (const Nanos start = nic::Now(); nic::Now() - start < kExitGrace;) {
    if (NextEvent(kChildPollMs) == Event::kEnded) break;
  }
  return absl::OkStatus();
}

Child::Event Child::NextEvent(int milliseconds) {
  std::array<pollfd, 4> watched = {
      {{output_.get(), POLLIN, 0},
       {awaits_ready_ ? control_.get() : -1, POLLIN, 0},
       {awaits_request_ ? end_request_->bell.get() : -1, POLLIN, 0},
       {process_.get(), POLLIN, 0}}};
  if (poll(watched.data(), watched.size(), milliseconds) <= 0)
    return Event::kNone;
  if (watched[0].revents != 0) ReadOutput();
  if (watched[1].revents != 0) {
    awaits_ready_ = false;
    char byte = 0;
    if (read(control_.get(), &byte, 1) == 1) return Event::kReady;
  }
  if (watched[2].revents != 0) {
    awaits_request_ = false;
    return Event::kAskedToEnd;
  }
  if (watched[3].revents == 0) return Event::kNone;
  for (int i = 0; i < kLastReads && ReadOutput();) ++i;
  if (!partial_line_.empty()) TakeLine(std::exchange(partial_line_, ""));
  return Event::kEnded;
}

bool Child::ReadOutput() {
  std::array<char, 4096> room;
  const ssize_t size = read(output_.get(), room.data(), room.size());
  if (size == 0) output_ = Fd();
  for (const char c : std::span(room).first(std::max<ssize_t>(size, 0))) {
    if (c != '\n') partial_line_ += c;
    if (c == '\n' || partial_line_.size() == kLongestLine)
      TakeLine(std::exchange(partial_line_, ""));
  }
  return size > 0;
}

void Child::TakeLine(const std::string& line) {
  Log(Level::kInfo, "output",
      {{"service", service_->spec.name}, {"text", line}});
  last_lines_.push_back(Printable(line));
  if (last_lines_.size() > kLinesKept) last_lines_.pop_front();
}

// Requires that the process has ended, and leaves it to be reaped.
std::string Child::Ending() {
  siginfo_t info = {};
  waitid(P_PID, service_->pid, &info, WEXITED | WNOWAIT);
  if (info.si_code == CLD_EXITED)
    return absl::StrCat("exited with status ", info.si_status);
  return absl::StrCat("died of signal ", info.si_status, " (",
                      strsignal(info.si_status), ")");
}

}  // namespace sluice::daemon
