#include "runtime/card/open_card.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

std::vector<char*> Environment() {
  std::vector<char*> variables;
  for (char** at = environ; at != nullptr && *at != nullptr; ++at)
    variables.push_back(*at);
  return variables;
}

// The EAL and its drivers take the process for their own. This puts back what
// they change, and their threads inherit a mask that blocks every signal.
class EalShield {
 public:
  EalShield() {
    sched_getaffinity(0, sizeof cpus_, &cpus_);
    getrlimit(RLIMIT_NOFILE, &files_);
    // A standard stream that is closed must not become one of the EAL's files.
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
      if (fcntl(stream, F_GETFD) < 0) stand_ins_[stream] = open("/", O_PATH);
    }
  }
  EalShield(const EalShield&) = delete;
  EalShield& operator=(const EalShield&) = delete;
  ~EalShield() {
    for (const int stand_in : stand_ins_) {
      if (stand_in >= 0) close(stand_in);
    }
    RestoreEnvironment();
    opterr = opterr_;
    setrlimit(RLIMIT_NOFILE, &files_);
    sched_setaffinity(0, sizeof cpus_, &cpus_);
  }

 private:
  void RestoreEnvironment() const {
    for (char* variable : variables_) {
      char** at = environ;
      while (*at != nullptr && *at != variable) ++at;
      if (*at == nullptr) putenv(variable);
    }
    for (std::size_t i = 0; environ != nullptr && environ[i] != nullptr;) {
      const std::string_view variable = environ[i];
      char name[256] = {};
      variable.substr(0, variable.find('=')).copy(name, sizeof name - 1);
      const bool known =
          std::ranges::find(variables_, environ[i]) != variables_.end();
      if (!known) unsetenv(name);
      if (environ[i] == variable.data()) ++i;
    }
  }

  const Uncancellable uncancellable_;
  const BlockedSignals signals_;
  const std::vector<char*> variables_ = Environment();
  const int opterr_ = opterr;
  std::array<int, 3> stand_ins_ = {-1, -1, -1};
  cpu_set_t cpus_ = {};
  rlimit files_ = {};
};

}  // namespace

std::string RuntimeFolder() {
  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(&RuntimeFolder), &info);
  const std::string path = info.dli_fname == nullptr ? "" : info.dli_fname;
  return path.substr(0, path.rfind('/') + 1);
}

nic::Relay* OpenCard(const std::string& address, const cpu_set_t& cpus,
                     nic::RelayCounts& counts) {
  const std::string folder = RuntimeFolder();
  const std::string module_path = folder + "libsluice_offload.so";
  const std::string program = folder + "../bin/sluice-nic";
  CardRequest request = {address.c_str(), program.c_str(), &cpus, &counts, {}};
  const EalShield undisturbed;
  void* module = dlopen(module_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  auto* open_card = reinterpret_cast<decltype(&sluice_open_card)>(
      module == nullptr ? nullptr : dlsym(module, "sluice_open_card"));
  nic::Relay* relay = open_card == nullptr ? nullptr : open_card(&request);
  if (relay == nullptr) {
    counts.taken_over = true;
    dprintf(STDERR_FILENO, "sluice: no card: %s; the host schedules instead\n",
            open_card == nullptr ? dlerror() : request.problem);
  }
  return relay;
}

}  // namespace sluice::runtime
