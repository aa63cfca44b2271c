// The program that runs on the card: opens its ports, and polls them.
#ifndef SLUICE_TOOLS_NIC_SERVE_H_
#define SLUICE_TOOLS_NIC_SERVE_H_

#include <string>

#include "tools/nic/program.h"

namespace sluice::tools {

struct CardOptions {
  DpdkOptions dpdk;
  std::string listen;
  int host_port = -1;
  nic::TaskId requests = 4096;
  bool once = false;
  std::string stats;
};

// Returns when the options, or a signal, say to stop.
absl::Status RunCard(CardOptions options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_SERVE_H_
