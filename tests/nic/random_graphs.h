// Two services' threads submit seeded random graphs to a home and wait for
// them.
#ifndef SLUICE_TESTS_NIC_RANDOM_GRAPHS_H_
#define SLUICE_TESTS_NIC_RANDOM_GRAPHS_H_

#include "nic/relay.h"

namespace sluice::nic {

struct GraphRun {
  int workers = 1;
  bool dedicated = false;
  Relay* relay = nullptr;
  int rounds = 30;
};

// Fails the test unless each task runs once, after its predecessors. Returns
// the number of tasks.
int RunRandomGraphs(const GraphRun& run);

}  // namespace sluice::nic

#endif  // SLUICE_TESTS_NIC_RANDOM_GRAPHS_H_
