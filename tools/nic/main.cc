// sluice-nic, the program that runs on the card.

#include <CLI/CLI.hpp>
#include <fstream>
#include <nlohmann/json.hpp>

#include "nic/dpdk/eal.h"
#include "nic/wire/memory_link.h"
#include "tools/nic/serve.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const nic::Counters& counters, Json object) {
  for (const auto& [name, value] : counters) object[name] = value;
  return object;
}

Json ToJson(const nic::Card& card) {
  Json all = ToJson(card.counters(), {{"version", 1}});
  all["services"] = Json::array();
  for (nic::ServiceId service = 0; service < nic::kMaxServices; ++service) {
    if (const nic::Counters own = card.counters(service); !own.empty())
      all["services"].push_back(ToJson(own, {{"service", service}}));
  }
  return all;
}

absl::Status Run(CardOptions options) {
  if (options.once && options.listen.empty() && options.host_port < 0)
    return absl::InvalidArgumentError("--once needs --listen or --host-port");
  std::ofstream stats;
  if (!options.stats.empty()) stats.open(options.stats);
  if (!options.stats.empty() && !stats)
    return absl::InvalidArgumentError("--stats: cannot write " + options.stats);
  if (!options.listen.empty()) {
    const auto device =
        nic::MemifDevice("net_memif_host", options.listen, true);
    SLUICE_TRY(device.status());
    options.dpdk.eal.insert(options.dpdk.eal.end(), {"--vdev", *device});
  }
  SLUICE_TRY(StartDpdk(options.dpdk.eal));
  if (!options.listen.empty()) {
    options.host_port = nic::Port::Find("net_memif_host");
    if (options.host_port < 0)
      return absl::UnavailableError("cannot listen on " + options.listen);
  }
  SLUICE_TRY(options.host_port < 0
                 ? CheckPort("nothing to serve", 0)
                 : CheckPort("--host-port", options.host_port));
  nic::PortSet ports;
  SLUICE_TRY(ports.Open(options.dpdk.queues, options.host_port));
  std::vector<nic::Link*> network;
  for (int port = 0; port < std::ssize(ports); ++port) {
    if (port != options.host_port) network.push_back(&ports[port]);
  }
  nic::MemoryCable unplugged;
  if (options.host_port < 0)
    Note("without --listen or --host-port, it answers only ARP and ping");
  nic::Card card(
      {.ip = options.dpdk.card_ip,
       .secret = RandomSecret(),
       .limits = {options.requests, nic::wire::kMaxTasks,
                  nic::wire::kMaxEdges}},
      options.host_port < 0 ? unplugged.near() : ports[options.host_port],
      network);
  Note("ready");
  Serve(options, ports, card);
  Print(stdout, Describe(card));
  if (options.stats.empty() || stats << ToJson(card).dump(2) << '\n'
                                     << std::flush)
    return absl::OkStatus();
  return absl::UnavailableError("cannot write " + options.stats);
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app(
      "Sluice's card: schedules a host's tasks, and UDP requests to its "
      "services.",
      "sluice-nic");
  tools::CardOptions options;
  CLI::Option* listen =
      app.add_option("--listen", options.listen,
                     "Make the host link a memif server on this socket file")
          ->type_name("FILE");
  app.add_option("--host-port", options.host_port,
                 "Make this port of the EAL's the host link")
      ->check(CLI::Range(0, 31))
      ->excludes(listen);
  app.add_option("--requests", options.requests,
                 "Requests held at once, at 1.5 KB each (default: 4096)")
      ->check(CLI::Range(1, 1 << 20));
  app.add_flag("--once", options.once,
               "Stop when the first host leaves, or if none comes in 30 s");
  app.add_option("--stats", options.stats, "Write the counters as JSON at exit")
      ->type_name("FILE");
  tools::AddDpdkOptions(app, options.dpdk);
  if (const auto done = tools::ParseCommandLine(app, argc, argv, options.dpdk))
    return *done;
  return tools::Finish(tools::Run(options));
}
