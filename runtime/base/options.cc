#include "runtime/base/options.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "cache/size.h"
#include "placement/devices/cost_book.h"
#include "runtime/base/daemon_socket.h"

namespace sluice::runtime {
namespace {

using Problem = std::optional<std::string>;

// Control characters are masked, so that a message stays on one line.
std::string Quote(std::string_view value) {
  std::string text = "'";
  for (const char c : value) {
    text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return text + "'";
}

std::optional<std::uint64_t> ParseNumber(std::string_view text) {
  std::uint64_t number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] =
      std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

Problem ParseWorkers(std::string_view value, Options& options) {
  const std::optional<std::uint64_t> count = ParseNumber(value);
  if (!count || *count < 1 || *count > kMaxWorkers) {
    return Quote(value) + " is not a worker count; give a whole number from " +
           "1 to " + std::to_string(kMaxWorkers);
  }
  options.workers = static_cast<int>(*count);
  return std::nullopt;
}

template <auto kField>
Problem ParseSeed(std::string_view value, Options& options) {
  const std::optional<std::uint64_t> number = ParseNumber(value);
  if (!number)
    return Quote(value) + " is not a seed; give a whole number, such as 1";
  const std::uint64_t seed = *number;
  options.*kField = seed;
  return std::nullopt;
}

template <auto kField>
Problem ParseFlag(std::string_view value, Options& options) {
  options.*kField = value == "1";
  if (value == "1" || value == "0") return std::nullopt;
  return Quote(value) + " is neither 1 nor 0";
}

// Returns 0 if a file can be written at the absolute `path`, else an errno.
int WriteError(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return faccessat(AT_FDCWD, path.c_str(), W_OK, 0) == 0 ? 0 : errno;
  }
  if (errno != ENOENT) return errno;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  return faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, 0) == 0 ? 0 : errno;
}

// Returns 0, or an errno.
int MakeAbsolute(std::string_view name, std::string& path) {
  path = name;
  if (path.starts_with('/')) return 0;
  std::array<char, PATH_MAX> folder = {};
  if (getcwd(folder.data(), folder.size()) == nullptr) return errno;
  path = std::string(folder.data()) + "/" + path;
  return 0;
}

template <auto kField>
Problem ParseOutputPath(std::string_view value, Options& options) {
  std::string path;
  int error = MakeAbsolute(value, path);
  if (error == 0) error = WriteError(path);
  if (error != 0) {
    return "cannot write " + Quote(value) + " (" + std::strerror(error) +
           "); name a file in a writable folder";
  }
  options.*kField = std::move(path);
  return std::nullopt;
}

Problem ParseStaleness(std::string_view value, Options& options) {
  options.staleness = ParseNumber(value);
  if (options.staleness) return std::nullopt;
  return Quote(value) + " is not a number of rounds; give one such as 0 or 3";
}

Problem ParseBandwidth(std::string_view value, Options& options) {
  options.bandwidth = cache::ParseRate(value);
  if (options.bandwidth) return std::nullopt;
  return Quote(value) + " is not a rate; give one such as 1Gb/s or 100MB/s";
}

Problem ParsePlan(std::string_view value, Options& options) {
  options.plan_path = value;
  if (faccessat(AT_FDCWD, options.plan_path.c_str(), R_OK, 0) == 0)
    return std::nullopt;
  return "cannot read " + Quote(value) + " (" + std::strerror(errno) +
         "); name a file from 'sluice plan --format json'";
}

Problem ParseDevices(std::string_view value, Options& options) {
  constexpr const char* kFix =
      "; use cpu, opencl, cuda or mpi, with commas between";
  unsigned devices = 0;
  options.uses_ranks = false;
  for (std::size_t begin = 0; begin <= value.size();) {
    const std::size_t end = std::min(value.find(',', begin), value.size());
    std::string_view name = value.substr(begin, end - begin);
    while (name.starts_with(' ')) name.remove_prefix(1);
    while (name.ends_with(' ')) name.remove_suffix(1);
    const auto* const kind = std::ranges::find(placement::kDeviceKinds, name);
    if (name == "mpi") {
      options.uses_ranks = true;
    } else if (kind == placement::kDeviceKinds.end()) {
      return Quote(name) + " is not a device" + kFix;
    } else {
      devices |= 1U << (kind - placement::kDeviceKinds.begin());
    }
    begin = end + 1;
  }
  if (options.uses_ranks && devices > 1)
    return "ranks compute on their CPUs only; use cpu,mpi";
  options.devices = devices;
  return std::nullopt;
}

Problem ParseRankTimeout(std::string_view value, Options& options) {
  const std::optional<std::uint64_t> seconds = ParseNumber(value);
  if (!seconds || *seconds > 86400) {
    return Quote(value) + " is not a number of seconds; give one up to " +
           "86400, or 0 to wait for ever";
  }
  options.rank_timeout = static_cast<int>(*seconds);
  return std::nullopt;
}

// Such as 03:00.0 or 0000:03:00.0, perhaps with a driver's arguments.
bool IsPciAddress(std::string_view address) {
  address = address.substr(0, address.find(','));
  return address.size() >= 7 && address[address.size() - 2] == '.' &&
         address[address.size() - 5] == ':' &&
         address.find_first_not_of("0123456789abcdefABCDEF:.") == address.npos;
}

Problem ParseNic(std::string_view value, Options& options) {
  constexpr std::string_view kPrefix = "offload:";
  options.card_address.clear();
  const auto* const named = std::ranges::find(kModeNames, value);
  options.nic = std::min(static_cast<NicMode>(named - kModeNames.begin()),
                         NicMode::kOffload);
  if (named != kModeNames.end()) return std::nullopt;
  if (!value.starts_with(kPrefix) || value == kPrefix) {
    return Quote(value) + " is not a scheduler mode; use embedded, " +
           "dedicated, offload or offload:ADDRESS";
  }
  const std::string_view address = value.substr(kPrefix.size());
  if (address.starts_with("net_") || IsPciAddress(address)) {
    options.card_address = address;
    return std::nullopt;
  }
  if (const int error = MakeAbsolute(address, options.card_address))
    return "cannot find " + Quote(address) + " (" + std::strerror(error) + ")";
  return std::nullopt;
}

Problem ParseBudget(std::string_view value, std::uint64_t least,
                    const char* least_text,
                    std::optional<std::uint64_t>& budget) {
  budget = cache::ParseSize(value);
  if (!budget)
    return Quote(value) + " is not a size; give one such as 256M or 1.5G";
  if (*budget >= least) return std::nullopt;
  return Quote(value) + " is less than one task needs; the minimum is " +
         least_text;
}

Problem ParseMemory(std::string_view value, Options& options) {
  return ParseBudget(value, 4 << 20, "4M", options.memory);
}

Problem ParseDeviceMemory(std::string_view value, Options& options) {
  return ParseBudget(value, 4 << 10, "4K", options.device_memory);
}

Problem ParseEvict(std::string_view value, Options& options) {
  const std::optional<cache::PolicyKind> policy = cache::FindPolicy(value);
  if (!policy)
    return Quote(value) +
           " is not a policy; use auto, lru, lrc, lerc or distance";
  options.policy = *policy;
  return std::nullopt;
}

Problem ParseSpillDir(std::string_view value, Options& options) {
  int error = MakeAbsolute(value, options.spill_dir);
  if (error == 0 && faccessat(AT_FDCWD, (options.spill_dir + "/.").c_str(),
                              W_OK | X_OK, 0) != 0)
    error = errno;
  if (error == 0) return std::nullopt;
  return "cannot write in " + Quote(value) + " (" + std::strerror(error) +
         "); name a writable folder";
}

Problem ParseSocket(std::string_view value, Options& options) {
  options.socket_path = value;
  return std::nullopt;
}

Problem ParsePriority(std::string_view value, Options& options) {
  const std::optional<int> priority = FindPriority(value);
  if (!priority)
    return Quote(value) + " is not a priority; use high, normal, low or batch";
  options.priority = *priority;
  return std::nullopt;
}

Problem ParseLease(std::string_view value, Options& options) {
  const std::optional<std::uint64_t> number = ParseNumber(value);
  if (!number || *number > INT_MAX) return "only sluiced sets it; leave it out";
  options.lease_descriptor = static_cast<int>(*number);
  return std::nullopt;
}

struct Variable {
  const char* name;
  Problem (*parse)(std::string_view value, Options& options);
};

constexpr auto kVariables = std::to_array<Variable>({
    {"SLUICE_WORKERS", ParseWorkers},
    {"SLUICE_STRESS", ParseSeed<&Options::stress_seed>},
    {"SLUICE_STATS", ParseOutputPath<&Options::stats_path>},
    {"SLUICE_TRACE", ParseOutputPath<&Options::trace_path>},
    {"SLUICE_DEVICES", ParseDevices},
    {"SLUICE_RANK_TIMEOUT", ParseRankTimeout},
    {"SLUICE_NIC", ParseNic},
    {"SLUICE_MEMORY", ParseMemory},
    {"SLUICE_DEVICE_MEMORY", ParseDeviceMemory},
    {"SLUICE_EVICT", ParseEvict},
    {"SLUICE_SPILL_DIR", ParseSpillDir},
    {"SLUICE_RECORD", ParseOutputPath<&Options::record_path>},
    {"SLUICE_COSTS", ParseOutputPath<&Options::costs_path>},
    {"SLUICE_PLAN", ParsePlan},
    {"SLUICE_RELAX", ParseFlag<&Options::relax>},
    {"SLUICE_STALENESS", ParseStaleness},
    {"SLUICE_BANDWIDTH", ParseBandwidth},
    {"SLUICE_SEED", ParseSeed<&Options::seed>},
    {"SLUICE_ATTACH", ParseFlag<&Options::attach>},
    {"SLUICE_SOCKET", ParseSocket},
    {"SLUICE_PRIORITY", ParsePriority},
    {"SLUICE_LEASE", ParseLease},
});

}  // namespace

Problem ParseOption(std::string_view variable, std::string_view value,
                    Options& options) {
  for (const Variable& known : kVariables) {
    if (variable == known.name) return known.parse(value, options);
  }
  return Quote(variable) + " is not a run-time option; leave it out";
}

Problem ParseEnvironment(Options& options) {
  for (const Variable& known : kVariables) {
    // A set-user-ID program must not write files that its caller names.
    const char* value = secure_getenv(known.name);
    if (value == nullptr || *value == '\0') continue;
    if (const Problem problem = known.parse(value, options)) {
      return std::string(known.name) + ": " + *problem;
    }
  }
  if (options.staleness && !options.relax)
    return "--staleness changes results, so it needs --relax (SLUICE_RELAX=1)";
  if (options.bandwidth && !options.staleness)
    return "--bandwidth is for stale updates, so it needs --staleness";
  if (options.uses_ranks && !options.plan_path.empty())
    return "SLUICE_PLAN: a plan names no ranks; leave it out, or leave out mpi";
  return std::nullopt;
}

}  // namespace sluice::runtime
