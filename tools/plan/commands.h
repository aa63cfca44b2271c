// The subcommands of `sluice` that read a graph.
#ifndef SLUICE_TOOLS_PLAN_COMMANDS_H_
#define SLUICE_TOOLS_PLAN_COMMANDS_H_

#include <string>

#include "absl/status/status.h"
#include "tools/plan/graph_input.h"

namespace sluice::tools {

struct PlanOptions {
  InputOptions input;
  std::string objective = "latency";
  std::string algorithm = "search";
  std::string format = "text";
  double seconds = 2;
};

absl::Status PlanCommand(const PlanOptions& options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_COMMANDS_H_
