// Runs a trace, again and again, through the directory that a runtime would
// use.
#ifndef SLUICE_CACHE_SIM_SIMULATOR_H_
#define SLUICE_CACHE_SIM_SIMULATOR_H_

#include <cstdint>

#include "cache/directory.h"
#include "cache/sim/trace.h"

namespace sluice::cache {

// The least capacity under which every task can run.
std::uint64_t LeastCapacity(const Trace& trace);

// Both start from an empty cache, and require at least LeastCapacity.

// The tasks run in order. The directory hears of `window` ops, the running one
// too.
Counts Simulate(const Trace& trace, std::uint64_t capacity, int iterations,
                PolicyKind policy, std::uint64_t window);

// No policy loads, or writes back, fewer bytes for the tasks in this order,
// even one that knows the future and may keep part of a block.
struct Bound {
  std::uint64_t bytes_loaded = 0;
  std::uint64_t bytes_written_back = 0;
};
Bound LowerBound(const Trace& trace, std::uint64_t capacity, int iterations);

}  // namespace sluice::cache

#endif  // SLUICE_CACHE_SIM_SIMULATOR_H_
