// The subcommands of `sluice` that read a graph.
#ifndef SLUICE_TOOLS_PLAN_COMMANDS_H_
#define SLUICE_TOOLS_PLAN_COMMANDS_H_

#include <string>

#include "absl/status/status.h"
#include "tools/plan/graph_input.h"

namespace sluice::tools {

// A count of bytes beyond this could overflow.
inline constexpr double kMostBytes = 0x1p62;

struct PlanOptions {
  InputOptions input;
  std::string objective = "latency";
  std::string algorithm = "search";
  std::string format = "text";
  double seconds = 2;
  // Either asks how a recording would scale, in place of a plan.
  std::vector<int> ranks;
  std::string network;
};

absl::Status PlanCommand(const PlanOptions& options);
absl::Status ScalingCommand(const PlanOptions& options);

struct CacheOptions {
  InputOptions input;
  // Each a size, or a share of the peak footprint.
  Words capacities;
  std::string block;
  int iterations = 5;
  int window = 32;
  std::string format = "text";
};

absl::Status CacheCommand(const CacheOptions& options);

// The failure, as the graph file's.
inline absl::Status Blame(const InputOptions& input,
                          const absl::Status& status) {
  return absl::FailedPreconditionError(input.graph + ": " +
                                       std::string(status.message()));
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_COMMANDS_H_
