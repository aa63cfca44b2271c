#include "tests/nic/wire/fuzz_parsers.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "nic/card/card.h"
#include "nic/host/request_host.h"
#include "nic/load/workload.h"
#include "nic/wire/memory_link.h"

namespace sluice::nic {
namespace {

constexpr std::uint32_t kIp = 0;

void Put(Link& link, Bytes frame) {
  if (std::byte* room = link.Send(frame.size())) std::ranges::copy(frame, room);
}

// Stands for the peer on a host link. Its session is always open.
class Peer {
 public:
  explicit Peer(Link& link) : link_(link) {}

  void Say(Bytes records) {
    wire::SendFrame(link_, {.kind = wire::FrameKind::kData,
                            .session = session_,
                            .sequence = sequence_++,
                            .ack = ack_,
                            .records = records});
  }

  // Returns whether a session has begun.
  bool Listen() {
    bool begun = false;
    for (const Bytes bytes : link_.Receive()) {
      if (ParsePacket(bytes, false).kind != Packet::kControl) continue;
      Drops drops;
      const std::optional<wire::Frame> frame = wire::ParseFrame(bytes, drops);
      if (!frame) std::abort();
      if (frame->kind == wire::FrameKind::kData) ack_ = frame->sequence + 1;
      if (frame->kind == wire::FrameKind::kClose)
        Greet(wire::FrameKind::kHello);
      if (frame->kind > wire::FrameKind::kWelcome) continue;
      session_ = frame->session;
      sequence_ = ack_ = 0;
      begun = true;
      if (frame->kind == wire::FrameKind::kHello)
        Greet(wire::FrameKind::kWelcome);
    }
    return begun;
  }

  void Greet(wire::FrameKind kind) {
    wire::SendFrame(link_, {.kind = kind, .session = session_});
  }

  template <typename Record>
  void SayRecord(const Record& record) {
    std::vector<std::byte> bytes;
    for (const wire::RecordHeader header = {Record::kType, sizeof record};
         const Bytes part : {BytesOf(header), BytesOf(record)}) {
      for (const std::byte byte : part) bytes.push_back(byte);
    }
    Say(bytes);
  }

 private:
  Link& link_;
  wire::Session session_;
  std::uint32_t sequence_ = 0;
  std::uint32_t ack_ = 0;
};

std::vector<std::byte> AsIpFrame(Bytes packet) {
  std::vector<std::byte> frame(14 + std::max<std::size_t>(packet.size(), 20));
  frame[12] = std::byte{8};
  std::ranges::copy(packet, frame.begin() + 14);
  unsigned sum = 0;
  frame[24] = frame[25] = std::byte{0};
  for (int i = 14; i < 34; ++i)
    sum += static_cast<unsigned>(frame[i]) << (i % 2 == 0 ? 8 : 0);
  sum = ~(sum % 0xffff);
  frame[24] = static_cast<std::byte>(sum >> 8);
  frame[25] = static_cast<std::byte>(sum);
  return frame;
}

// The cables are kept from one input to the next, since they are slow to make.
struct Cables {
  MemoryCable network;
  MemoryCable to_card;
  MemoryCable to_host;
};

class Rig {
 public:
  explicit Rig(Cables& cables) : cables_(cables) {
    for (MemoryCable* cable :
         {&cables.network, &cables.to_card, &cables.to_host}) {
      cable->near().Receive();
      cable->far().Receive();
    }
    fake_host_.Greet(wire::FrameKind::kHello);
    PollCard();
  }

  void Step(int step, Bytes bytes) {
    Link& network = cables_.network.near();
    if (step == kNetworkFrame) Put(network, bytes);
    if (step == kHostLinkFrame) Put(cables_.to_card.near(), bytes);
    if (step == kHostRecords) fake_host_.Say(bytes);
    if (step == kIpPacket) Put(network, AsIpFrame(bytes));
    if (step == kRequest) SendUdp(network, {}, {.port = 1, .ip = kIp}, bytes);
    if (step == kCardRecords) TellHost(bytes);
    if (step == kWorkload) {
      const auto workload = ParseWorkload(
          {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      if (workload.ok() && !(workload->MeanWork() >= 0)) std::abort();
    }
    PollCard();
  }

  std::uint64_t dispatched() const {
    std::uint64_t count = 0;
    for (const auto& [name, value] : card_.counters())
      count += name == "tasks" || name == "requests" ? value : 0;
    return count;
  }

 private:
  void PollCard() {
    card_.Poll(now_ += 1'000'000);
    if (fake_host_.Listen()) {
      fake_host_.SayRecord(wire::Credit{1000, 0});
      fake_host_.SayRecord(
          wire::Service{0, 0, 1, 4, 0, 0, 0, CoreSet::First(2)});
    }
    for (const Bytes frame : cables_.network.near().Receive()) {
      // Replies to ARP and ping are not for a card, but must be intact.
      const Packet packet = ParsePacket(frame, false);
      if (packet.kind == Packet::kDropped && packet.drop != Drop::kNotOurs)
        std::abort();
    }
  }

  // The worker takes no step, since a request may ask it to spin for a second.
  void TellHost(Bytes records) {
    if (!host_) {
      host_ = std::make_unique<RequestHost>(cables_.to_host.far(), 1,
                                            std::vector{&worker_});
      if (!host_->Configure({{.config = {.epoch = 1}, .most_cores = 1}}, 0))
        std::abort();
    }
    for (const bool speaks : {false, true}) {
      host_->Send(now_ += 10'000'000);
      fake_card_.Listen();
      if (speaks) fake_card_.Say(records);
      for (const Bytes frame : cables_.to_host.far().Receive())
        host_->Receive(frame, now_);
      host_->HandOut();
    }
  }

  Cables& cables_;
  Nanos now_ = 0;
  Card card_{{.ip = kIp, .limits = {8, 16, 4}, .blocks = 256},
             cables_.to_card.far(),
             {&cables_.network.far()}};
  Peer fake_host_{cables_.to_card.near()};
  Worker worker_;
  std::unique_ptr<RequestHost> host_;
  Peer fake_card_{cables_.to_host.near()};
};

}  // namespace

std::uint64_t FuzzParsers(const std::uint8_t* data, std::size_t size) {
  static Cables cables;
  const auto rig = std::make_unique<Rig>(cables);
  for (Bytes left = std::as_bytes(std::span(data, size)); left.size() >= 2;) {
    const std::size_t length =
        std::min(static_cast<std::size_t>(left[1]), left.size() - 2);
    const Bytes bytes = left.subspan(2, length);
    // In a block of its own, a read past the end is caught.
    const std::vector<std::byte> alone(bytes.begin(), bytes.end());
    Drops drops;
    if (ParsePacket(alone, true).kind == Packet::kControl)
      wire::ParseFrame(alone, drops);
    rig->Step(static_cast<int>(left[0]) % kFuzzSteps, alone);
    left = left.subspan(2 + length);
  }
  return rig->dispatched();
}

}  // namespace sluice::nic

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  sluice::nic::FuzzParsers(data, size);
  return 0;
}
