#include "nic/host/card_relay.h"

#include <sched.h>

#include <algorithm>

#include "nic/base/clock.h"
#include "nic/wire/packets.h"

namespace sluice::nic {
namespace {

// The card may send this many choices that the host has not yet taken.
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
    // This host has asked for nothing but tasks and moves, and given no other
    // credit.
    session_.Receive(
        frame, polled_at_,
        [this]<typename Record>(const Record& record, auto... /*payload*/) {
          if constexpr (std::is_same_v<Record, wire::Assign> ||
                        std::is_same_v<Record, wire::Evict>)
            return Take(record);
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

bool CardRelay::Take(const wire::Evict& record) {
  if (moves_arrived_ == move_credit_ || record.move.block >= blocks_ ||
      record.move.action > BlockAction::kLoad) {
    return false;
  }
  moves_[moves_arrived_++ % moves_.size()] = record.move;
  return true;
}

template <typename Record>
void CardRelay::Write(const Record& record, Bytes payload) {
  wire::Channel& channel = session_.channel();
  while (channel.is_open() && !session_.has_room()) {
    Receive();
    if (Await(!session_.has_room())) sched_yield();
  }
  if (channel.is_open()) channel.Write(record, payload);
}

void CardRelay::SetService(ServiceId service, int priority,
                           const CoreSet& cores) {
  Write(ServiceRecord(
      service,
      {.priority = priority, .cores = cores, .queue_limit = 0, .patience = 0}));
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

void CardRelay::StartPaging(const PagerConfig& config) {
  blocks_ = config.blocks;
  Write(wire::Cache{config});
}

void CardRelay::Announce(TaskId task, std::span<const cache::BlockRun> runs) {
  std::array<wire::BlockRun, kMaxRuns> sent;
  for (std::size_t i = 0; i < runs.size(); ++i)
    sent[i] = {runs[i].first, runs[i].count, cache::Writes(runs[i].mode)};
  Write(wire::Uses{task}, std::as_bytes(std::span(sent).first(runs.size())));
}

void CardRelay::Discard(const cache::BlockRun& run) {
  Write(wire::Discard{run.first, run.count});
}

void CardRelay::Acknowledge(const Move& move) {
  ++moves_done_;
  Write(wire::Evicted{move});
}

std::optional<std::span<Assignment>> CardRelay::Exchange(bool owed) {
  if (blocks_ > 0 && move_credit_ - moves_done_ < moves_.size() / 2)
    move_credit_ = moves_done_ + moves_.size();
  if (const auto credit = session_.CreditIfDue(
          kRoom - arrived_.size(), kRoom / 2, polled_at_, move_credit_))
    Write(*credit);
  Receive();
  if (!Await(owed && arrived_.empty() && moves_done_ == moves_arrived_))
    return std::nullopt;
  returned_.clear();
  returned_.swap(arrived_);
  if (!returned_.empty())
    counts_.tasks.fetch_add(returned_.size(), std::memory_order_relaxed);
  return returned_;
}

void CardRelay::Abandon() {
  counts_.taken_over = true;
  session_.Close();
}

}  // namespace sluice::nic
