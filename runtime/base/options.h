// The run-time options, which reach a program as SLUICE_* environment
// variables. The runtime and the command line both parse them here.
#ifndef SLUICE_RUNTIME_BASE_OPTIONS_H_
#define SLUICE_RUNTIME_BASE_OPTIONS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cache/policy.h"

namespace sluice::runtime {

inline constexpr int kMaxWorkers = 256;

enum class NicMode { kEmbedded, kDedicated, kOffload };
inline constexpr auto kModeNames =
    std::to_array<std::string_view>({"embedded", "dedicated", "offload"});

struct Options {
  // Threads in all, the program's own included. Unset means as many as the
  // affinity mask and the CPU quota allow.
  std::optional<int> workers;
  std::optional<std::uint64_t> stress_seed;
  // Absolute, so that they survive a chdir. Empty if not asked for.
  std::string stats_path;
  std::string trace_path;
  std::string record_path;
  std::string costs_path;
  std::string plan_path;
  // Bit d stands for placement::kDeviceKinds[d].
  std::optional<unsigned> devices;
  // Whether `mpi` is among them, and how many seconds a rank may be silent.
  bool uses_ranks = false;
  int rank_timeout = 20;
  std::optional<std::uint64_t> memory;
  std::optional<std::uint64_t> device_memory;
  cache::PolicyKind policy = cache::PolicyKind::kAuto;
  std::string spill_dir = "/var/tmp";
  bool relax = false;
  std::optional<std::uint64_t> staleness;
  // In bytes a second.
  std::optional<double> bandwidth;
  std::uint64_t seed = 0;
  NicMode nic = NicMode::kEmbedded;
  // Of the offload mode: an absolute path, a DPDK device, or empty to start
  // one.
  std::string card_address;
  // Whether cores are leased from the daemon. An empty path is its default.
  bool attach = false;
  std::string socket_path;
  int priority = 1;
  // The daemon gives its own children their lease.
  int lease_descriptor = -1;

  bool MovesOrRecordsOps() const {
    return !record_path.empty() || !plan_path.empty() ||
           devices.value_or(1) != 1 || uses_ranks || memory ||
           nic != NicMode::kEmbedded || attach || lease_descriptor >= 0;
  }
  // Whether ops should be ops and tasks, whether or not that pays on this
  // machine's cores.
  bool WantsEveryOp() const { return stress_seed || MovesOrRecordsOps(); }
};

// Stores the value of `variable`, such as "SLUICE_WORKERS", in `options`. If
// the value is bad, returns one line that gives the cause and the fix. The line
// does not name the variable, so that the caller can name it as the user did.
//
// This is not an absl::Status because users' programs must not load Abseil.
[[nodiscard]] std::optional<std::string> ParseOption(std::string_view variable,
                                                     std::string_view value,
                                                     Options& options);

// Parses every variable that is set and not empty. Returns the first problem,
// prefixed with the variable's name.
[[nodiscard]] std::optional<std::string> ParseEnvironment(Options& options);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_OPTIONS_H_
