#include "tools/nic/serve.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "nic/base/clock.h"
#include "nic/dpdk/eal.h"
#include "nic/wire/memory_link.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr nic::Nanos kHostWithin = 30'000'000'000;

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

void Serve(const CardOptions& options, nic::PortSet& ports, nic::Card& card) {
  PollLock lock;
  const CardTelemetry telemetry([&](const CardTelemetry::Read& read) {
    return lock.With([&] { return read(card); });
  });
  const nic::Nanos start = nic::Now();
  const auto period = static_cast<nic::Nanos>(options.dpdk.stats_period * 1e9);
  nic::Nanos print_at = period == 0 ? INT64_MAX : start + period;
  const nic::Nanos stop_at =
      options.dpdk.duration == 0
          ? INT64_MAX
          : start + static_cast<nic::Nanos>(options.dpdk.duration * 1e9);
  Idler idler(options.dpdk);
  lock.Run([&] {
    const nic::Nanos now = nic::Now();
    idler.Pause(card.Poll(now), now);
    if (const std::uint64_t changed = ports.Tend(now)) {
      NoteLinks(ports, changed);
      if (options.host_port >= 0 && (changed >> options.host_port & 1) != 0 &&
          !ports.is_up(options.host_port)) {
        card.EndSession();
      }
    }
    if (now >= print_at) {
      print_at = now + period;
      Print(stdout, Describe(card));
    }
    // A host that has sent nothing may only be retrying a slow handshake. Its
    // first frame may come before the ports are tended, so the port is asked.
    const bool alone =
        options.once && !ports.is_up(options.host_port) &&
        (ports[options.host_port].bursts() > 0 || now - start > kHostWithin) &&
        !ports[options.host_port].IsUp();
    return !Interrupted() && now < stop_at && !alone;
  });
  card.EndSession();
  card.Poll(nic::Now());
}

}  // namespace

absl::Status RunCard(CardOptions options) {
  if (options.once && options.listen.empty() && options.host_port < 0)
    return absl::InvalidArgumentError("--once needs --listen or --host-port");
  std::ofstream stats;
  if (!options.stats.empty()) stats.open(options.stats);
  if (!options.stats.empty() && !stats)
    return absl::InvalidArgumentError("--stats: cannot write " + options.stats);
  if (!options.listen.empty()) {
    SLUICE_ASSIGN(const auto device,
                  nic::MemifDevice("net_memif_host", options.listen, true));
    options.dpdk.eal.insert(options.dpdk.eal.end(), {"--vdev", device});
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

}  // namespace sluice::tools
