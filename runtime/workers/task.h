// A task is one box of one op. It must run on any core as it would on the
// program's thread, so it carries the floating-point modes there, and errno and
// the flags back. Its layout keeps the cache lines that move few.
#ifndef SLUICE_RUNTIME_WORKERS_TASK_H_
#define SLUICE_RUNTIME_WORKERS_TASK_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "nic/base/clock.h"
#include "nic/core/prefetch.h"
#include "nic/core/types.h"
#include "placement/cpu/split.h"
#include "runtime/base/thread_state.h"
#include "runtime/include/abi.h"
#include "runtime/workers/kept_panels.h"

namespace sluice::runtime {

// Above 1 when a signal handler's kernel has interrupted another.
inline constinit thread_local std::atomic<int> running_kernels = 0;

// `panels` may be null.
inline void RunKernel(sluice_kernel kernel, const void* args,
                      const placement::Box& box, KeptPanels* panels) {
  const int outer = running_kernels.load(std::memory_order_relaxed);
  running_kernels.store(outer + 1, std::memory_order_relaxed);
  {
    std::optional<KeptPanels::Use> use;
    if (panels != nullptr && outer == 0) use.emplace(*panels);
    kernel(args, box.lo.data(), box.hi.data());
  }
  running_kernels.store(outer, std::memory_order_relaxed);
}

// Three cache lines go out to the core that runs it, and one comes back.
struct alignas(128) Task {
  // Precedes filling in a task, whose lines the last core to run it may hold.
  void Reclaim() const {
    nic::PrefetchToWrite(&box);
    nic::PrefetchToWrite(&floats);
    nic::PrefetchToWrite(&near_args.back());
    nic::PrefetchToWrite(&finished);
  }

  // Overwrites the thread's errno and floating-point state.
  void Run(nic::CoreId self) {
    nic::PrefetchToRead(&box);
    nic::PrefetchToRead(&near_args.back());
    floats.Install();
    const std::int64_t started = timed ? nic::Now() : 0;
    errno = kErrnoUnset;
    RunKernel(kernel, args, box, has_panels ? panels : nullptr);
    const int kernel_error = errno;
    const std::int64_t ended = timed ? nic::Now() : 0;
    const unsigned raised = FloatState::CurrentFlags();
    // The submitter polls this cache line, so it is written in one go.
    flags = raised;
    error = kernel_error;
    start = started;
    end = ended;
    core = self;
  }

  placement::Box box;
  sluice_kernel kernel;
  const void* args;
  FloatState floats;
  bool timed;
  bool has_panels;
  // Arguments that fit here arrive with the task, not after it.
  alignas(16) std::array<std::byte, 112> near_args;

  // Set after the fields below, which are the task's results.
  alignas(64) std::atomic<bool> finished;
  nic::CoreId core;
  int error;
  unsigned flags;
  std::int64_t start;
  std::int64_t end;
  // No result, but only long tasks have it, and the other lines are full.
  KeptPanels* panels;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_TASK_H_
