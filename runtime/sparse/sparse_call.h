// Every order of running a sparse loop must list its cells, run lists of its
// iterations and sum its accumulators. This does those for one call. It submits
// ops, so its caller must be within RunInside, and not within a submitter.
#ifndef SLUICE_RUNTIME_SPARSE_SPARSE_CALL_H_
#define SLUICE_RUNTIME_SPARSE_SPARSE_CALL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/call/request.h"
#include "runtime/cluster/remote_call.h"
#include "runtime/include/abi.h"
#include "runtime/sparse/copies.h"
#include "runtime/sparse/schedule.h"
#include "runtime/submit/entry.h"

namespace sluice::runtime {

struct SparseSettings {
  int cores = 1;
  std::optional<std::uint64_t> stress_seed;
  // If set, any order will do, and this chooses it.
  std::optional<std::uint64_t> relax_seed;
  std::optional<std::uint64_t> staleness;
  // In bytes a second, for changes that are pushed between merges.
  double bandwidth = 0;
  bool has_ranks = false;
};

// The state of the loop's generators.
using Seeds = std::array<std::uint64_t, 8>;

// Submits one of the runtime's own ops, with one dimension at most. Calls that
// name the same `lock` run in order, and Await waits for them. `pin` is as
// sluice_extras::lane.
void SubmitLocked(sluice_op& op, std::span<const std::byte> args, long extent,
                  double work, const void* lock, long pin = 0);
inline void Await(const void* lock) { WaitFor(BytesAt(lock, 1), true); }

// An op of the runtime's own, which is counted at the same source line.
sluice_op Like(const sluice_op& op, sluice_kernel kernel, int dims);

class SparseCall {
 public:
  static constexpr unsigned kWindowIterations = 1 << 16;
  static constexpr std::size_t kMaxArgs = 1024;
  struct alignas(16) Args : std::array<std::byte, kMaxArgs> {};

  // What the tasks of one round are given.
  struct Round {
    const Schedule* schedule;
    std::size_t index;
    // Of place `first_place`, and of iteration `first`.
    std::byte* terms;
    std::size_t first_place;
    const std::byte* seeds;
    unsigned first;
  };

  SparseCall(const sluice_op& op, const sluice_sparse& code);

  // False if the call is past a limit. It throws std::bad_alloc.
  bool Begin(const sluice_call& call, const sluice_sparse_call& sparse,
             const SparseSettings& settings);
  // False if the copies cannot be made. It throws std::bad_alloc.
  bool Divide(unsigned parts);
  // Runs what total() leaves out, and hands back the generators' state.
  void End();

  const sluice_op& op() const { return op_; }
  const sluice_sparse_call& sparse() const { return *sparse_; }
  const sluice_sparse& code() const { return code_; }
  const SparseSettings& settings() const { return settings_; }
  // The iterations to schedule. The last is left out if the loop has scratch
  // buffers, so that it can leave its values in them.
  unsigned total() const { return total_; }
  std::uint64_t cell_count() const { return sparse_->cells; }
  std::uint64_t work() const { return static_cast<std::uint64_t>(call_->work); }
  std::uint64_t number() const { return number_; }
  Copies& copies() { return copies_; }
  // At the start of the first iteration that has not been listed or run.
  Seeds& seeds() { return seeds_; }

  // Shortens `count` to as many iterations as there is room for. The state at
  // the start of each goes to `all_seeds`, which has room for one more. It
  // starts from `from`, and leaves there the state after the last.
  Cells ListCells(unsigned first, unsigned& count, Seeds& from,
                  std::byte* all_seeds);

  void Fill(Args& args, const sluice_list& list) const;
  std::uint64_t WorkOf(const Round& round) const {
    return work() / total_ * round.schedule->SizeOfRound(round.index);
  }
  // Rounds follow one another.
  void Submit(const Round& round);
  void AwaitRounds() const { Await(&copies_); }
  // Adds the terms at `places`, or the first `count`, to the accumulators.
  void Finish(const unsigned* places, std::byte* terms, std::size_t count);
  // On the program's own memory, from seeds().
  void RunInOrder(unsigned first, unsigned count);

 private:
  struct Task {
    SparseCall* call;
    Round round;
  };

  static void RunLists(const void* task, const long* lo, const long* hi);

  const sluice_sparse& code_;
  const sluice_op& op_;
  sluice_op runner_;

  SparseSettings settings_;
  const sluice_call* call_ = nullptr;
  const sluice_sparse_call* sparse_ = nullptr;
  unsigned total_ = 0;
  std::uint64_t number_ = 0;
  Seeds seeds_ = {};
  Copies copies_;
  std::vector<unsigned> listed_;
  std::vector<std::byte> one_term_;
};

void RunRange(sluice_kernel kernel, const void* args, std::size_t first,
              std::size_t last);

// Runs the levels of one list. Places count from `first_place`.
void RunList(sluice_kernel kernel, const SparseCall::Args& args,
             std::pair<unsigned, unsigned> levels, const unsigned* level_starts,
             std::size_t first_place, bool is_in_order);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_SPARSE_CALL_H_
