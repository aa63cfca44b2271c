// The home's part in a memory budget: what it tells the pager, which is the
// card's in the offload home, and the moves that it takes from it.
#include "nic/modes/home.h"

namespace sluice::nic {

void Home::StartPaging(const PagerConfig& config,
                       std::atomic<int>& mover_asleep) {
  auto pager =
      std::make_unique<Pager>(config, kMaxServices * config_.tasks_per_service);
  Lock();
  pager_ = std::move(pager);
  mover_asleep_ = &mover_asleep;
  // While a card leads, this one hears of nothing and holds nothing back.
  scheduler_.SetPager(pager_.get());
  if (relay() != nullptr) relay()->StartPaging(config);
  DispatchAndUnlock();
}

void Home::Announce(TaskId task, std::span<const cache::BlockRun> runs) {
  Lock();
  Reap();  // The id may be that of a task that has just finished.
  if (relay() != nullptr) {
    relay()->Announce(task, runs);
  } else {
    Require(pager_->Announce(task, runs));
  }
  DispatchAndUnlock();
}

void Home::Discard(const cache::BlockRun& run) {
  Lock();
  Reap();
  if (relay() != nullptr) {
    relay()->Discard(run);
  } else {
    Require(pager_->Discard(run));
  }
  DispatchAndUnlock();
}

Home::Moves Home::TakeMoves(std::span<Move> room) {
  Lock();
  Reap();
  std::size_t count = 0;
  const bool was_cards = std::exchange(moves_are_cards_, relay() != nullptr);
  for (; count < room.size() && HasMoves(); ++count)
    room[count] = moves_are_cards_ ? relay()->TakeMove() : pager_->TakeMove();
  const Moves moves = {.list = room.first(count),
                       .starts_afresh = was_cards && !moves_are_cards_};
  DispatchAndUnlock();
  return moves;
}

void Home::Acknowledge(std::span<const Move> moves) {
  Lock();
  Reap();
  for (const Move& move : moves) {
    if (!moves_are_cards_) {
      Require(pager_->Acknowledge(move));
    } else if (relay() != nullptr) {
      relay()->Acknowledge(move);
    }
  }
  DispatchAndUnlock();
}

}  // namespace sluice::nic
