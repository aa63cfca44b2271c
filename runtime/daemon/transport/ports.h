// The fast path on DPDK, which bypasses the kernel. These are the ports on
// which the daemon takes UDP requests, or else the link to its card. Not
// thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TRANSPORT_PORTS_H_
#define SLUICE_RUNTIME_DAEMON_TRANSPORT_PORTS_H_

#include <map>
#include <memory>
#include <string>

#include "nic/dpdk/port_set.h"
#include "nic/wire/packets.h"
#include "runtime/card/local_card.h"
#include "runtime/daemon/base/config.h"
#include "runtime/daemon/dispatch/datagram.h"
#include "runtime/daemon/dispatch/dispatcher.h"

namespace sluice::daemon {

class Ports {
 public:
  static bool AreWanted(const Config& config) {
    return config.mode == Mode::kOffload || !config.vdevs.empty() ||
           !config.pci.empty();
  }
  // Starts the EAL, and a card's process if the configuration asks for one.
  static absl::StatusOr<std::unique_ptr<Ports>> Open(const Config& config);

  // Null but in the offload mode.
  nic::Link* card() { return leads_to_card_ ? &set_[0] : nullptr; }

  // Submits the requests that have come for the `models` of these UDP ports.
  // Returns whether any frame came.
  bool Poll(const std::map<int, std::string>& models, Dispatcher& dispatcher,
            Nanos now);
  void Flush();

 private:
  struct PortCall final : DatagramCall {
    explicit PortCall(Ports& ports) : owner(ports) {}
    void Answer() override;

    Ports& owner;
    nic::Port* port = nullptr;
    nic::Endpoint client;
    std::uint16_t udp_port = 0;
  };

  explicit Ports(const Config& config)
      : ip_(config.ip), leads_to_card_(config.mode == Mode::kOffload) {}
  void Take(nic::Port& port, Bytes frame,
            const std::map<int, std::string>& models, Dispatcher& dispatcher,
            Nanos now);

  const std::uint32_t ip_;
  const bool leads_to_card_;
  runtime::LocalCard local_card_;
  nic::PortSet set_;
  bool has_unsent_ = false;
  CallPool<PortCall> calls_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TRANSPORT_PORTS_H_
