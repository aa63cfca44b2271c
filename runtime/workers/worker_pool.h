// Runs the tasks of all the program's threads: it owns the workers, and the
// scheduler mode that feeds them. Workers run only while some thread holds a
// submitter slot, so they never keep a process alive whose own threads have all
// exited. Thread-safe, and never destroyed.
#ifndef SLUICE_RUNTIME_WORKERS_WORKER_POOL_H_
#define SLUICE_RUNTIME_WORKERS_WORKER_POOL_H_

#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "nic/modes/dedicated.h"
#include "nic/modes/relay.h"
#include "runtime/base/options.h"
#include "runtime/base/page_memory.h"
#include "runtime/workers/cpus.h"
#include "runtime/workers/lease.h"
#include "runtime/workers/task.h"

namespace sluice::runtime {

// What a thread of the program needs to submit tasks and to run them.
struct SubmitterSlot {
  nic::ServiceId service;
  std::span<Task> tasks;  // By id, from the service's first. A power of two.
};

class WorkerPool {
 public:
  static constexpr int kEdgesPerSubmitter = 16384;

  // `threads` counts the program's own. Unless the options fix it, one of three
  // or more gives way to a dedicated thread or a card process. This and
  // AddSubmitter throw std::bad_alloc.
  WorkerPool(int threads, const cpu_set_t& allowed, const Options& options,
             nic::RelayCounts& card, Lease* lease);

  // Returns nothing if there are no more.
  std::optional<SubmitterSlot> AddSubmitter();

  // Starts the workers if need be, and returns how many are running.
  int Occupy(const SubmitterSlot& submitter);
  // Requires that the submitter's tasks have finished.
  void Vacate();

  // Pins the workers once they have run long enough to pay for it. The caller
  // is not pinned, so a worker whose CPU it has drifted to is moved away.
  void PinIfDue(std::int64_t now);

  // Runs tasks as `core` until `until` is set.
  void Work(nic::CoreId core, const std::atomic<bool>& until);

  nic::SchedulerMode& mode() { return mode_; }

 private:
  struct Start {
    WorkerPool* pool;
    nic::CoreId core;
  };

  static void* WorkerMain(void* start);
  static void* ServerMain(void* pool);
  nic::EmbeddedMode& MakeMode(const Options& options, const cpu_set_t& allowed,
                              nic::RelayCounts& card);
  void StartServer();
  void StartWorkers();
  void Pin(int worker, int share);

  Lease* const lease_;  // Or null.
  const int workers_;
  const unsigned tasks_per_submitter_;
  // The dedicated thread has a CPU to itself if one is spare.
  const cpu_set_t server_cpus_;
  const cpu_set_t allowed_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::int64_t> pin_at_ = INT64_MAX;
  std::array<Task*, nic::kMaxServices> tasks_ = {};

  std::mutex mutex_;  // Guards the fields from here to `arena_`.
  int occupied_ = 0;
  int running_ = 0;
  nic::DedicatedMode* dedicated_ = nullptr;  // While it wants a thread.
  std::optional<pthread_t> server_;
  std::array<pthread_t, nic::kMaxCores> threads_ = {};
  std::array<Start, nic::kMaxCores> starts_ = {};
  std::optional<CpuShares> shares_;
  int free_share_ = 0;  // Left for the program.
  std::array<int, nic::kMaxCores> worker_on_share_ = {};
  Arena arena_;

  nic::EmbeddedMode& mode_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_WORKER_POOL_H_
