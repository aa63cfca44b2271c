// The program's threads share one pool of workers, one set of devices and one
// memory budget. This owns those, and makes each only if it is needed.
// Thread-safe. It is never destroyed, because other threads may still be
// running when one calls exit.
#ifndef SLUICE_RUNTIME_SUBMIT_PROCESS_H_
#define SLUICE_RUNTIME_SUBMIT_PROCESS_H_

#include <sched.h>

#include <mutex>
#include <optional>

#include "runtime/base/options.h"
#include "runtime/base/page_memory.h"
#include "runtime/cluster/cluster.h"
#include "runtime/devices/device_set.h"
#include "runtime/memory/mover.h"
#include "runtime/memory/store.h"
#include "runtime/record/recorder.h"
#include "runtime/workers/lease.h"
#include "runtime/workers/worker_pool.h"

namespace sluice::runtime {

class Submitter;

class Process {
 public:
  explicit Process(Options options);

  const Options& options() const { return options_; }
  Recorder& recorder() { return recorder_; }

  // Null if the CPU is the only device.
  DeviceSet* devices() { return devices_ ? &*devices_ : nullptr; }
  // Null without other ranks. With them, devices() offers only the CPU.
  Cluster* cluster() { return cluster_; }
  // Returns a problem, if there is one. A rank other than 0 does not return.
  std::optional<std::string> StartDevices(const RankGroup* group);

  // Null unless cores are leased from the daemon.
  Lease* lease() { return lease_ ? &*lease_ : nullptr; }
  // Returns a problem, if there is one.
  std::optional<std::string> StartLease() {
    if (!Lease::IsWanted(options_)) return std::nullopt;
    return lease_.emplace().Open(options_, CountThreads(), allowed_);
  }

  // Null without a memory budget.
  Store* store() { return store_ ? &*store_ : nullptr; }
  // Requires a store.
  Mover& mover() { return *mover_; }
  // Follows StartDevices. Returns a problem, if there is one.
  std::optional<std::string> WatchMemory();

  void BeforeFork();
  void AfterForkInParent();
  void AfterForkInChild();
  // After a fork, the child has no workers and must not take the mutex, which
  // every function below does.
  bool forked() const { return forked_; }

  // These throw std::bad_alloc.
  OpRecord* Register(sluice_op& op);
  WorkerPool& pool();
  Submitter* AcquireSubmitter();

  // Keeps an exiting thread's submitter, and what it learned, for the next.
  void ReleaseSubmitter(Submitter* submitter);

 private:
  int MostThreads() const;
  int CountThreads() const;

  const Options options_;
  bool forked_ = false;
  cpu_set_t allowed_ = {};
  Recorder recorder_;
  std::optional<DeviceSet> devices_;
  Cluster* cluster_ = nullptr;
  std::optional<Store> store_;
  std::optional<Mover> mover_;
  std::optional<Lease> lease_;

  std::mutex mutex_;  // Guards the rest.
  Arena arena_;
  int submitters_ = 0;
  std::pmr::vector<Submitter*> idle_{arena_.resource()};
  WorkerPool* pool_ = nullptr;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_PROCESS_H_
