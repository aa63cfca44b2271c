// `sluice sim`, which has a subcommand for each simulator.
#ifndef SLUICE_TOOLS_NIC_SIMULATOR_H_
#define SLUICE_TOOLS_NIC_SIMULATOR_H_

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name
class App;
}

namespace sluice::tools {

// Adds `nic` to `sim`. It runs when `sim` is parsed, and sets `exit_status`.
void AddNicSimulator(CLI::App& sim, int& exit_status);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_SIMULATOR_H_
