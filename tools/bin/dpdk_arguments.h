// The command line that sluice-nic and sluice-testpmd share.
#ifndef SLUICE_TOOLS_BIN_DPDK_ARGUMENTS_H_
#define SLUICE_TOOLS_BIN_DPDK_ARGUMENTS_H_

#include <arpa/inet.h>

#include <algorithm>

#include "tools/bin/arguments.h"
#include "tools/nic/program.h"

namespace sluice::tools {

inline void AddDpdkOptions(CLI::App& app, DpdkOptions& options) {
  app.set_version_flag("--version", app.get_name() + " " SLUICE_VERSION);
  app.add_option_function<std::string>(
         "--ip",
         [&options](const std::string& text) {
           in_addr address = {};
           if (inet_pton(AF_INET, text.c_str(), &address) != 1)
             throw CLI::ValidationError("--ip",
                                        text + " is not an IPv4 address");
           options.card_ip = ntohl(address.s_addr);
         },
         "The card's address (default: 198.18.0.2)")
      ->type_name("ADDRESS");
  app.add_option("--queues,--rxq,--txq", options.queues,
                 "Queues on each port but the host link")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->check(CLI::Range(1, 16));
  app.add_option("--idle", options.idle,
                 "With nothing to do: nap (default), or spin for least latency")
      ->check(CLI::IsMember({"nap", "spin"}));
  app.add_option("--stats-period", options.stats_period,
                 "Print the counters every so many seconds")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--duration", options.duration,
                 "Stop after so many seconds (default: at Ctrl-C)")
      ->check(CLI::Range(0.0, 1e6));
}

// Gives the words before -- to the EAL, and the rest to `app`, as Parse does.
inline std::optional<absl::Status> ParseAfterEal(CLI::App& app,
                                                 const Words& words,
                                                 DpdkOptions& options) {
  const auto split = std::ranges::find(words, "--");
  options.eal.assign(words.begin(), split);
  Words own(split == words.end() ? split : split + 1, words.end());
  for (const std::string& word : options.eal) {
    if (word == "-h" || word == "--help" || word == "--version") own = {word};
  }
  if (options.eal.empty())
    options.eal = {"--no-pci", "--no-huge", "-m", "128", "--no-shconf"};
  app.footer(
      "In full: " + app.get_name() +
      " [EAL options] -- [OPTIONS]\nWith no EAL options, it takes "
      "--no-pci --no-huge -m 128 --no-shconf, which need no privileges.");
  return Parse(app, own, app.get_name());
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BIN_DPDK_ARGUMENTS_H_
