// `sluice load`, `unload`, `status` and `top`, which talk to the daemon.
#ifndef SLUICE_TOOLS_DAEMON_CONTROL_H_
#define SLUICE_TOOLS_DAEMON_CONTROL_H_

#include <cstdint>
#include <string>

#include "runtime/base/daemon_socket.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct ControlOptions {
  std::string socket = runtime::DefaultSocket();
  std::string format = "text";
  std::string name;
  std::string function;
  std::string init;
  std::string priority = "normal";
  std::string slo;
  std::string timeout = "10s";
  std::string udp_port;
  std::uint32_t batch = 1;
  std::string interval = "1s";
  int count = 0;
};

// `compiler_words` are the files and compiler flags for `load`.
absl::Status ControlCommand(const std::string& command,
                            const ControlOptions& options,
                            const Words& compiler_words);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DAEMON_CONTROL_H_
