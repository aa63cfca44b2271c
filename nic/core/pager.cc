#include "nic/core/pager.h"

#include <algorithm>
#include <utility>

namespace sluice::nic {
namespace {

// How far along the ready tasks it looks for one whose blocks are resident.
constexpr std::size_t kLookAhead = 64;
constexpr std::size_t kMaxUpcoming = 4096;
constexpr std::uint32_t kLeastAccesses = 4096;

}  // namespace

Pager::Pager(const PagerConfig& config, TaskId tasks)
    : config_(config),
      directory_({.budget = config.budget,
                  .blocks = config.blocks,
                  .tasks = tasks,
                  .accesses = std::max(
                      {config.blocks, 2 * config.budget, kLeastAccesses}),
                  .history = 2 * config.blocks},
                 config.policy),
      states_(tasks),
      upcoming_(kMaxUpcoming),
      moves_(4 * std::size_t{config.budget}),
      moved_at_(config.blocks) {
  for (cache::BlockId block = 0; block < config.blocks; ++block)
    directory_.Define(block, 1, /*has_data=*/true);
  accesses_.reserve(config.budget);
  held_.reserve(tasks);
  waiting_.reserve(tasks);
}

bool Pager::IsValid(const cache::BlockRun& run) const {
  return run.first < config_.blocks && run.count <= config_.blocks - run.first;
}

bool Pager::Announce(TaskId task, std::span<const cache::BlockRun> runs) {
  if (states_[task] != State::kFree) return false;
  std::uint64_t count = 0;
  for (const cache::BlockRun& run : runs) {
    if (!IsValid(run) || !cache::Reads(run.mode)) return false;
    count += run.count;
  }
  if (count == 0 || count > config_.budget) return true;
  accesses_.clear();
  for (const cache::BlockRun& run : runs) {
    for (std::uint32_t i = 0; i < run.count; ++i)
      accesses_.push_back({run.first + i, run.mode});
  }
  if (!directory_.Announce(task, accesses_)) return true;
  states_[task] = State::kAnnounced;
  if (upcoming_end_ - upcoming_begin_ == kMaxUpcoming) ++upcoming_begin_;
  upcoming_[upcoming_end_++ % kMaxUpcoming] = task;
  return true;
}

bool Pager::Discard(const cache::BlockRun& run) {
  if (!IsValid(run)) return false;
  for (std::uint32_t i = 0; i < run.count && HasRoom(); ++i) {
    const cache::BlockId block = run.first + i;
    if (directory_.is_pinned(block) || directory_.Evict(block).empty())
      continue;
    const cache::Command drop = {cache::Command::kDrop, block};
    Issue({&drop, 1}, BlockAction::kLoad);
  }
  has_news_ = true;
  return true;
}

bool Pager::Hold(TaskId task) {
  State& state = states_[task];
  if (state == State::kFree) return false;
  if (std::exchange(state, State::kHeld) == State::kPrefetched) --prefetched_;
  held_.push_back(task);
  has_news_ = true;
  return true;
}

void Pager::Finish(TaskId task) {
  if (states_[task] < State::kPinned) return;
  directory_.Finish(task);
  if (std::exchange(states_[task], State::kFree) == State::kLoaded) --loaded_;
  has_news_ = true;
}

bool Pager::Acknowledge(const Move& move) {
  if (done_ == taken_ || moves_[done_ % moves_.size()] != move) return false;
  ++done_;
  has_news_ = true;
  return true;
}

TaskId Pager::Next() {
  while (has_news_) {
    const auto due = std::ranges::find_if(
        waiting_, [this](const Waiting& one) { return one.moves <= done_; });
    if (due != waiting_.end()) {
      const TaskId task = due->task;
      waiting_.erase(due);
      return task;
    }
    has_news_ = PinNext();
  }
  if (held_.empty()) Prefetch();
  return kNoTask;
}

bool Pager::PinNext() {
  for (std::size_t i = 0; i < std::min(held_.size(), kLookAhead); ++i) {
    if (directory_.MissingBytes(held_[i]) == 0) return Pin(i);
  }
  return !held_.empty() && loaded_ < config_.depth && HasRoom() && Pin(0);
}

bool Pager::Pin(std::size_t place) {
  const TaskId task = held_[place];
  const std::optional<cache::Directory::Commands> commands =
      directory_.Acquire(task);
  if (!commands) return false;
  Issue(*commands, BlockAction::kLoad);
  states_[task] = commands->empty() ? State::kPinned : State::kLoaded;
  if (!commands->empty()) ++loaded_;
  Waiting waiting = {.task = task, .moves = 0};
  directory_.ForEachBlock(task, [&](cache::BlockId block) {
    waiting.moves = std::max(waiting.moves, moved_at_[block]);
  });
  waiting_.push_back(waiting);
  held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(place));
  return true;
}

void Pager::Prefetch() {
  while (upcoming_begin_ != upcoming_end_ &&
         loaded_ + prefetched_ < config_.depth && HasRoom()) {
    const TaskId task = upcoming_[upcoming_begin_++ % kMaxUpcoming];
    if (states_[task] != State::kAnnounced) continue;
    const cache::Directory::Commands commands = directory_.Prefetch(task);
    if (commands.empty()) continue;
    Issue(commands, BlockAction::kPrefetch);
    states_[task] = State::kPrefetched;
    ++prefetched_;
  }
}

void Pager::Issue(cache::Directory::Commands commands, BlockAction load) {
  for (const auto& [kind, block] : commands) {
    moves_[issued_++ % moves_.size()] = {
        .block = block,
        .action = kind == cache::Command::kDrop        ? BlockAction::kEvict
                  : kind == cache::Command::kWriteBack ? BlockAction::kWriteBack
                                                       : load};
    moved_at_[block] = issued_;
  }
}

}  // namespace sluice::nic
