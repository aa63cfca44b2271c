// The scheduler's side of the cache. It hears which blocks each task uses,
// holds a ready task back until they are resident and pinned, and issues the
// moves that make them so. The host carries those out in order, and
// acknowledges them.
//
// Only ready tasks pin, each all of its blocks or none, so no budget deadlocks.
// It allocates only in its constructor, and is not thread-safe.
#ifndef SLUICE_NIC_CORE_PAGER_H_
#define SLUICE_NIC_CORE_PAGER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "cache/directory.h"
#include "nic/core/moves.h"
#include "nic/core/types.h"

namespace sluice::nic {

class Pager {
 public:
  // Requires config.IsValid(). Task ids are below `tasks`.
  Pager(const PagerConfig& config, TaskId tasks);

  // Precedes the task's release, in program order. A task that needs more than
  // the budget is not held back, and nor is one for which there is no room.
  // Returns false for a block or a mode that does not exist, or a task in use.
  [[nodiscard]] bool Announce(TaskId task,
                              std::span<const cache::BlockRun> runs);
  // Evicts those of the blocks that are not pinned, and writes none back.
  [[nodiscard]] bool Discard(const cache::BlockRun& run);

  // The task's predecessors have finished. Returns whether it is held back.
  bool Hold(TaskId task);
  void Finish(TaskId task);
  // A held task that may now run, or kNoTask. Those whose blocks are resident
  // go first. Call it until it gives nothing: that is when it issues moves.
  TaskId Next();

  bool has_moves() const { return taken_ != issued_; }
  // Requires has_moves().
  Move TakeMove() { return moves_[taken_++ % moves_.size()]; }
  // The oldest move that was taken is done. Returns false if it is not this.
  [[nodiscard]] bool Acknowledge(const Move& move);

 private:
  enum class State : std::uint8_t {
    kFree,
    kAnnounced,
    kPrefetched,
    kHeld,
    kPinned,
    kLoaded
  };
  struct Waiting {
    TaskId task;
    std::uint64_t moves;  // How many must be done first.
  };

  bool IsValid(const cache::BlockRun& run) const;
  // Whether the queue can take the most that one task calls for.
  bool HasRoom() const {
    return moves_.size() - (issued_ - done_) >= 2 * std::size_t{config_.budget};
  }
  void Issue(cache::Directory::Commands commands, BlockAction load);
  bool Pin(std::size_t place);
  bool PinNext();
  void Prefetch();

  const PagerConfig config_;
  cache::Directory directory_;
  std::vector<State> states_;
  std::vector<cache::Access> accesses_;
  // Ready, in the order in which they became so.
  std::vector<TaskId> held_;
  std::vector<Waiting> waiting_;
  // Announced, in program order. Some have since become ready.
  std::vector<TaskId> upcoming_;
  std::uint64_t upcoming_begin_ = 0;
  std::uint64_t upcoming_end_ = 0;
  // Unfinished tasks for which blocks were loaded, and prefetched.
  std::uint32_t loaded_ = 0;
  std::uint32_t prefetched_ = 0;
  bool has_news_ = false;

  std::vector<Move> moves_;
  // By block: how many moves had been issued after its latest.
  std::vector<std::uint64_t> moved_at_;
  std::uint64_t issued_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t done_ = 0;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_PAGER_H_
