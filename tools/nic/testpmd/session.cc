#include "tools/nic/testpmd/session.h"

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "nic/dpdk/eal.h"
#include "tools/nic/testpmd/console.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

absl::StatusOr<int> FindHostPort(const TestpmdOptions& options) {
  if (!options.connect.empty()) {
    const int port = nic::Port::Find("net_memif_card");
    if (port >= 0) return port;
    return absl::UnavailableError("DPDK has no port for " + options.connect);
  }
  if (options.host_port.empty()) return Engine::kBuiltIn;
  const bool none = options.host_port == "none";
  const absl::StatusOr<int> port =
      none ? 0 : ParseWhole(options.host_port, 0, 31);
  SLUICE_TRY(port.status());
  SLUICE_TRY(CheckPort("--host-port", *port));
  return none ? Engine::kNoHost : *port;
}

nic::Counters LoadCounters(Traffic& traffic, int kind) {
  const Traffic::Counts counts = traffic.counts();
  if (kind < 0) return {{"sent", counts.sent}, {"answered", counts.answered}};
  if (kind >= std::ssize(counts.latencies)) return {};
  const nic::Histogram& latency = counts.latencies[kind];
  return {{"answered", latency.count()},
          {"p50_ns", latency.Percentile(50)},
          {"p99_ns", latency.Percentile(99)},
          {"p999_ns", latency.Percentile(99.9)}};
}

// Without a prompt it forwards until a signal, or for --duration.
absl::Status Forward(const TestpmdOptions& options, Console& console,
                     bool started) {
  if (!started) SLUICE_TRY(console.Start(options.tx_first ? 1 : 0));
  const double period = options.dpdk.stats_period;
  const nic::Nanos start = nic::Now();
  while (!console.done()) {
    const double left =
        options.dpdk.duration == 0
            ? 1e9
            : options.dpdk.duration - (nic::Now() - start) / 1e9;
    const bool shows = period > 0 && period <= left;
    console.Sleep(shows ? period : left);
    if (!shows) break;
    console.ShowAll();
  }
  return absl::OkStatus();
}

absl::Status Drive(const TestpmdOptions& options, Engine& engine) {
  const auto from_traffic = [&](auto read) {
    return [&engine, read](int number) {
      return engine.With([&](nic::PortSet&, Traffic* traffic) {
        return traffic == nullptr ? nic::Counters() : read(*traffic, number);
      });
    };
  };
  const Telemetry load("/sluice/load",
                       "The load's counters. Parameters: int class, optional",
                       from_traffic(LoadCounters));
  const CardTelemetry card([&](const CardTelemetry::Read& read) {
    return from_traffic([&](Traffic& traffic, int) {
      return traffic.card() == nullptr ? nic::Counters()
                                       : read(*traffic.card());
    })(0);
  });
  Console console(engine);
  for (const auto& [flag, words] : options.commands) {
    const absl::Status status = Execute(console.commands(), words);
    if (!status.ok())
      return {status.code(), absl::StrCat(flag, ": ", status.message())};
  }
  const auto done = [&] { return console.done(); };
  if (!options.file.empty())
    SLUICE_TRY(ExecuteFile(console.commands(), options.file, done));
  if (!done() && options.interactive) {
    if (options.auto_start && !engine.running()) SLUICE_TRY(console.Start(0));
    Interact(console.commands(), done);
  } else if (!done()) {
    SLUICE_TRY(Forward(options, console, engine.running()));
  }
  if (engine.running()) console.Stop();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunTestpmd(TestpmdOptions options) {
  if (!options.connect.empty()) {
    SLUICE_ASSIGN(const auto device,
                  nic::MemifDevice("net_memif_card", options.connect, false));
    options.dpdk.eal.insert(options.dpdk.eal.end(), {"--vdev", device});
  }
  SLUICE_TRY(StartDpdk(options.dpdk.eal));
  SLUICE_ASSIGN(const int host_port, FindHostPort(options));
  nic::PortSet ports;
  SLUICE_TRY(ports.Open(options.dpdk.queues, host_port));
  Engine engine(ports, options.dpdk, host_port);
  return Drive(options, engine);
}

}  // namespace sluice::tools
