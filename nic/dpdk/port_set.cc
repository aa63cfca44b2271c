#include "nic/dpdk/port_set.h"

#include <rte_log.h>

#include <algorithm>
#include <utility>

#include "nic/base/status.h"

namespace sluice::nic {
namespace {

constexpr Nanos kTendEvery = 50'000'000;
// A memif handshake takes about ten turns of the interrupt thread.
constexpr Nanos kTendWhileDown = 2'000'000;
constexpr Nanos kOpenAtLeastEvery = 1'000'000'000;
constexpr Nanos kRetryEvery = 10'000'000;
// Doubled after each handshake that fails, in case it was only slow.
constexpr Nanos kHandshakeWithin = 200'000'000;
constexpr int kMostDoublings = 4;
constexpr std::chrono::microseconds kOpenFor(50);

// The driver would log an error at every attempt.
bool StartQuietly(Port& port) {
  const std::uint32_t level = rte_log_get_global_level();
  rte_log_set_global_level(RTE_LOG_CRIT);
  const bool started = port.Start().ok();
  rte_log_set_global_level(level);
  return started;
}

}  // namespace

absl::Status PortSet::Open(int queues, int host_port, bool cached) {
  // A memif server would turn away a client that came before it had started.
  gate_.emplace();
  SLUICE_ASSIGN(ports_, Port::OpenAll(queues, host_port, cached));
  watches_.resize(ports_.size());
  if (std::ranges::none_of(ports_, &Port::is_memif)) gate_.reset();
  for (const std::unique_ptr<Port>& port : ports_) {
    if (!port->is_memif_client()) SLUICE_TRY(port->Start());
  }
  return absl::OkStatus();
}

void PortSet::Freeze() {
  gate_.reset();
  EndInterruptThread();
}

std::uint64_t PortSet::TendNow(Nanos now) {
  bool quiet = false;
  for (std::size_t i = 0; i < size(); ++i) {
    const std::uint64_t bursts = ports_[i]->bursts();
    quiet |= std::exchange(watches_[i].bursts, bursts) == bursts &&
             ports_[i]->is_memif();
  }
  if (gate_ && (quiet || now - opened_at_ > kOpenAtLeastEvery)) {
    gate_->Open(kOpenFor);
    opened_at_ = now;
  }
  std::uint64_t changed = 0;
  tend_at_ = now + kTendEvery;
  for (std::size_t i = 0; i < size(); ++i) {
    Port& port = *ports_[i];
    Watch& watch = watches_[i];
    const bool up = port.IsUp();
    if (std::exchange(watch.up, up) != up) changed |= std::uint64_t{1} << i;
    if (up) watch.retry_at = watch.handshakes = 0;
    if (up || !port.is_memif()) continue;
    tend_at_ = now + kTendWhileDown;
    if (!port.is_memif_client() || now < watch.retry_at) continue;
    watch.retry_at =
        now + (StartQuietly(port) ? kHandshakeWithin << std::min(
                                        watch.handshakes++, kMostDoublings)
                                  : kRetryEvery);
  }
  return changed;
}

}  // namespace sluice::nic
