// Two services' threads submit seeded random graphs to a home and wait for
// them.
#ifndef SLUICE_TESTS_NIC_MODES_RANDOM_GRAPHS_H_
#define SLUICE_TESTS_NIC_MODES_RANDOM_GRAPHS_H_

#include "nic/modes/relay.h"

namespace sluice::nic {

struct GraphRun {
  int workers = 1;
  bool dedicated = false;
  Relay* relay = nullptr;
  int rounds = 30;
  // With a budget, in blocks, tasks use some. It checks that those are
  // resident, that the budget holds, and that exactly the dirty ones are
  // written back.
  std::uint32_t budget = 0;
  cache::PolicyKind policy = cache::PolicyKind::kAuto;
  // Tasks that were submitted by then lose their blocks, so it checks none.
  bool card_may_die = false;
};

// Fails the test unless each task runs once, after its predecessors. Returns
// the number of tasks.
int RunRandomGraphs(const GraphRun& run);

}  // namespace sluice::nic

#endif  // SLUICE_TESTS_NIC_MODES_RANDOM_GRAPHS_H_
