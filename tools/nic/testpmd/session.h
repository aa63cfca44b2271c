// One run of sluice-testpmd: opens the ports, and then takes commands from the
// options, a file and the prompt.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_SESSION_H_
#define SLUICE_TOOLS_NIC_TESTPMD_SESSION_H_

#include <string>
#include <utility>
#include <vector>

#include "tools/nic/program.h"
#include "tools/nic/testpmd/commands.h"

namespace sluice::tools {

struct TestpmdOptions {
  DpdkOptions dpdk;
  bool interactive = false;
  bool auto_start = false;
  bool tx_first = false;
  std::string file;
  std::string connect;
  std::string host_port;
  // Each option that stands for a command, and the command.
  std::vector<std::pair<std::string, Words>> commands;
};

absl::Status RunTestpmd(TestpmdOptions options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_SESSION_H_
