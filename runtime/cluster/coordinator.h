// A rank can run its part of a call only once it has the bytes. On rank 0, this
// turns the parts into every rank's commands. Data stays where it was written
// until another rank needs it, and then goes there directly. Rank 0 puts off
// its own parts while it can, so that the others hear of transfers early.
//
// Any call but Holds may run tasks, as the window does.
#ifndef SLUICE_RUNTIME_CLUSTER_COORDINATOR_H_
#define SLUICE_RUNTIME_CLUSTER_COORDINATOR_H_

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/cluster/executor.h"
#include "runtime/cluster/holders.h"
#include "runtime/cluster/launch.h"
#include "runtime/cluster/rank_cache.h"
#include "runtime/cluster/runner.h"
#include "runtime/memory/constant_files.h"

namespace sluice::runtime {

class Coordinator {
 public:
  struct Part {
    int rank = 0;
    placement::Box box = {};
    double work = 0;
    // Those that it writes are among those that it touches.
    Intervals touched = {};
    Intervals written = {};
    std::vector<Job::Use> uses = {};
  };
  struct Call {
    Job job;
    // Either all parts are the whole call, or they have no iteration in common.
    std::vector<Part> parts;
    bool is_everywhere = false;
    // Whether it may store less than an aligned word.
    bool is_narrow = false;
    OpNotes notes = {};
  };
  enum class Outcome { kSubmitted, kPartsOverlap, kTooLarge };

  Coordinator(const RankGroup& group, const Options& options,
              Recorder& recorder, ConstantFiles& files);

  // The window of the thread that now uses it.
  void Attach(Window& window, int cores);
  const Image& image() const { return executor_.image(); }
  bool IsConstant(const Interval& bytes) const;
  // What the latest call that was too large needed of one rank.
  std::uint64_t shortfall() const { return shortfall_; }

  // Precedes the first Submit after a Drain.
  void Wake();
  Outcome Submit(Call& call);

  // Whether the program must Reclaim these bytes before it touches them.
  bool Holds(const Interval& bytes, bool writes) const;
  void Reclaim(const Interval& bytes, bool writes);
  // Leaves everything in the program's memory. The ranks keep their copies.
  void Drain();
  // Applies the calls' errno and flags to `state`. Follows a Drain.
  void Settle(SavedState& state);

 private:
  struct Unreported {
    OpNotes notes;
    std::size_t parts;
  };

  Outcome Vet(Call& call);
  void Check(Intervals bytes);
  void Evict(int rank, const Interval& bytes);
  void Gather(std::span<const Part> parts);
  void Move(int from, int to, const Intervals& bytes);
  void BringToRoot(Intervals bytes);
  void NoteWrites(const Call& call);

  void Tell(int rank, Command command);
  template <typename Condition>
  void WorkWhile(Condition condition);
  void RunHere(const Command& command);
  void EmptyWindow();
  void Hear(int rank, const Report& report);
  void NoteError(std::uint64_t step, int place, int error);

  const RankGroup& group_;
  ProgressThread& progress_;
  const Options& options_;
  Recorder& recorder_;
  ConstantFiles& files_;
  Window* window_ = nullptr;
  int cores_ = 1;
  Runner runner_;
  Executor executor_;

  std::pmr::unsynchronized_pool_resource holder_nodes_;
  Holders holders_{&holder_nodes_};
  std::vector<std::unique_ptr<RankCache>> caches_;
  std::uint64_t shortfall_ = 0;
  IntervalSet narrow_;
  std::vector<ConstantFiles::Version> constants_;

  std::uint64_t step_ = 0;
  std::vector<Message> outbox_;
  std::vector<unsigned> data_counts_;  // For each pair of ranks.
  std::map<std::uint64_t, Unreported> unreported_;
  // The value that the serial program would have set last, and when.
  int error_ = kErrnoUnset;
  std::pair<std::uint64_t, int> error_time_;
  unsigned flags_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_COORDINATOR_H_
