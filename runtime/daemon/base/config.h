// The daemon's settings come from a command line and a file. This is their
// checked form, which the rest of the daemon can trust.
#ifndef SLUICE_RUNTIME_DAEMON_BASE_CONFIG_H_
#define SLUICE_RUNTIME_DAEMON_BASE_CONFIG_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nic/core/types.h"
#include "runtime/base/options.h"

namespace sluice::daemon {

using Mode = runtime::NicMode;
using runtime::kModeNames;

struct Address {
  std::string Text() const { return host + ":" + std::to_string(port); }

  std::string host;  // A number, in brackets for IPv6.
  int port = 0;      // 0 is any.
  // If another process has a default address, the daemon does without it.
  bool is_default = false;
};

struct Config {
  // The folder that holds bin/, lib/ and libexec/.
  std::filesystem::path root;
  std::filesystem::path socket;
  std::filesystem::path state;
  std::optional<Address> listen = Address{"127.0.0.1", 8001, true};
  std::optional<Address> metrics = Address{"127.0.0.1", 8002, true};
  // As PEM. Each may be empty.
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_ca;

  std::vector<int> cpus;
  Mode mode = Mode::kEmbedded;
  // Of the offload mode: an absolute path, a DPDK device, or empty to start
  // one.
  std::string card;
  bool spins = false;

  // Of the kernel's UDP sockets, and of DPDK's ports. In the host's byte order.
  std::uint32_t udp_address = 0x7f000001;
  std::uint32_t ip = 0xc6120002;
  std::vector<std::string> vdevs;
  std::vector<std::string> pci;
  std::vector<std::string> eal;

  std::uint32_t queue_limit = 1024;
  nic::Nanos longest_task = 200'000;
  nic::Nanos init_timeout = 300'000'000'000;
  nic::Nanos drain_timeout = 30'000'000'000;
};

inline std::string DescribeIp(std::uint32_t ip) {
  std::string text = std::to_string(ip >> 24);
  for (const int shift : {16, 8, 0})
    text.append(".").append(std::to_string(ip >> shift & 255));
  return text;
}

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_BASE_CONFIG_H_
