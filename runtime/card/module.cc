// libsluice_offload.so: starts the EAL inside a program, and opens a port to
// its card.
#include <execinfo.h>
#include <rte_log.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <string_view>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nic/base/clock.h"
#include "nic/dpdk/eal.h"
#include "nic/dpdk/port_set.h"
#include "nic/host/card_relay.h"
#include "runtime/card/local_card.h"
#include "runtime/card/open_card.h"

namespace sluice::runtime {
namespace {

using Words = std::vector<std::string>;

constexpr nic::Nanos kLinkWithin = 5'000'000'000;
// On a busy machine, a new process may take long to load DPDK's drivers.
constexpr nic::Nanos kLocalLinkWithin = 20'000'000'000;
constexpr nic::Nanos kPatience = 2'000'000'000;

class ProgramRelay final : public nic::CardRelay {
 public:
  ProgramRelay(nic::Port& port, nic::RelayCounts& counts)
      : CardRelay(port, std::random_device()(), kPatience, counts) {}

  void Abandon() override {
    CardRelay::Abandon();
    constexpr std::string_view kLine =
        "sluice: the card has failed; the host schedules instead\n";
    syscall(SYS_write, STDERR_FILENO, kLine.data(), kLine.size());
  }
};

Words CommonOptions(const cpu_set_t& cpus) {
  std::vector<int> list;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) list.push_back(cpu);
  }
  return {"--lcores", absl::StrCat("0@(", absl::StrJoin(list, ","), ")"),
          "--no-shconf", "--no-telemetry"};
}

Words Unprivileged(Words options) {
  options.insert(options.end(), {"--no-pci", "--no-huge", "-m", "32"});
  return options;
}

// An absolute path is a memif socket, net_... a virtual device, and anything
// else a PCI device.
absl::StatusOr<Words> OptionsFor(const std::string& address, Words options) {
  if (!address.starts_with('/') && !address.starts_with("net_")) {
    options.insert(options.end(), {"--in-memory", "-a", address});
    return options;
  }
  const absl::StatusOr<std::string> device =
      address.starts_with('/') ? nic::MemifDevice("net_memif0", address, false)
                               : address;
  if (!device.ok()) return device.status();
  options.insert(options.end(), {"--vdev", *device});
  return Unprivileged(options);
}

absl::Status AwaitLink(nic::PortSet& ports, const std::string& address,
                       const LocalCard& card, nic::Nanos within) {
  absl::Status status =
      ports.Open(/*queues=*/1, /*host_port=*/0, /*cached=*/false);
  if (!status.ok()) return status;
  if (ports.size() == 0)
    return absl::NotFoundError("DPDK has no port for " + address);
  for (const nic::Nanos limit = nic::Now() + within; status.ok();
       status = card.Check()) {
    ports.Tend(nic::Now());
    if (ports.is_up(0)) break;
    if (nic::Now() > limit) {
      return absl::UnavailableError(
          ports[0].started()
              ? "the link to " + address +
                    " stays down; a card serves one host at a time"
              : "nothing listens on " + address);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status;
}

absl::StatusOr<nic::Relay*> Open(const CardRequest& request) {
  const Words common = CommonOptions(*request.cpus);
  std::string address = request.address;
  const bool local = address.empty();
  LocalCard card;
  if (local) {
    absl::Status status =
        card.Start(request.card_program, Unprivileged(common));
    if (!status.ok()) return status;
    address = card.socket();
  }
  const absl::StatusOr<Words> options = OptionsFor(address, common);
  if (!options.ok()) return options.status();
  // A stream with no functions discards the EAL's log.
  rte_openlog_stream(fopencookie(nullptr, "w", {}));
  const bool started = nic::StartEal(*options).ok();
  closelog();
  auto* ports = new nic::PortSet;
  absl::Status linked =
      started ? AwaitLink(*ports, address, card,
                          local ? kLocalLinkWithin : kLinkWithin)
              : absl::UnavailableError("DPDK cannot open " + address);
  // Loads the unwinder, which ending a thread needs. That thread could not, if
  // this one is inside the program's own dlopen.
  void* frame = nullptr;
  backtrace(&frame, 1);
  ports->Freeze();
  if (!linked.ok()) return linked;
  auto* relay = new ProgramRelay((*ports)[0], *request.counts);
  if (relay->Connect()) return relay;
  return absl::UnavailableError("nothing at " + address +
                                " answers this version of the protocol");
}

}  // namespace
}  // namespace sluice::runtime

[[gnu::visibility("default")]] sluice::nic::Relay* sluice_open_card(
    sluice::runtime::CardRequest* request) {
  std::string problem;
  try {
    const auto relay = sluice::runtime::Open(*request);
    if (relay.ok()) return *relay;
    problem = std::string(relay.status().message());
  } catch (const std::exception& error) {
    problem = error.what();
  }
  problem.copy(request->problem, sizeof request->problem - 1);
  return nullptr;
}
