// Turns one iteration of a graph into tasks on blocks, as a runtime would.
#ifndef SLUICE_CACHE_SIM_TRACE_H_
#define SLUICE_CACHE_SIM_TRACE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/policy.h"

namespace sluice::cache {

// Ops in program order. The list runs again and again.
struct Workload {
  struct Op {
    std::vector<int> reads;
    std::vector<int> writes;
  };

  std::vector<std::uint64_t> tensor_bytes;
  std::vector<Op> ops;
};

// The most bytes that are live at once. A tensor that is read before it is
// written always is, and so is a result that nothing reads.
std::uint64_t PeakFootprint(const Workload& workload);

struct Trace {
  std::span<const Access> Task(std::size_t task) const {
    return std::span(accesses).subspan(
        task_starts[task], task_starts[task + 1] - task_starts[task]);
  }
  std::size_t task_count() const { return task_starts.size() - 1; }

  std::vector<std::uint64_t> block_bytes;
  // Whether a block has data before the first task.
  std::vector<bool> has_data;
  // A task names a block once.
  std::vector<Access> accesses;
  // Each ends with the total.
  std::vector<std::size_t> task_starts = {0};
  std::vector<std::size_t> op_starts = {0};
};

// An op that touches more than `task_bytes` is split: each task takes a slice
// of its large operands and all of its small ones. A value is discarded after
// its last reader. Gives nothing if that makes more than `most_accesses`.
std::optional<Trace> MakeTrace(const Workload& workload,
                               std::uint64_t block_bytes,
                               std::uint64_t task_bytes,
                               std::size_t most_accesses);

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_SIM_TRACE_H_
