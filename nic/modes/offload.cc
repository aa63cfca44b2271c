#include "nic/modes/offload.h"

#include <algorithm>
#include <utility>

namespace sluice::nic {

OffloadMode::OffloadMode(const Config& config, Relay& relay,
                         std::pmr::memory_resource* memory)
    : EmbeddedMode(config, memory), relay_(relay) {
  is_delegated_ = true;
  scheduler_.Follow();
}

void OffloadMode::Submit(ServiceId service, std::span<const NewTask> tasks,
                         std::span<const Edge> edges, bool hold) {
  Update([&] {
    AddTasks(service, tasks, edges, hold);
    if (!is_delegated()) return;
    for (const NewTask& task : tasks) relay_.Add(service, task);
    for (const Edge& edge : edges) relay_.Link(edge);
    for (const NewTask& task : tasks) {
      if (!hold || task.join) relay_.Release(task.id);
    }
  });
}

void OffloadMode::Release(std::span<const TaskId> tasks) {
  Update([&] {
    for (const TaskId task : tasks) {
      scheduler_.Release(task);
      if (is_delegated()) relay_.Release(task);
    }
  });
}

void OffloadMode::Poll() {
  if (!NeedsPolling() || !TryLock()) return;
  Reap();
  DispatchAndUnlock();
}

// The host takes over if the card is lost, or makes a choice that is not
// allowed.
bool OffloadMode::Follow(Turn& turn) {
  // A card that pages may be waiting for a running task to unpin its blocks.
  const auto choices =
      relay_.Exchange(scheduler_.CanDispatch() && (!pager_ || busy_.empty()));
  const auto follow = [&](Assignment& next) {
    if (!scheduler_.Accept(next)) return false;
    Deliver(next, turn);
    return true;
  };
  if (!choices || !std::ranges::all_of(*choices, follow)) {
    relay_.Abandon();
    is_delegated_.store(false, std::memory_order_relaxed);
    scheduler_.Lead();
    return false;
  }
  // Someone must be awake to hear the card's answer.
  if (scheduler_.CanDispatch()) turn.wakes = turn.wants_worker = true;
  return true;
}

void OffloadMode::Announce(TaskId task, std::span<const cache::BlockRun> runs) {
  Update([&] {
    is_delegated() ? relay_.Announce(task, runs)
                   : Require(pager_->Announce(task, runs));
  });
}

void OffloadMode::Discard(const cache::BlockRun& run) {
  Update([&] {
    is_delegated() ? relay_.Discard(run) : Require(pager_->Discard(run));
  });
}

SchedulerMode::Moves OffloadMode::TakeMoves(std::span<Move> room) {
  Moves moves;
  Update([&] {
    const bool were_cards = std::exchange(moves_are_cards_, is_delegated());
    std::size_t count = 0;
    while (count < room.size() && HasMoves())
      room[count++] = moves_are_cards_ ? relay_.TakeMove() : pager_->TakeMove();
    moves = {room.first(count), were_cards && !moves_are_cards_};
  });
  return moves;
}

void OffloadMode::Acknowledge(std::span<const Move> moves) {
  Update([&] {
    for (const Move& move : moves) {
      if (!moves_are_cards_) {
        Require(pager_->Acknowledge(move));
      } else if (is_delegated()) {
        relay_.Acknowledge(move);
      }
    }
  });
}

}  // namespace sluice::nic
