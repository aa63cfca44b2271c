// Knows which blocks a tier of memory holds, and what the tasks in the window
// will do with them. It moves no data: it gives commands, which the caller
// carries out in order, and a task may run once those given so far are done.
//
// It never passes the budget, evicts a pinned block or loses a live, dirty one.
// A task pins all of its blocks or none, so tasks cannot deadlock over them.
// Only the constructor allocates. Not thread-safe.
#ifndef SLUICE_CACHE_DIRECTORY_H_
#define SLUICE_CACHE_DIRECTORY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cache/block_order.h"
#include "cache/policy.h"

namespace sluice::cache {

// The caller's number for a task in the window. It is free again after Finish.
using TaskId = std::uint32_t;

struct Command {
  enum Kind : std::uint8_t {
    // These two give the block's room back.
    kDrop,
    kWriteBack,
    // These two take room. The second leaves it as it is, to be overwritten.
    kLoad,
    kAllocate,
  };

  Kind kind;
  BlockId block;
};

struct Counts {
  std::uint64_t bytes_loaded = 0;
  std::uint64_t bytes_written_back = 0;
  // Not of blocks that were discarded.
  std::uint64_t evictions = 0;
  // Of blocks, and those of them that were resident.
  std::uint64_t reads = 0;
  std::uint64_t hits = 0;
  // Tasks that read, and those of them that found every input resident.
  std::uint64_t reading_tasks = 0;
  std::uint64_t whole_hits = 0;
};

class Directory {
 public:
  struct Limits {
    std::uint64_t budget = 0;
    // Ids are below these.
    std::uint32_t blocks = 0;
    std::uint32_t tasks = 0;
    // Of all the tasks in the window.
    std::uint32_t accesses = 0;
    // The longest iteration that can be learned, in accesses.
    std::uint32_t history = 1 << 20;
  };
  // Valid until the next call.
  using Commands = std::span<const Command>;

  Directory(const Limits& limits, PolicyKind policy);

  // Requires that the block is not resident and that no task in the window
  // names it.
  void Define(BlockId block, std::uint64_t bytes, bool has_data);

  // Adds a task to the window, in program order. Returns false if that has no
  // room for its accesses. A task that discards a block does nothing else with
  // it.
  bool Announce(TaskId task, std::span<const Access> accesses);

  // Makes the task's blocks resident and pins them. Gives nothing if running
  // tasks pin too much, or if Footprint passes the budget. Requires that the
  // earlier tasks with which it conflicts have finished.
  std::optional<Commands> Acquire(TaskId task);

  // Loads what it can of a waiting task's inputs, without evicting anything
  // that is needed sooner. Pins nothing.
  Commands Prefetch(TaskId task);

  // Requires that the task was acquired, and has run.
  void Finish(TaskId task);

  // For code outside the window: puts the block's data back below, and evicts
  // it. Requires that it is not pinned.
  Commands Evict(BlockId block);

  // The least budget under which the task can run.
  std::uint64_t Footprint(TaskId task) const;
  // The bytes that Acquire would load. Of ready tasks, prefer one with few.
  std::uint64_t MissingBytes(TaskId task) const;

  template <typename Visit>
  void ForEachBlock(TaskId task, Visit visit) const {
    ForEachUse(task, [&](const Use& use) { visit(use.block); });
  }

  bool is_pinned(BlockId block) const { return blocks_[block].pins > 0; }
  std::uint64_t resident_bytes() const { return resident_bytes_; }
  const Counts& counts() const { return counts_; }

 private:
  using UseId = std::uint32_t;
  static constexpr UseId kNoUse = kNoBlock;

  // An access of a task in the window. It is on its block's list and its
  // task's.
  struct Use {
    Tick tick = 0;
    BlockId block = 0;
    TaskId task = 0;
    UseId earlier = kNoUse;
    UseId later = kNoUse;
    UseId next_of_task = kNoUse;
    Mode mode = Mode::kRead;
  };
  struct Task {
    UseId first = kNoUse;
    // Its inputs that have data and are not resident. Kept only for LERC.
    std::uint32_t absent = 0;
  };
  // Where a block waits to be evicted.
  enum class Queue : std::uint8_t { kNone, kDead, kPolicy };
  struct Block {
    std::uint64_t bytes = 0;
    std::uint64_t recency = 0;
    UseId first = kNoUse;
    UseId last = kNoUse;
    std::uint32_t readers = 0;
    std::uint32_t whole_readers = 0;
    std::uint32_t pins = 0;
    Queue queue = Queue::kNone;
    bool is_resident = false;
    bool is_dirty = false;
    bool is_absent = false;
  };

  template <typename Visit>
  void ForEachUse(TaskId task, Visit visit) const {
    for (UseId id = tasks_[task].first; id != kNoUse;
         id = uses_[id].next_of_task)
      visit(uses_[id]);
  }

  // Whether the next thing to happen to the block ignores its data.
  bool IsDead(const Block& block) const {
    return block.first != kNoUse && !Reads(uses_[block.first].mode);
  }
  void Expect(BlockId id) const;
  // Puts the block on the queue that its state calls for.
  void Requeue(BlockId id);
  void CountWholeReader(TaskId task, int change);
  void SetAbsent(BlockId id, bool is_absent);
  BlockId Victim(Tick now) const;
  void Remove(BlockId id);
  void Admit(BlockId id, bool loads);

  const std::uint64_t budget_;
  const bool counts_whole_readers_;
  const std::unique_ptr<Policy> policy_;
  std::vector<Block> blocks_;
  std::vector<Task> tasks_;
  std::vector<Use> uses_;
  std::vector<UseId> free_uses_;
  BlockList dead_;
  std::vector<Command> commands_;
  Tick clock_ = 0;
  std::uint64_t recency_ = 0;
  std::uint64_t resident_bytes_ = 0;
  std::uint64_t pinned_bytes_ = 0;
  Counts counts_;
};

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_DIRECTORY_H_
