// Reads a graph in any format that `sluice plan` and `sluice sim cache` take.
#ifndef SLUICE_TOOLS_PLAN_GRAPH_INPUT_H_
#define SLUICE_TOOLS_PLAN_GRAPH_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "placement/plan/op_graph.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct InputOptions {
  // "-" is standard input.
  std::string graph;
  std::string machine;
  // Each is NAME=VALUE.
  Words bindings;
  bool keeps_one_iteration = false;
};

struct Input {
  placement::OpGraph graph;
  // Of every time in the graph.
  std::string time_unit = "s";
  // Whether the ops have the times of a recording's clock.
  bool is_recorded = false;
  // What the user should know about the graph, and about its machine.
  Words notes;
  Words machine_notes;
};

// The error names the file and the place in it.
absl::StatusOr<Input> ReadInput(const InputOptions& options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_GRAPH_INPUT_H_
