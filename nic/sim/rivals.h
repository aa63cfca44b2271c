// Models of the policies that Sluice's scheduler is compared with. Each request
// crosses the link once, and their queues have no limit.
#ifndef SLUICE_NIC_SIM_RIVALS_H_
#define SLUICE_NIC_SIM_RIVALS_H_

#include <memory>

#include "nic/sim/engine.h"
#include "nic/sim/simulation.h"

namespace sluice::nic::sim {

// For central, rss, steal and shinjuku. Both arguments outlive the model.
std::unique_ptr<Model> MakeRival(const Setup& setup, Engine& engine);

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_RIVALS_H_
