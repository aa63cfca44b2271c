#include "tools/inspect/verify/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP};

// What the keeper tells `verify`, in memory that they share.
struct KeeperReport {
  bool is_complete;
  int wait_status;
  double seconds;
  bool left_children;
  bool listed_new_names;
  // errno's value if the program could not start.
  int start_error;
  // An obstacle, if its reason is not empty.
  std::array<char, 2 * PATH_MAX> reason;
  std::array<char, PATH_MAX> copy;
  bool is_copy_whole;
};

std::vector<pid_t> OwnChildren() {
  std::vector<pid_t> children;
  const std::string parent = absl::StrCat("\nPPid:\t", getpid(), "\n");
  for (const Path& process : ListFolder("/proc")) {
    const pid_t pid = std::atoi(process.filename().c_str());
    if (pid > 0 &&
        ReadFileOrEmpty(process / "status").find(parent) != std::string::npos) {
      children.push_back(pid);
    }
  }
  return children;
}

// Each death makes us the parent of the next generation.
void KillDescendants() {
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    for (const pid_t child : OwnChildren()) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  }
}

class Keeper {
 public:
  Keeper(const Command& command, const sigset_t& mask, KeeperReport& report)
      : command_(command), program_mask_(mask), report_(report) {
    CloseOwnDescriptors();
    prctl(PR_SET_NAME, "verify-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    sigaddset(&heard, SIGRTMIN);
    for (const int number : kInterruptions) {
      // One that is ignored, as under nohup, stays so for the program.
      if (std::signal(number, SIG_DFL) == SIG_IGN) {
        std::signal(number, SIG_IGN);
      } else {
        sigaddset(&heard, number);
      }
    }
    signals_ = Fd(signalfd(-1, &heard, SFD_CLOEXEC));
  }

  void RunForReal() {
    Start();
    Watch();
  }

  void RunPrivately(const Privacy& privacy) {
    PrivateView view(privacy.folder, privacy.shared, privacy.copies);
    const absl::Status entered = view.Enter();
    if (privacy.snapshot) {
      if (const auto status = privacy.snapshot->ShowIn(view); !status.ok())
        return Stop({std::string(status.message())});
    }
    view.DropPrivileges();
    // If `verify` dies, that counts as an interruption.
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    std::vector<std::pair<Path, uint64_t>> opened;
    for (const InheritedFile& file : privacy.files) {
      if (!ReopenPrivately(file, view)) {
        return Stop({absl::StrCat("it inherits descriptor ", file.number,
                                  ", which cannot be opened again")});
      }
      if (file.is_writable() && !file.path.empty())
        opened.emplace_back(file.path, ContentStamp(file.path));
    }
    no_view_ = absl::StrCat("this system allows no private view of the files (",
                            entered.message(), ")");
    needs_traps_ = !view.is_entered();
    supervisor_.emplace(view, no_view_);
    Start();
    Watch();
    KillDescendants();
    // Opening a file to write copies it up, though the program may never write.
    for (const auto& [path, stamp] : opened) {
      const bool was_shown =
          privacy.snapshot != nullptr && privacy.snapshot->Holds(path);
      if (ContentStamp(path) == stamp && !was_shown) view.Forget(path);
    }
    for (const Path& path : supervisor_->driver_files() | std::views::reverse)
      view.Forget(path);
    report_.listed_new_names = supervisor_->listed_new_names();
    supervisor_.reset();
  }

 private:
  static uint64_t ContentStamp(const Path& path) {
    std::error_code ignored;
    return last_write_time(path, ignored).time_since_epoch().count() +
           file_size(path, ignored);
  }

  void Stop(const Obstacle& obstacle) {
    obstacle.reason.copy(report_.reason.data(), report_.reason.size() - 1);
    for (const auto& [path, is_whole] : obstacle.copies) {
      path.native().copy(report_.copy.data(), report_.copy.size() - 1);
      report_.is_copy_whole = is_whole;
    }
  }

  // Until it executes the program, the child shares our memory and descriptors,
  // and we wait. That is how its listener becomes ours.
  void Start() {
    std::vector<char> stack(256 << 10);
    start_ = MonotonicSeconds();
    program_ = clone(
        [](void* keeper) { return static_cast<Keeper*>(keeper)->Become(); },
        stack.data() + stack.size(),
        CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, this);
    if (program_ < 0) report_.start_error = errno;
  }

  int Become() {
    if (supervisor_) {
      listener_ = Fd(TrapPathCalls());
      if (!listener_.valid() && needs_traps_) {
        Stop({absl::StrCat("its calls cannot be watched (",
                           std::strerror(errno), "), and ", no_view_)});
        return 1;
      }
    }
    sigprocmask(SIG_SETMASK, &program_mask_, nullptr);
    report_.start_error = Exec(command_);
    return 1;
  }

  // Returns once no process is left, or the rest are not to be waited for.
  void Watch() {
    while (Reap()) {
      if (program_ == 0 && is_interrupted_) return;
      if (program_ == 0 && MonotonicSeconds() > deadline_) {
        report_.left_children = true;
        return;
      }
      std::array<pollfd, 2> watched = {
          {{signals_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
      while (poll(watched.data(), watched.size(), 100) > 0 &&
             watched[0].revents == 0 && (watched[1].revents & POLLIN)) {
        if (const auto obstacle = supervisor_->Serve(listener_.get()))
          return Stop(*obstacle);
        if (program_ == 0) break;
      }
      if (watched[0].revents != 0) Hear();
      if (is_interrupted_ && supervisor_) return;
    }
  }

  // Returns whether any process is left.
  bool Reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != program_) continue;
      program_ = 0;
      report_.wait_status = status;
      report_.seconds = MonotonicSeconds() - start_ -
                        (supervisor_ ? supervisor_->seconds() : 0);
      deadline_ = MonotonicSeconds() + kChildPatienceSeconds;
    }
    return ended == 0;
  }

  // A signal that comes to us directly was sent to the whole process group, as
  // Ctrl-C is, so the program has it already. Many programs take a second one
  // as an order to stop without saving.
  void Hear() {
    signalfd_siginfo info = {};
    if (read(signals_.get(), &info, sizeof info) < 0 ||
        info.ssi_signo == SIGCHLD) {
      return;
    }
    is_interrupted_ = true;
    if (static_cast<int>(info.ssi_signo) != SIGRTMIN) {
      ++delivered_;
    } else if (delivered_ > 0) {
      --delivered_;
    } else if (program_ > 0) {
      kill(program_, info.ssi_int);
    }
  }

  const Command& command_;
  const sigset_t program_mask_;
  KeeperReport& report_;
  Fd signals_;
  Fd listener_;
  std::optional<Supervisor> supervisor_;
  std::string no_view_;
  bool needs_traps_ = false;
  // Zero once it has ended.
  pid_t program_ = 0;
  // Moved on by the time that the supervisor takes.
  double start_ = 0;
  double deadline_ = 0;
  bool is_interrupted_ = false;
  // Signals that the program has had, and that `verify` is yet to pass on.
  int delivered_ = 0;
};

}  // namespace

absl::StatusOr<KeptRun> RunWithKeeper(Command command, InputReplay& input,
                                      const Privacy* privacy) {
  void* const pages =
      mmap(nullptr, sizeof(KeeperReport), PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return absl::ResourceExhaustedError("out of memory");
  const std::shared_ptr<KeeperReport> report(
      static_cast<KeeperReport*>(pages),
      [](KeeperReport* start) { munmap(start, sizeof *start); });
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  command.in_child = [&](const Command& own) {
    Keeper keeper(own, mask, *report);
    privacy ? keeper.RunPrivately(*privacy) : keeper.RunForReal();
    report->is_complete = true;
    return 0;
  };
  SLUICE_ASSIGN(auto outcome, input.Feed(command));
  if (outcome.interrupted) return KeptRun{std::move(outcome)};
  if (!report->is_complete) {
    return absl::InternalError("the process that watches the run ended with " +
                               outcome.Ending());
  }
  if (report->start_error != 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot start ", command.words[0], ": ",
                     std::strerror(report->start_error)));
  }
  KeptRun run{std::move(outcome), report->left_children,
              report->listed_new_names};
  const int status = report->wait_status;
  run.outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  run.outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  run.outcome.seconds = report->seconds;
  if (report->reason[0] != '\0') {
    run.obstacle = {report->reason.data()};
    if (report->copy[0] != '\0')
      run.obstacle->copies[report->copy.data()] = report->is_copy_whole;
  }
  return run;
}

}  // namespace sluice::tools
