#include "nic/dpdk/eal.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "nic/base/status.h"

namespace sluice::nic {
namespace {

using Words = std::vector<std::string>;

bool Has(const Words& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

// The socket file on which the option's device would listen, if any.
std::string ServerSocketOf(const std::string& option) {
  const Words parts = absl::StrSplit(option, ',');
  if (parts[0].find("net_memif") == std::string::npos ||
      !Has(parts, "role=server") || !Has(parts, "socket-abstract=no")) {
    return "";
  }
  for (const std::string& part : parts) {
    if (part.starts_with("socket=")) return part.substr(part.find('=') + 1);
  }
  return "";
}

}  // namespace

// A datagram socket tells a live one from a dead one without disturbing it.
absl::Status RemoveStaleSocket(const std::string& path,
                               const std::string& fix) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0) return absl::OkStatus();
  if (!S_ISSOCK(status.st_mode)) {
    return absl::AlreadyExistsError(
        path + " exists and is not a socket; name another file");
  }
  sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool stale = connect(probe, reinterpret_cast<sockaddr*>(&address),
                             sizeof address) != 0 &&
                     errno == ECONNREFUSED;
  close(probe);
  if (stale && unlink(path.c_str()) == 0) return absl::OkStatus();
  return absl::AlreadyExistsError(path + " is in use by another process; " +
                                  fix);
}

absl::Status StartEal(Words options) {
  for (const std::string& option : options) {
    const std::string path = ServerSocketOf(option);
    if (!path.empty())
      SLUICE_TRY(RemoveStaleSocket(path, "stop it, or name another file"));
  }
  // The EAL keeps pointers to its arguments.
  static auto* const kept = new Words;
  static auto* const arguments = new std::vector<char*>;
  *kept = std::move(options);
  *arguments = {program_invocation_short_name};
  for (std::string& option : *kept) arguments->push_back(option.data());
  arguments->push_back(nullptr);
  const int count = static_cast<int>(kept->size()) + 1;
  const int parsed = rte_eal_init(count, arguments->data());
  if (parsed == count - 1) return absl::OkStatus();
  if (parsed >= 0 || rte_errno == EINVAL) {
    return absl::InvalidArgumentError(
        "the EAL does not accept its options; they go before --, and this "
        "program's after it");
  }
  return absl::UnavailableError(
      "the EAL cannot start (" + DpdkError(rte_errno) +
      "); without privileges or hugepages, give it --no-pci --no-huge -m 128 "
      "--no-shconf");
}

absl::StatusOr<std::string> MemifDevice(const std::string& name,
                                        const std::string& file, bool server) {
  std::error_code error;
  const std::string path = std::filesystem::absolute(file, error);
  if (error || path.size() >= sizeof sockaddr_un::sun_path ||
      path.find_first_of(",=[]") != std::string::npos) {
    return absl::InvalidArgumentError(
        "DPDK cannot name the socket '" + path +
        "'; its full path may have up to 107 bytes, and none of , = [ ]");
  }
  return name + ",role=" + (server ? "server" : "client") + ",socket=" + path +
         ",socket-abstract=no";
}

std::string DpdkError(int error) { return rte_strerror(std::abs(error)); }

}  // namespace sluice::nic
