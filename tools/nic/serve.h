// The card's poll loop.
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
void Serve(const CardOptions& options, nic::PortSet& ports, nic::Card& card);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_SERVE_H_
