// A program's ports. Peers may start late, die and return.
// One thread at a time uses it.
#ifndef SLUICE_NIC_DPDK_PORT_SET_H_
#define SLUICE_NIC_DPDK_PORT_SET_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "nic/core/types.h"
#include "nic/dpdk/interrupt_thread.h"
#include "nic/dpdk/port.h"

namespace sluice::nic {

class PortSet {
 public:
  // Opens and starts every port. A memif client whose server is not there yet
  // is no failure.
  absl::Status Open(int queues, int host_port, bool cached = true);

  // Leaves the links as they are for good, and ends the EAL's last thread. The
  // set must then be neither tended nor destroyed.
  void Freeze();

  // Goes between polls. It is cheap, but while a memif port is quiet it now and
  // then takes 0.1 ms, for peers to come and go. Returns a bit for each port
  // whose link has gone up or down.
  std::uint64_t Tend(Nanos now) { return now < tend_at_ ? 0 : TendNow(now); }

  std::size_t size() const { return ports_.size(); }
  Port& operator[](std::size_t index) const { return *ports_[index]; }
  // As of the latest Tend.
  bool is_up(std::size_t index) const { return watches_[index].up; }

 private:
  struct Watch {
    bool up = false;
    std::uint64_t bursts = 0;
    Nanos retry_at = 0;
    int handshakes = 0;  // That have failed in a row.
  };

  std::uint64_t TendNow(Nanos now);

  std::vector<std::unique_ptr<Port>> ports_;
  std::vector<Watch> watches_;
  std::optional<InterruptGate> gate_;
  Nanos tend_at_ = 0;
  Nanos opened_at_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_DPDK_PORT_SET_H_
