// A DPDK ethdev port of any driver, as a link. It polls its queues in turn, and
// sends on the first. One thread at a time uses it.
#ifndef SLUICE_NIC_DPDK_PORT_H_
#define SLUICE_NIC_DPDK_PORT_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nic/wire/link.h"

struct rte_mbuf;     // NOLINT(readability-identifier-naming): DPDK's name
struct rte_mempool;  // NOLINT(readability-identifier-naming): DPDK's name

namespace sluice::nic {

class Port final : public Link {
 public:
  static constexpr std::size_t kBurst = 64;

  struct Stats {
    std::uint64_t rx_packets, rx_bytes, rx_missed, rx_errors, rx_no_buffer;
    std::uint64_t tx_packets, tx_bytes, tx_errors, tx_dropped;
  };

  // The number of the port with this device name, or -1.
  static int Find(const char* name);

  // Configures every port that the EAL has found, and starts none. The host
  // link, if there is one, has one queue. Without `cached`, any thread may use
  // the ports equally well.
  static absl::StatusOr<std::vector<std::unique_ptr<Port>>> OpenAll(
      int queues, int host_port, bool cached = true);

  Port(std::uint16_t id, int queues, rte_mempool* pool);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() override;

  // Starts the port, or starts it again. A memif client fails until its server
  // is there.
  absl::Status Start();
  bool started() const { return started_; }
  bool IsUp() const;

  std::span<const Bytes> Receive() override;
  std::byte* Send(std::size_t size) override;
  void Flush() override;
  Mac mac() const override { return mac_; }
  bool from_kernel() const override { return from_kernel_; }

  // For forwarding without a copy. Transmit frees what has no room.
  std::span<rte_mbuf*> ReceiveBuffers(std::span<rte_mbuf*> room);
  void Transmit(std::span<rte_mbuf*> buffers);

  std::uint16_t id() const { return id_; }
  const std::string& name() const { return name_; }
  const std::string& driver() const { return driver_; }
  int queues() const { return queues_; }
  bool is_memif() const { return driver_ == "net_memif"; }
  bool is_memif_client() const { return memif_client_; }
  // Counts up whenever frames arrive.
  std::uint64_t bursts() const { return bursts_; }

  Stats stats() const;
  void ClearStats();

 private:
  absl::Status Configure();
  std::size_t TransmitSome(std::span<rte_mbuf*> buffers);

  const std::uint16_t id_;
  const int queues_;
  rte_mempool* const pool_;
  std::string name_;
  std::string driver_;
  Mac mac_ = {};
  bool from_kernel_ = false;
  bool memif_client_ = false;
  bool started_ = false;
  int next_queue_ = 0;
  std::uint64_t bursts_ = 0;
  std::uint64_t tx_dropped_ = 0;
  std::size_t received_ = 0;
  std::size_t waiting_ = 0;
  std::size_t spare_ = 0;
  std::array<rte_mbuf*, kBurst> rx_ = {};
  std::array<Bytes, kBurst> frames_;
  std::array<rte_mbuf*, kBurst> tx_ = {};
  std::array<rte_mbuf*, kBurst> spares_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_DPDK_PORT_H_
