#include "nic/host/card_relay.h"

#include <sched.h>

#include <algorithm>

#include "nic/clock.h"
#include "nic/wire/packets.h"

namespace sluice::nic {
namespace {

// The card may send this many choices that the home has not yet taken.
constexpr std::uint32_t kRoom = 4096;
constexpr Nanos kLongestPollGap = 5'000'000;

}  // namespace

CardRelay::CardRelay(nic::Link& link, std::uint32_t tag, Nanos patience,
                     RelayCounts& counts)
    : link_(link), patience_(patience), counts_(counts), session_(link, tag) {
  arrived_.reserve(kRoom);
  returned_.reserve(kRoom);
}

bool CardRelay::Connect() {
  while (!session_.is_open()) {
    Receive();
    if (!Await(true)) return false;
    sched_yield();
  }
  awaited_ = 0;
  Write(wire::Bound{Balancer::kMaxBound});
  return true;
}

// Sends what is due, and returns whether the card may still answer.
bool CardRelay::Await(bool waiting) {
  const Nanos now = Now();
  session_.Send(now);
  awaited_ =
      waiting ? awaited_ + std::min(now - polled_at_, kLongestPollGap) : 0;
  polled_at_ = now;
  if (awaited_ <= patience_) return !session_.has_ended();
  session_.channel().Close();
  return false;
}

void CardRelay::Receive() {
  for (const Bytes frame : link_.Receive()) {
    if (ParsePacket(frame, false).kind != Packet::kControl) continue;
    // This host has asked for nothing but tasks, and given no other credit.
    session_.Receive(frame, [this]<typename Record>(const Record& record,
                                                    auto... /*payload*/) {
      if constexpr (std::is_same_v<Record, wire::Assign>) return Take(record);
      return false;
    });
  }
}

bool CardRelay::Take(const wire::Assign& record) {
  if (arrived_.size() == kRoom) return false;
  arrived_.push_back({record.task, record.core, false});
  awaited_ = 0;
  return true;
}

template <typename Record>
void CardRelay::Write(const Record& record) {
  wire::Channel& channel = session_.channel();
  while (channel.is_open() && channel.free_frames() == 0) {
    Receive();
    if (Await(channel.free_frames() == 0)) sched_yield();
  }
  if (channel.is_open()) channel.Write(record);
}

void CardRelay::SetService(ServiceId service, int priority,
                           const CoreSet& cores) {
  Write(wire::Service{.service = static_cast<std::uint8_t>(service),
                      .priority = static_cast<std::uint8_t>(priority),
                      .udp_port = 0,
                      .queue_limit = 0,
                      .deadline = 0,
                      .patience = 0,
                      .epoch = 0,
                      .cores = cores});
}

void CardRelay::Add(ServiceId service, const NewTask& task) {
  Write(wire::Task{task.id, static_cast<std::int16_t>(task.preferred),
                   static_cast<std::uint8_t>(service), task.join});
}

void CardRelay::Link(const Edge& edge) {
  Write(wire::Edge{edge.from, edge.to});
}

void CardRelay::Release(TaskId task) { Write(wire::Release{task}); }

void CardRelay::Complete(TaskId task) { Write(wire::Completion{task}); }

std::optional<std::span<Assignment>> CardRelay::Exchange(bool owed) {
  if (credit_ - taken_ < kRoom / 2) {
    credit_ = taken_ + kRoom;
    Write(wire::Credit{.dispatches = credit_, .evictions = 0});
  }
  Receive();
  if (!Await(owed && arrived_.empty())) return std::nullopt;
  returned_.clear();
  returned_.swap(arrived_);
  taken_ += returned_.size();
  if (!returned_.empty())
    counts_.tasks.fetch_add(returned_.size(), std::memory_order_relaxed);
  return returned_;
}

void CardRelay::Abandon() {
  counts_.taken_over = true;
  session_.channel().Close();
  link_.Flush();
}

}  // namespace sluice::nic
