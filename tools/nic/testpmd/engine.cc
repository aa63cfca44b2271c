#include "tools/nic/testpmd/engine.h"

#include <rte_ether.h>
#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_mbuf.h>

#include <csignal>

#include "nic/base/clock.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr int kHeaderBytes = 42;  // Ethernet, IPv4 and UDP.

}  // namespace

Engine::Engine(nic::PortSet& ports, const DpdkOptions& options, int host_port)
    : ports_(ports), options_(options), host_port_(host_port) {
  thread_ = std::jthread([this] { Run(); });
}

Engine::~Engine() {
  Stop();
  lock_.With([this] { ending_ = true; });
}

int Engine::WorkerLcores() { return static_cast<int>(rte_lcore_count()) - 1; }

absl::Status Engine::Start(const Settings& settings, int first_bursts) {
  const Mode mode = settings.mode == "io"        ? Mode::kIo
                    : settings.mode == "macswap" ? Mode::kMacSwap
                    : settings.mode == "rxonly"  ? Mode::kRxOnly
                    : settings.mode == "txonly"  ? Mode::kTxOnly
                                                 : Mode::kSched;
  if (mode != Mode::kSched && ports_.size() == 0) {
    return absl::InvalidArgumentError(
        "there is no port to forward on; add one with --vdev before --, or "
        "use 'set fwd sched'");
  }
  SLUICE_TRY(lock_.With([&]() -> absl::Status {
    if (mode == Mode::kSched) {
      Wiring wiring = {.card_ip = options_.card_ip};
      for (std::size_t port = 0; port < ports_.size(); ++port)
        wiring.network.push_back(&ports_[port]);
      // The load takes the first port that is not the host link, if any.
      if (host_port_ != kBuiltIn)
        wiring.load = &ports_[host_port_ == 0 && ports_.size() > 1 ? 1 : 0];
      if (host_port_ >= 0) wiring.host = &ports_[host_port_];
      auto traffic = std::make_unique<Traffic>(wiring, settings.workers);
      SLUICE_TRY(traffic->Configure(settings));
      if (WorkerLcores() > 0) traffic->LeaveWorkersToOthers();
      traffic_ = std::move(traffic);
    }
    mode_ = mode;
    burst_ = settings.burst;
    payload_.assign(settings.frame_size - kHeaderBytes, std::byte{0});
    first_bursts_.assign(ports_.size(), first_bursts);
    return absl::OkStatus();
  }));
  running_ = true;
  if (mode != Mode::kSched || host_port_ == kNoHost) return absl::OkStatus();
  workers_stop_ = false;
  starts_.reserve(WorkerLcores());
  unsigned lcore = 0;
  RTE_LCORE_FOREACH_WORKER(lcore) {
    if (std::ssize(starts_) == settings.workers) break;
    starts_.push_back({this, static_cast<int>(starts_.size())});
    rte_eal_remote_launch(WorkerMain, &starts_.back(), lcore);
  }
  return absl::OkStatus();
}

void Engine::Stop() {
  workers_stop_ = true;
  rte_eal_mp_wait_lcore();
  starts_.clear();
  lock_.With([this] {
    mode_ = Mode::kStopped;
    traffic_.reset();
  });
  running_ = false;
}

int Engine::WorkerMain(void* start) {
  const auto [engine, first] = *static_cast<WorkerStart*>(start);
  const int stride = WorkerLcores();
  Idler idler(engine->options_);
  while (!engine->workers_stop_.load(std::memory_order_relaxed))
    idler.Pause(engine->traffic_->StepWorkers(first, stride), nic::Now());
  return 0;
}

void Engine::Run() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  // It polls in the main lcore's place, and so takes its cache in the pool.
  RTE_PER_LCORE(_lcore_id) = rte_get_main_lcore();
  Idler idler(options_);
  lock_.Run([&] {
    const nic::Nanos now = nic::Now();
    idler.Pause(Poll(now), now);
    if (mode_ == Mode::kStopped)
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    if (const std::uint64_t changed = ports_.Tend(now)) {
      NoteLinks(ports_, changed);
      if (traffic_ && host_port_ >= 0 && (changed >> host_port_ & 1) != 0 &&
          !ports_.is_up(host_port_)) {
        traffic_->LoseCard();
      }
    }
    return !ending_;
  });
}

bool Engine::Poll(nic::Nanos now) {
  if (mode_ == Mode::kStopped) return false;
  if (mode_ == Mode::kSched) return traffic_->Poll(now);
  bool worked = false;
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (mode_ == Mode::kTxOnly) {
      worked |= SendBurst(ports_[port]);
      continue;
    }
    if (first_bursts_[port] > 0 && ports_.is_up(port) &&
        SendBurst(ports_[port]))
      --first_bursts_[port];
    worked |= Forward(port);
  }
  return worked;
}

// Ports are paired, 0 with 1 and 2 with 3. One left over sends to itself.
bool Engine::Forward(std::size_t port) {
  std::array<rte_mbuf*, nic::Port::kBurst> room;
  const std::span<rte_mbuf*> buffers =
      ports_[port].ReceiveBuffers(std::span(room).first(burst_));
  if (buffers.empty()) return false;
  if (mode_ == Mode::kRxOnly) {
    rte_pktmbuf_free_bulk(buffers.data(), buffers.size());
    return true;
  }
  for (std::size_t i = 0; mode_ == Mode::kMacSwap && i < buffers.size(); ++i) {
    auto* header = rte_pktmbuf_mtod(buffers[i], rte_ether_hdr*);
    std::swap(header->src_addr, header->dst_addr);
  }
  ports_[(port ^ 1) < ports_.size() ? port ^ 1 : port].Transmit(buffers);
  return true;
}

bool Engine::SendBurst(nic::Port& port) const {
  int sent = 0;
  while (sent < burst_ &&
         nic::SendUdp(port, {port.mac(), kFirstUdpPort, kClientIp},
                      {nic::kBroadcast, kFirstUdpPort, options_.card_ip},
                      payload_)) {
    ++sent;
  }
  port.Flush();
  return sent > 0;
}

}  // namespace sluice::tools
