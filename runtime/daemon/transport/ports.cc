#include "runtime/daemon/transport/ports.h"

#include <sched.h>

#include <chrono>
#include <thread>

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "nic/dpdk/eal.h"
#include "nic/wire/records.h"
#include "runtime/daemon/base/log.h"

namespace sluice::daemon {
namespace {

using Words = std::vector<std::string>;

constexpr int kEalMegabytes = 64;

// The user's own options come last, and so prevail.
Words WithOwn(Words options, const Config& config) {
  options.insert(options.end(), {"--log-level", "*:critical"});
  options.insert(options.end(), config.eal.begin(), config.eal.end());
  return options;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ports>> Ports::Open(const Config& config) {
  std::unique_ptr<Ports> ports(new Ports(config));
  absl::StatusOr<Words> options =
      runtime::EalOptions(config.cpus, kEalMegabytes, config.vdevs, config.pci);
  std::size_t wanted = config.vdevs.size() + config.pci.size();
  const bool starts_card = ports->leads_to_card_ && config.card.empty();
  if (starts_card) {
    SLUICE_TRY(ports->local_card_.Start(
        config.root / "bin/sluice-nic", WithOwn(*options, config),
        {"--ip", DescribeIp(config.ip), "--idle",
         config.spins ? "spin" : "nap"}));
  }
  if (ports->leads_to_card_) {
    options = runtime::EalOptionsForCard(
        config.cpus, kEalMegabytes,
        starts_card ? ports->local_card_.socket() : config.card);
    wanted = 1;
  }
  SLUICE_TRY(options.status());
  cpu_set_t own = {};
  sched_getaffinity(0, sizeof own, &own);
  SLUICE_TRY(nic::StartEal(WithOwn(*options, config)));
  sched_setaffinity(0, sizeof own, &own);
  nic::PortSet& set = ports->set_;
  SLUICE_TRY(
      set.Open(/*queues=*/1, ports->leads_to_card_ ? 0 : -1, /*cached=*/false));
  if (set.size() < wanted) {
    return absl::NotFoundError(absl::StrCat(
        "DPDK has opened ", set.size(), " of ", wanted,
        " ports; check their names, or add --eal=--log-level=*:debug"));
  }
  for (const Nanos limit = nic::Now() + runtime::kLocalLinkWithin;
       starts_card && !set.is_up(0) && nic::Now() < limit;) {
    if (const absl::Status status = ports->local_card_.Check(); !status.ok())
      return absl::UnavailableError(
          absl::StrCat("the card: ", status.message()));
    set.Tend(nic::Now());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return ports;
}

bool Ports::Poll(const std::map<int, std::string>& models,
                 Dispatcher& dispatcher, Nanos now) {
  nic::ForEachBit(set_.Tend(now), [&](int port) {
    Log(Level::kInfo, set_.is_up(port) ? "link_up" : "link_down",
        {{"port", set_[port].name()}});
  });
  bool came = false;
  for (std::size_t i = 0; !leads_to_card_ && i < set_.size(); ++i) {
    for (const Bytes frame : set_[i].Receive()) {
      Take(set_[i], frame, models, dispatcher, now);
      came = true;
    }
  }
  return came;
}

void Ports::Take(nic::Port& port, Bytes frame,
                 const std::map<int, std::string>& models,
                 Dispatcher& dispatcher, Nanos now) {
  const nic::Packet packet = nic::ParsePacket(frame, port.from_kernel());
  const bool is_ours = packet.to.ip == ip_;
  if (is_ours && (packet.kind == nic::Packet::kArpRequest ||
                  packet.kind == nic::Packet::kPing)) {
    has_unsent_ |= nic::Answer(port, packet);
    return;
  }
  const auto model = models.find(packet.to.port);
  if (!is_ours || packet.kind != nic::Packet::kUdp || model == models.end() ||
      !DatagramCall::DeservesAnswer(packet.payload)) {
    return dispatcher.CountDroppedDatagram();
  }
  PortCall& call = calls_.Take(*this);
  call.Start(packet.payload, nic::wire::kMaxPayload, now);
  call.port = &port;
  call.client = packet.from;
  call.udp_port = packet.to.port;
  dispatcher.Submit(model->second, call, now);
}

void Ports::PortCall::Answer() {
  owner.has_unsent_ |=
      nic::SendUdp(*port, {port->mac(), udp_port, owner.ip_}, client, Reply());
  owner.calls_.Give(*this);
}

void Ports::Flush() {
  if (!std::exchange(has_unsent_, false)) return;
  for (std::size_t i = 0; i < set_.size(); ++i) set_[i].Flush();
}

}  // namespace sluice::daemon
