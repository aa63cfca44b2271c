// A rank's part of a call should use all of that rank's cores. This cuts it
// into tasks for the rank's own scheduler, and waits for them.
#ifndef SLUICE_RUNTIME_CLUSTER_RUNNER_H_
#define SLUICE_RUNTIME_CLUSTER_RUNNER_H_

#include <unordered_map>

#include "runtime/cluster/command.h"
#include "runtime/window/window.h"

namespace sluice::runtime {

class Runner {
 public:
  // The code outlives it.
  explicit Runner(const CodeMap& code) : code_(code) {}

  // Returns when the box has run. Requires an empty window, whose errno and
  // flags have been taken.
  Report Run(const Command& command, Window& window, int cores, OpNotes notes);

 private:
  const CodeMap& code_;
  std::unordered_map<CodeName, placement::CostModel> models_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_RUNNER_H_
