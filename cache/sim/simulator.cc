#include "cache/sim/simulator.h"

#include <algorithm>

namespace sluice::cache {

std::uint64_t LeastCapacity(const Trace& trace) {
  std::uint64_t least = 0;
  for (std::size_t task = 0; task < trace.task_count(); ++task) {
    std::uint64_t bytes = 0;
    for (const auto& [block, mode] : trace.Task(task))
      bytes += mode == Mode::kDiscard ? 0 : trace.block_bytes[block];
    least = std::max(least, bytes);
  }
  return least;
}

Counts Simulate(const Trace& trace, std::uint64_t capacity, int iterations,
                PolicyKind policy, std::uint64_t window) {
  const std::uint64_t ops = trace.op_starts.size() - 1;
  const std::uint64_t tasks = trace.task_count();
  if (tasks == 0) return {};
  // Both count through all iterations.
  const auto first_task = [&](std::uint64_t op) {
    return op / ops * tasks + trace.op_starts[op % ops];
  };
  const auto first_access = [&](std::uint64_t task) {
    return task / tasks * trace.accesses.size() +
           trace.task_starts[task % tasks];
  };
  window = std::min(window, ops * iterations);
  Directory::Limits limits = {
      .budget = capacity,
      .blocks = static_cast<std::uint32_t>(trace.block_bytes.size()),
      .history = static_cast<std::uint32_t>(2 * trace.accesses.size())};
  for (std::uint64_t op = 0; op < ops; ++op) {
    const std::uint64_t first = first_task(op);
    const std::uint64_t end = first_task(op + window);
    limits.tasks = std::max<std::uint32_t>(limits.tasks, end - first);
    limits.accesses = std::max<std::uint32_t>(
        limits.accesses, first_access(end) - first_access(first));
  }
  Directory directory(limits, policy);
  for (BlockId block = 0; block < limits.blocks; ++block)
    directory.Define(block, trace.block_bytes[block], trace.has_data[block]);

  std::uint64_t announced = 0;
  for (std::uint64_t op = 0; op < ops * iterations; ++op) {
    for (; announced < first_task(std::min(op + window, ops * iterations));
         ++announced)
      directory.Announce(announced % limits.tasks,
                         trace.Task(announced % tasks));
    for (std::uint64_t task = first_task(op); task < first_task(op + 1);
         ++task) {
      directory.Acquire(task % limits.tasks);
      directory.Finish(task % limits.tasks);
    }
  }
  return directory.counts();
}

}  // namespace sluice::cache
