#include "tools/nic/testpmd/traffic.h"

#include <algorithm>
#include <cmath>

#include "nic/base/clock.h"
#include "nic/load/stamp.h"
#include "tools/nic/program.h"

namespace sluice::tools {
namespace {

constexpr int kBurst = 64;
constexpr nic::Nanos kLostAfter = 2'000'000'000;
// A nap may last this long.
constexpr nic::Nanos kWakesBefore = 3'000'000;
// Requests come from this many UDP ports, so that RSS spreads them.
constexpr int kFlows = 64;
constexpr int kFirstFlowPort = 50000;

}  // namespace

Traffic::Traffic(const Wiring& wiring, int workers)
    : card_ip_(wiring.card_ip),
      load_link_(wiring.load),
      host_link_(wiring.host) {
  if (load_link_ == nullptr) {
    load_link_ = &load_cable_.emplace().near();
    host_link_ = &host_cable_.emplace().near();
    std::vector<nic::Link*> network = wiring.network;
    network.push_back(&load_cable_->far());
    card_ = std::make_unique<nic::Card>(
        nic::Card::Config{.ip = card_ip_, .secret = RandomSecret()},
        host_cable_->far(), network);
  }
  client_ = {.mac = load_link_->mac(), .ip = kClientIp};
  if (host_link_ == nullptr) return;
  std::vector<nic::Worker*> all(workers);
  for (nic::Worker*& worker : all)
    worker = workers_.emplace_back(std::make_unique<nic::Worker>()).get();
  host_ = std::make_unique<nic::RequestHost>(*host_link_, RandomSecret(), all);
}

Traffic::~Traffic() {
  if (host_) host_->Close();
}

absl::Status Traffic::Configure(const Settings& settings) {
  const std::vector<nic::HostService> services = settings.Services();
  for (int id = 0; id < std::ssize(services); ++id) {
    if (!nic::CoreSet::First(settings.workers)
             .ContainsAll(services[id].config.cores)) {
      return absl::InvalidArgumentError("service " + std::to_string(id) +
                                        " has a core past the last worker");
    }
    for (int other = 0; other < id; ++other) {
      if (services[other].udp_port != services[id].udp_port) continue;
      return absl::InvalidArgumentError("two services have UDP port " +
                                        std::to_string(services[id].udp_port));
    }
  }
  if (settings.workload.graph && !host_)
    return absl::InvalidArgumentError("task graphs need a card");
  if (!std::isfinite(settings.Rate())) {
    return absl::InvalidArgumentError(
        "requests with no work make no load; use 'set rate' or 'set window'");
  }
  if (host_ && !host_->Configure(services, settings.Bound())) {
    return absl::InvalidArgumentError(
        "the elastic services' least cores are more than the workers");
  }
  for (const auto& worker : workers_) worker->SetQuantum(settings.Quantum());
  workload_ = settings.workload;
  ports_.clear();
  for (int kind = 0; kind < std::ssize(workload_.classes); ++kind)
    ports_.push_back(services[settings.ServiceOf(kind)].udp_port);
  request_.assign(sizeof(nic::Stamp) + settings.payload, std::byte{0});
  window_ = settings.window;
  loading_ = window_ > 0 || settings.Rate() > 0;
  arrivals_.emplace(workload_, settings.seed).SetRate(settings.Rate());
  next_ = arrivals_->Next();
  started_.reset();
  written_off_ = 0;
  counts_ = {.latencies = std::vector<nic::Histogram>(ports_.size())};
  return absl::OkStatus();
}

void Traffic::LoseCard() {
  if (host_) host_->Restart();
  card_mac_ = nic::kBroadcast;
}

bool Traffic::StepWorkers(int first, int stride) {
  bool worked = false;
  for (std::size_t i = first; i < workers_.size(); i += stride)
    worked |= workers_[i]->Step();
  return worked;
}

bool Traffic::Poll(nic::Nanos now) {
  bool worked = card_ && card_->Poll(now);
  if (host_) {
    if (host_link_ != load_link_) worked |= Receive(*host_link_, now);
    if (steps_workers_ && !host_->idle()) {
      StepWorkers(0, 1);
      now = nic::Now();
    }
    const int graphs = host_->unfinished_graphs();
    host_->Send(now);
    if (host_->unfinished_graphs() < graphs) answered_at_ = now;
    worked |= !host_->idle();
  }
  worked |= Receive(*load_link_, now);
  if (!loading_) return worked;
  Generate(now);
  load_link_->Flush();
  return worked || (started_ && *started_ + next_.time - now < kWakesBefore);
}

bool Traffic::Receive(nic::Link& link, nic::Nanos now) {
  const std::span<const nic::Bytes> frames = link.Receive();
  if (frames.empty()) return false;
  now = nic::Now();
  for (const nic::Bytes frame : frames) {
    const nic::Packet packet = nic::ParsePacket(frame, link.from_kernel());
    if (packet.kind == nic::Packet::kControl && &link == host_link_)
      host_->Receive(frame, now);
    if (packet.kind == nic::Packet::kArpRequest && packet.to.ip == kClientIp) {
      nic::Answer(link, packet);
      link.Flush();
    }
    if (packet.kind != nic::Packet::kUdp) continue;
    const std::optional<nic::Stamp> stamp = nic::Stamp::Read(packet.payload);
    // An answer to an earlier configuration's request is not counted.
    if (!stamp || !started_ || stamp->intended < *started_ ||
        stamp->kind >= ports_.size()) {
      continue;
    }
    if (packet.from.ip == card_ip_) card_mac_ = packet.from.mac;
    counts_.latencies[stamp->kind].Add(now - stamp->intended);
    ++counts_.answered;
    answered_at_ = now;
  }
  if (&link == host_link_) host_->HandOut();
  return true;
}

std::uint64_t Traffic::Answered() {
  return workload_.graph && started_ ? host_->graph_latency().count()
                                     : counts_.answered;
}

// A request that cannot leave when it is due keeps its time, and so its wait
// counts.
void Traffic::Generate(nic::Nanos now) {
  if (!started_) {
    if (!ready() || (host_ && host_->unfinished_graphs() > 0)) return;
    started_ = answered_at_ = now;
    if (host_) host_->graph_latency() = {};
  }
  if (window_ == 0) {
    for (int i = 0; i < kBurst && *started_ + next_.time <= now; ++i) {
      if (!Send(*started_ + next_.time)) return;
    }
    return;
  }
  if (!workload_.graph && now - answered_at_ > kLostAfter) {
    written_off_ = counts_.sent - std::min(counts_.answered, counts_.sent);
    answered_at_ = now;
  }
  const std::uint64_t limit =
      window_ + (workload_.graph ? counts_.sent - host_->unfinished_graphs()
                                 : counts_.answered + written_off_);
  if (counts_.sent >= limit) return;
  now = nic::Now();
  for (int i = 0; i < kBurst && counts_.sent < limit; ++i) {
    if (!Send(now)) return;
  }
}

bool Traffic::Send(nic::Nanos intended) {
  const nic::Nanos work = std::min(next_.work, nic::Stamp::kMostWork);
  const nic::Stamp stamp = {.kind = static_cast<std::uint8_t>(next_.kind),
                            .work = static_cast<std::uint32_t>(work),
                            .intended = intended};
  nic::Put(request_.data(), nic::BytesOf(stamp));
  client_.port = kFirstFlowPort + counts_.sent % kFlows;
  if (workload_.graph ? !host_->SubmitGraph(*workload_.graph, 0, work, intended)
                      : !nic::SendUdp(*load_link_, client_,
                                      {card_mac_, ports_[next_.kind], card_ip_},
                                      request_)) {
    return false;
  }
  ++counts_.sent;
  next_ = arrivals_->Next();
  return true;
}

Traffic::Counts Traffic::counts() {
  Counts counts = counts_;
  counts.answered = Answered();
  if (workload_.graph && started_) counts.latencies = {host_->graph_latency()};
  return counts;
}

}  // namespace sluice::tools
