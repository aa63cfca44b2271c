// One run of the sched mode: a load generator, a host with its workers, and
// perhaps a card between them. One thread at a time calls it.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_TRAFFIC_H_
#define SLUICE_TOOLS_NIC_TESTPMD_TRAFFIC_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "nic/card/card.h"
#include "nic/host/request_host.h"
#include "nic/wire/memory_link.h"
#include "tools/nic/testpmd/settings.h"

namespace sluice::tools {

inline constexpr std::uint32_t kClientIp = 0xc6120001;  // 198.18.0.1

struct Wiring {
  std::uint32_t card_ip = 0;
  // Without a port for the load, a card is built in, and serves `network` too.
  nic::Link* load = nullptr;
  // To sluice-nic. Null if the peer only returns the load.
  nic::Link* host = nullptr;
  std::vector<nic::Link*> network{};
};

class Traffic {
 public:
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t answered = 0;
    std::vector<nic::Histogram> latencies{};  // For each class.
  };

  Traffic(const Wiring& wiring, int workers);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic();

  // Starts the load anew, and clears the counts.
  absl::Status Configure(const Settings& settings);
  void StopLoad() { loading_ = false; }

  // Returns whether anything happened or is about to.
  bool Poll(nic::Nanos now);
  // Steps every `stride`th worker from `first`. Another thread may call it, if
  // Poll has been told not to.
  bool StepWorkers(int first, int stride);
  void LeaveWorkersToOthers() { steps_workers_ = false; }
  void LoseCard();

  // Whether the card, if there should be one, has the services.
  bool ready() const { return !host_ || host_->ready(); }
  Counts counts();
  std::uint64_t outstanding() {
    return counts_.sent - std::min(Answered(), counts_.sent);
  }
  // From the start of the load to the latest answer.
  nic::Nanos busy_for() const {
    return started_ ? answered_at_ - *started_ : 0;
  }
  const nic::Card* card() const { return card_.get(); }
  const nic::RequestHost* host() const { return host_.get(); }

 private:
  bool Receive(nic::Link& link, nic::Nanos now);
  void Generate(nic::Nanos now);
  bool Send(nic::Nanos intended);
  std::uint64_t Answered();

  const std::uint32_t card_ip_;
  std::optional<nic::MemoryCable> load_cable_;
  std::optional<nic::MemoryCable> host_cable_;
  nic::Link* load_link_;
  nic::Link* host_link_;
  std::unique_ptr<nic::Card> card_;
  std::vector<std::unique_ptr<nic::Worker>> workers_;
  bool steps_workers_ = true;
  std::unique_ptr<nic::RequestHost> host_;

  nic::Workload workload_;
  std::vector<std::uint16_t> ports_;  // For each class.
  std::vector<std::byte> request_;
  nic::Endpoint client_;
  nic::Mac card_mac_ = nic::kBroadcast;
  bool loading_ = false;
  std::uint64_t window_ = 0;
  std::optional<nic::Arrivals> arrivals_;
  nic::Arrivals::Arrival next_ = {};
  std::optional<nic::Nanos> started_;
  nic::Nanos answered_at_ = 0;
  std::uint64_t written_off_ = 0;  // Lost, so that a window stays full.
  Counts counts_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_TRAFFIC_H_
