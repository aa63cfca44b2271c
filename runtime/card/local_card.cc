#include "runtime/card/local_card.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nic/dpdk/eal.h"

namespace sluice::runtime {
namespace {

struct Launch {
  std::vector<char*> arguments{};
  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
  pid_t process = 0;
  int error = ECHILD;
};

// A go-between starts the card and ends, which orphans it. Made with no exit
// signal, the go-between is hidden from the program's own waits.
void LaunchOrphan(Launch& launch) {
  const auto go_between = [](void* argument) {
    auto& shared = *static_cast<Launch*>(argument);
    shared.error =
        posix_spawn(&shared.process, shared.arguments[0], &shared.files,
                    &shared.attributes, shared.arguments.data(), environ);
    return 0;
  };
  std::vector<std::max_align_t> stack(4096);
  const pid_t child = clone(go_between, std::to_address(stack.end()),
                            CLONE_VM | CLONE_VFORK, &launch);
  if (child < 0) {
    launch.error = errno;
  } else {
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WCLONE));
  }
}

}  // namespace

std::vector<std::string> EalOptions(const std::vector<int>& cpus, int megabytes,
                                    const std::vector<std::string>& vdevs,
                                    const std::vector<std::string>& pci) {
  std::vector<std::string> options = {
      "--lcores", absl::StrCat("0@(", absl::StrJoin(cpus, ","), ")"),
      "--no-telemetry"};
  if (pci.empty()) {
    options.insert(options.end(), {"--no-pci", "--no-huge", "-m",
                                   std::to_string(megabytes), "--no-shconf"});
  } else {
    options.emplace_back("--in-memory");
  }
  for (const std::string& device : pci)
    options.insert(options.end(), {"-a", device});
  for (const std::string& device : vdevs)
    options.insert(options.end(), {"--vdev", device});
  return options;
}

absl::StatusOr<std::vector<std::string>> EalOptionsForCard(
    const std::vector<int>& cpus, int megabytes, const std::string& address) {
  if (address.starts_with("net_"))
    return EalOptions(cpus, megabytes, {address});
  if (!address.starts_with('/'))
    return EalOptions(cpus, megabytes, {}, {address});
  const auto device = nic::MemifDevice("net_memif_card", address, false);
  if (!device.ok()) return device.status();
  return EalOptions(cpus, megabytes, {*device});
}

LocalCard::~LocalCard() {
  if (folder_.empty()) return;
  unlink(socket().c_str());
  unlink(log().c_str());
  rmdir(folder_.c_str());
}

absl::Status LocalCard::Start(const std::string& program,
                              std::vector<std::string> words,
                              const std::vector<std::string>& options) {
  const char* preferred = secure_getenv("TMPDIR");
  for (const char* parent : {preferred == nullptr ? "" : preferred, "/tmp"}) {
    std::string folder = std::string(parent) + "/sluice-XXXXXX";
    if (!folder_.empty() || parent[0] != '/' ||
        !nic::MemifDevice("", folder + "/card", true).ok() ||
        mkdtemp(folder.data()) == nullptr) {
      continue;
    }
    folder_ = folder;
  }
  if (folder_.empty())
    return absl::UnavailableError("neither TMPDIR nor /tmp takes its socket");

  words.insert(words.begin(), program);
  words.insert(words.end(), {"--", "--listen", socket(), "--once"});
  words.insert(words.end(), options.begin(), options.end());
  Launch launch;
  for (std::string& word : words) launch.arguments.push_back(word.data());
  launch.arguments.push_back(nullptr);
  posix_spawn_file_actions_init(&launch.files);
  posix_spawnattr_init(&launch.attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&launch.files);
    posix_spawnattr_destroy(&launch.attributes);
  };
  // It holds none of the program's pipes, and gets none of its terminal's
  // signals.
  posix_spawn_file_actions_addclosefrom_np(&launch.files, 0);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    posix_spawn_file_actions_addopen(&launch.files, stream, "/dev/null", O_RDWR,
                                     0);
  }
  posix_spawn_file_actions_addopen(&launch.files, STDERR_FILENO, log().c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&launch.attributes, &none);
  posix_spawnattr_setflags(&launch.attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  LaunchOrphan(launch);
  process_ = launch.process;
  return launch.error == 0
             ? absl::OkStatus()
             : absl::UnavailableError("cannot start " + program + " (" +
                                      std::strerror(launch.error) + ")");
}

absl::Status LocalCard::Check() const {
  if (process_ == 0 || kill(process_, 0) == 0) return absl::OkStatus();
  std::ifstream words(log());
  std::string last;
  for (std::string line; std::getline(words, line);) last = line;
  return absl::UnavailableError("its process has ended (" + last + ")");
}

}  // namespace sluice::runtime
