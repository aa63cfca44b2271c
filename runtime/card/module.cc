// libsluice_offload.so: starts the EAL inside a program, and opens a port to
// its card.
#include <execinfo.h>
#include <rte_log.h>
#include <syslog.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <thread>

#include "nic/base/clock.h"
#include "nic/base/status.h"
#include "nic/dpdk/eal.h"
#include "nic/dpdk/port_set.h"
#include "nic/host/card_relay.h"
#include "runtime/base/system.h"
#include "runtime/card/local_card.h"
#include "runtime/card/open_card.h"

namespace sluice::runtime {
namespace {

constexpr nic::Nanos kLinkWithin = 5'000'000'000;
constexpr int kEalMegabytes = 32;
constexpr nic::Nanos kPatience = 2'000'000'000;

class ProgramRelay final : public nic::CardRelay {
 public:
  ProgramRelay(nic::Port& port, nic::RelayCounts& counts)
      : CardRelay(port, std::random_device()(), kPatience, counts) {}

  void Abandon() override {
    CardRelay::Abandon();
    Say("sluice: the card has failed; the host schedules instead\n");
  }
};

absl::Status AwaitLink(nic::PortSet& ports, const std::string& address,
                       const LocalCard& card, nic::Nanos within) {
  SLUICE_TRY(ports.Open(/*queues=*/1, /*host_port=*/0, /*cached=*/false));
  if (ports.size() == 0)
    return absl::NotFoundError("DPDK has no port for " + address);
  for (const nic::Nanos limit = nic::Now() + within;;) {
    ports.Tend(nic::Now());
    if (ports.is_up(0)) return absl::OkStatus();
    if (nic::Now() > limit) {
      return absl::UnavailableError(
          ports[0].started()
              ? "the link to " + address +
                    " stays down; a card serves one host at a time"
              : "nothing listens on " + address);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    SLUICE_TRY(card.Check());
  }
}

absl::StatusOr<nic::Relay*> Open(const CardRequest& request) {
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, request.cpus)) cpus.push_back(cpu);
  }
  std::string address = request.address;
  const bool local = address.empty();
  LocalCard card;
  if (local) {
    SLUICE_TRY(
        card.Start(request.card_program, EalOptions(cpus, kEalMegabytes)));
    address = card.socket();
  }
  SLUICE_ASSIGN(const auto options,
                EalOptionsForCard(cpus, kEalMegabytes, address));
  // A stream with no functions discards the EAL's log.
  rte_openlog_stream(fopencookie(nullptr, "w", {}));
  const bool started = nic::StartEal(options).ok();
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
