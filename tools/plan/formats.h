// The JSON formats. Every function throws BadInput.
#ifndef SLUICE_TOOLS_PLAN_FORMATS_H_
#define SLUICE_TOOLS_PLAN_FORMATS_H_

#include "placement/plan/op_graph.h"
#include "tools/plan/graph_input.h"
#include "tools/plan/json_field.h"

namespace sluice::tools {

// Requires a "version" of 1, if there is one.
void CheckVersion(const Field& file);

placement::Machine ReadMachine(const Field& machine, Words& notes);

// Each fills in `input`, and keeps its machine if that has devices already.
void ReadGraphFile(const Field& file, Input& input);
// The format of Tarnawski et al.'s dnn-partitioning.
void ReadPartitioningFile(const Field& file, Input& input);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_FORMATS_H_
