#include "nic/dpdk/port.h"

#include <rte_dev.h>
#include <rte_devargs.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "nic/base/status.h"
#include "nic/core/prefetch.h"
#include "nic/dpdk/eal.h"

namespace sluice::nic {
namespace {

constexpr std::uint16_t kDescriptors = 1024;
constexpr unsigned kCacheSize = 256;

}  // namespace

int Port::Find(const char* name) {
  std::uint16_t id = 0;
  return rte_eth_dev_get_port_by_name(name, &id) == 0 ? id : -1;
}

absl::StatusOr<std::vector<std::unique_ptr<Port>>> Port::OpenAll(int queues,
                                                                 int host_port,
                                                                 bool cached) {
  std::vector<std::unique_ptr<Port>> ports;
  const unsigned count = rte_eth_dev_count_avail();
  if (count == 0) return ports;
  // Every receive queue may be full, and so may each port's first send queue.
  const unsigned buffers =
      count * ((queues + 1) * kDescriptors + 3 * kBurst) + 4 * kCacheSize;
  rte_mempool* pool = rte_pktmbuf_pool_create(
      "sluice", buffers, cached ? kCacheSize : 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
      static_cast<int>(rte_socket_id()));
  if (pool == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no room for ", buffers, " packet buffers (",
                     DpdkError(rte_errno), "); give the EAL more with -m"));
  }
  std::uint16_t id = 0;
  RTE_ETH_FOREACH_DEV(id) {
    ports.push_back(
        std::make_unique<Port>(id, id == host_port ? 1 : queues, pool));
    SLUICE_TRY(ports.back()->Configure());
  }
  return ports;
}

Port::Port(std::uint16_t id, int queues, rte_mempool* pool)
    : id_(id), queues_(queues), pool_(pool) {}

Port::~Port() {
  rte_pktmbuf_free_bulk(rx_.data(), received_);
  rte_pktmbuf_free_bulk(tx_.data(), waiting_);
  rte_pktmbuf_free_bulk(spares_.data(), spare_);
  if (started_) rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

absl::Status Port::Configure() {
  rte_eth_dev_info info;
  int error = rte_eth_dev_info_get(id_, &info);
  if (error != 0) return absl::UnavailableError(DpdkError(error));
  name_ = rte_dev_name(info.device);
  driver_ = info.driver_name;
  from_kernel_ = driver_ == "net_tap" || driver_ == "net_af_packet" ||
                 driver_ == "net_af_xdp" || driver_ == "net_pcap";
  const rte_devargs* arguments = rte_dev_devargs(info.device);
  memif_client_ =
      is_memif() && (arguments == nullptr || arguments->args == nullptr ||
                     std::string_view(arguments->args).find("role=server") ==
                         std::string_view::npos);
  const int most = std::min(info.max_rx_queues, info.max_tx_queues);
  if (queues_ > most) {
    return absl::InvalidArgumentError(absl::StrCat(
        name_, " cannot have ", queues_, " queues; its most is ", most));
  }
  rte_eth_conf config = {};
  config.rx_adv_conf.rss_conf.rss_hf =
      queues_ > 1
          ? info.flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP)
          : 0;
  if (config.rx_adv_conf.rss_conf.rss_hf != 0)
    config.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
  std::uint16_t rx_size = kDescriptors;
  std::uint16_t tx_size = kDescriptors;
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  error = rte_eth_dev_configure(id_, queues_, queues_, &config);
  if (error == 0)
    error = rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size);
  for (int queue = 0; error == 0 && queue < queues_; ++queue) {
    error = rte_eth_rx_queue_setup(id_, queue, rx_size, socket, nullptr, pool_);
    if (error == 0)
      error = rte_eth_tx_queue_setup(id_, queue, tx_size, socket, nullptr);
  }
  rte_ether_addr address = {};
  if (error == 0) error = rte_eth_macaddr_get(id_, &address);
  mac_ = std::bit_cast<Mac>(address);
  return error == 0 ? absl::OkStatus()
                    : absl::UnavailableError("cannot configure " + name_ +
                                             ": " + DpdkError(error));
}

absl::Status Port::Start() {
  if (started_) rte_eth_dev_stop(id_);
  const int error = rte_eth_dev_start(id_);
  started_ = error == 0;
  if (started_) return absl::OkStatus();
  return absl::UnavailableError(
      "cannot start " + name_ + ": " +
      (memif_client_ ? "nothing listens on its socket" : DpdkError(error)));
}

bool Port::IsUp() const {
  rte_eth_link link = {};
  return started_ && rte_eth_link_get_nowait(id_, &link) == 0 &&
         link.link_status == RTE_ETH_LINK_UP;
}

std::span<rte_mbuf*> Port::ReceiveBuffers(std::span<rte_mbuf*> room) {
  std::size_t count = 0;
  for (int i = 0; started_ && count == 0 && i < queues_; ++i) {
    count = rte_eth_rx_burst(id_, next_queue_, room.data(), room.size());
    if (++next_queue_ == queues_) next_queue_ = 0;
  }
  if (count > 0) ++bursts_;
  return room.first(count);
}

std::span<const Bytes> Port::Receive() {
  if (received_ > 0) rte_pktmbuf_free_bulk(rx_.data(), received_);
  received_ = ReceiveBuffers(rx_).size();
  // A frame of several segments is oversized, and so is its first segment.
  for (std::size_t i = 0; i < received_; ++i)
    frames_[i] = {rte_pktmbuf_mtod(rx_[i], std::byte*), rx_[i]->data_len};
  return std::span(frames_).first(received_);
}

std::byte* Port::Send(std::size_t size) {
  if (waiting_ == kBurst) Flush();
  if (waiting_ == kBurst) return nullptr;
  if (spare_ == 0) {
    if (rte_pktmbuf_alloc_bulk(pool_, spares_.data(), kBurst) != 0)
      return nullptr;
    spare_ = kBurst;
  }
  rte_mbuf* buffer = tx_[waiting_++] = spares_[--spare_];
  if (spare_ > 0) PrefetchToWrite(spares_[spare_ - 1]);
  buffer->pkt_len = buffer->data_len = size;
  return rte_pktmbuf_mtod(buffer, std::byte*);
}

// What has no room waits for the next flush.
void Port::Flush() {
  if (waiting_ == 0) return;
  const std::size_t sent = TransmitSome(std::span(tx_).first(waiting_));
  std::shift_left(tx_.begin(), tx_.begin() + waiting_, sent);
  waiting_ -= sent;
}

std::size_t Port::TransmitSome(std::span<rte_mbuf*> buffers) {
  return started_ ? rte_eth_tx_burst(id_, 0, buffers.data(), buffers.size())
                  : 0;
}

void Port::Transmit(std::span<rte_mbuf*> buffers) {
  const std::span<rte_mbuf*> left = buffers.subspan(TransmitSome(buffers));
  if (left.empty()) return;
  tx_dropped_ += left.size();
  rte_pktmbuf_free_bulk(left.data(), left.size());
}

Port::Stats Port::stats() const {
  rte_eth_stats stats = {};
  rte_eth_stats_get(id_, &stats);
  return {stats.ipackets, stats.ibytes,    stats.imissed,
          stats.ierrors,  stats.rx_nombuf, stats.opackets,
          stats.obytes,   stats.oerrors,   tx_dropped_};
}

void Port::ClearStats() {
  rte_eth_stats_reset(id_);
  tx_dropped_ = 0;
}

}  // namespace sluice::nic
