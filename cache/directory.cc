#include "cache/directory.h"

#include <numeric>

namespace sluice::cache {

Directory::Directory(const Limits& limits, PolicyKind policy)
    : budget_(limits.budget),
      counts_whole_readers_(policy == PolicyKind::kLerc),
      policy_(MakePolicy(policy, limits.blocks, limits.history)),
      blocks_(limits.blocks),
      tasks_(limits.tasks),
      uses_(limits.accesses),
      free_uses_(limits.accesses),
      dead_(limits.blocks) {
  std::iota(free_uses_.rbegin(), free_uses_.rend(), 0);
  // One call evicts a block at most once, and admits only one task's.
  commands_.reserve(std::size_t{limits.blocks} + limits.accesses);
}

void Directory::Define(BlockId block, std::uint64_t bytes, bool has_data) {
  blocks_[block] = {.bytes = bytes, .is_absent = has_data};
}

bool Directory::Announce(TaskId task, std::span<const Access> accesses) {
  if (accesses.size() > free_uses_.size()) return false;
  for (const Access& access : accesses) Expect(access.block);
  tasks_[task] = {};
  UseId* link = &tasks_[task].first;
  for (const auto& [id, mode] : accesses) {
    Block& block = blocks_[id];
    if (block.last != kNoUse && uses_[block.last].task == task) {
      Mode& merged = uses_[block.last].mode;
      if (merged != mode) merged = Mode::kUpdate;
      continue;
    }
    const UseId use = *link = free_uses_.back();
    free_uses_.pop_back();
    uses_[use] = {.tick = ++clock_,
                  .block = id,
                  .task = task,
                  .earlier = block.last,
                  .mode = mode};
    (block.last == kNoUse ? block.first : uses_[block.last].later) = use;
    block.last = use;
    link = &uses_[use].next_of_task;
  }
  ForEachUse(task, [&](const Use& use) {
    policy_->Observe({use.block, use.mode});
    Block& block = blocks_[use.block];
    if (Reads(use.mode)) {
      ++block.readers;
      tasks_[task].absent += block.is_absent ? 1 : 0;
    }
    Requeue(use.block);
  });
  if (counts_whole_readers_ && tasks_[task].absent == 0)
    CountWholeReader(task, 1);
  return true;
}

std::optional<Directory::Commands> Directory::Acquire(TaskId task) {
  std::uint64_t newly_pinned = 0;
  ForEachUse(task, [&](const Use& use) {
    const Block& block = blocks_[use.block];
    if (use.mode != Mode::kDiscard && block.pins == 0)
      newly_pinned += block.bytes;
  });
  if (newly_pinned > budget_ - pinned_bytes_) return std::nullopt;
  pinned_bytes_ += newly_pinned;
  commands_.clear();

  std::uint64_t reads = 0;
  std::uint64_t hits = 0;
  ForEachUse(task, [&](const Use& use) {
    Block& block = blocks_[use.block];
    if (use.mode == Mode::kDiscard) {
      if (block.is_resident) Remove(use.block);
      return SetAbsent(use.block, false);
    }
    ++block.pins;
    Requeue(use.block);
    reads += Reads(use.mode) ? 1 : 0;
    hits += Reads(use.mode) && block.is_resident ? 1 : 0;
  });
  counts_.reads += reads;
  counts_.hits += hits;
  counts_.reading_tasks += reads > 0 ? 1 : 0;
  counts_.whole_hits += reads > 0 && hits == reads ? 1 : 0;

  ForEachUse(task, [&](const Use& use) {
    Block& block = blocks_[use.block];
    if (use.mode == Mode::kDiscard) return;
    if (!block.is_resident) {
      while (block.bytes > budget_ - resident_bytes_) Remove(Victim(use.tick));
      Admit(use.block, Reads(use.mode));
    }
    block.is_dirty |= Writes(use.mode);
  });
  return commands_;
}

Directory::Commands Directory::Prefetch(TaskId task) {
  commands_.clear();
  Tick last = 0;
  ForEachUse(task, [&](const Use& use) { last = use.tick; });
  bool has_room = true;
  ForEachUse(task, [&](const Use& use) {
    Block& block = blocks_[use.block];
    if (!has_room || block.is_resident || !Reads(use.mode) || IsDead(block) ||
        block.bytes > budget_ - pinned_bytes_)
      return;
    while (block.bytes > budget_ - resident_bytes_) {
      const BlockId victim = Victim(use.tick);
      const UseId next = blocks_[victim].first;
      has_room =
          next == kNoUse || uses_[next].tick > last || IsDead(blocks_[victim]);
      if (!has_room) return;
      Remove(victim);
    }
    block.recency = ++recency_;
    Admit(use.block, true);
  });
  return commands_;
}

void Directory::Finish(TaskId task) {
  if (counts_whole_readers_ && tasks_[task].absent == 0)
    CountWholeReader(task, -1);
  for (UseId id = tasks_[task].first; id != kNoUse;
       id = uses_[id].next_of_task) {
    const Use& use = uses_[id];
    Block& block = blocks_[use.block];
    (use.earlier == kNoUse ? block.first : uses_[use.earlier].later) =
        use.later;
    (use.later == kNoUse ? block.last : uses_[use.later].earlier) = use.earlier;
    free_uses_.push_back(id);
    if (use.mode == Mode::kDiscard) continue;
    block.readers -= Reads(use.mode) ? 1 : 0;
    block.recency = ++recency_;
    if (--block.pins == 0) pinned_bytes_ -= block.bytes;
    Requeue(use.block);
  }
  tasks_[task] = {};
}

Directory::Commands Directory::Evict(BlockId block) {
  commands_.clear();
  if (blocks_[block].is_resident) Remove(block);
  return commands_;
}

std::uint64_t Directory::Footprint(TaskId task) const {
  std::uint64_t bytes = 0;
  ForEachUse(task, [&](const Use& use) {
    bytes += use.mode == Mode::kDiscard ? 0 : blocks_[use.block].bytes;
  });
  return bytes;
}

std::uint64_t Directory::MissingBytes(TaskId task) const {
  std::uint64_t bytes = 0;
  ForEachUse(task, [&](const Use& use) {
    const Block& block = blocks_[use.block];
    if (Reads(use.mode) && !block.is_resident) bytes += block.bytes;
  });
  return bytes;
}

void Directory::Expect(BlockId id) const {
  __builtin_prefetch(&blocks_[id]);
  __builtin_prefetch(&blocks_[id].is_absent);
  policy_->Expect(id);
}

void Directory::Requeue(BlockId id) {
  Block& block = blocks_[id];
  const Queue queue = !block.is_resident || block.pins > 0 ? Queue::kNone
                      : IsDead(block)                      ? Queue::kDead
                                                           : Queue::kPolicy;
  if (queue != block.queue) {
    if (block.queue == Queue::kDead) dead_.Remove(id);
    if (block.queue == Queue::kPolicy) policy_->Withdraw(id);
    if (queue == Queue::kDead) dead_.Add(id);
    block.queue = queue;
  }
  if (queue != Queue::kPolicy) return;
  policy_->Offer(id, {block.recency,
                      block.first == kNoUse ? kNever : uses_[block.first].tick,
                      block.readers, block.whole_readers, block.is_dirty});
}

void Directory::CountWholeReader(TaskId task, int change) {
  ForEachUse(task, [&](const Use& use) {
    if (!Reads(use.mode)) return;
    blocks_[use.block].whole_readers += change;
    Requeue(use.block);
  });
}

void Directory::SetAbsent(BlockId id, bool is_absent) {
  Block& block = blocks_[id];
  if (!counts_whole_readers_ || block.is_absent == is_absent) return;
  block.is_absent = is_absent;
  for (UseId use = block.first; use != kNoUse; use = uses_[use].later) {
    if (!Reads(uses_[use].mode)) continue;
    const TaskId task = uses_[use].task;
    std::uint32_t& absent = tasks_[task].absent;
    if (is_absent ? absent++ == 0 : --absent == 0)
      CountWholeReader(task, is_absent ? -1 : 1);
  }
}

BlockId Directory::Victim(Tick now) const {
  return dead_.empty() ? policy_->Victim(now) : dead_.oldest();
}

void Directory::Remove(BlockId id) {
  Block& block = blocks_[id];
  const bool is_dead = IsDead(block);
  const bool writes_back = block.is_dirty && !is_dead;
  commands_.push_back({writes_back ? Command::kWriteBack : Command::kDrop, id});
  counts_.bytes_written_back += writes_back ? block.bytes : 0;
  counts_.evictions +=
      is_dead && uses_[block.first].mode == Mode::kDiscard ? 0 : 1;
  resident_bytes_ -= block.bytes;
  block.is_resident = block.is_dirty = false;
  Requeue(id);
  if (resident_bytes_ > pinned_bytes_) Expect(Victim(clock_));
  SetAbsent(id, !is_dead);
}

void Directory::Admit(BlockId id, bool loads) {
  Block& block = blocks_[id];
  commands_.push_back({loads ? Command::kLoad : Command::kAllocate, id});
  counts_.bytes_loaded += loads ? block.bytes : 0;
  resident_bytes_ += block.bytes;
  block.is_resident = true;
  Requeue(id);
  SetAbsent(id, false);
}

}  // namespace sluice::cache
