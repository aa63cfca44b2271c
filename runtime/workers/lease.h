// An attached program or a service may use a core only while the daemon leases
// it. Its threads look at their permits between tasks, and sleep while a core
// is someone else's. If the daemon goes, they carry on alone. Thread-safe, and
// never destroyed.
#ifndef SLUICE_RUNTIME_WORKERS_LEASE_H_
#define SLUICE_RUNTIME_WORKERS_LEASE_H_

#include <sched.h>

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include "nic/modes/embedded.h"
#include "runtime/base/options.h"
#include "runtime/workers/lease_page.h"

namespace sluice::runtime {

class Lease {
 public:
  static bool IsWanted(const Options& options) {
    return options.attach || options.lease_descriptor >= 0;
  }

  // Returns a problem, if there is one.
  std::optional<std::string> Open(const Options& options, int threads,
                                  const cpu_set_t& allowed);
  // For a forked child, which must not keep its parent's cores leased.
  void Disown() const;

  int cores() const { return page_->cores; }
  // How many of `threads` an op may count on now.
  int Width(int threads) const;
  nic::Nanos longest_task() const {
    return is_released() ? 0 : page_->longest_task;
  }
  void ReportCache(std::uint64_t bytes_loaded, std::uint64_t evictions);

  // A thread of the program calls this before an op. It returns once the thread
  // may run.
  Permit& AwaitPermit();
  // Any thread calls this before a task. Those of the program pass kNoCore.
  void BeginTask(nic::CoreId worker) {
    Count((worker == nic::kNoCore ? AwaitPermit() : page_->workers[worker])
              .tasks);
  }

  // Calls `work` with a flag at which it must return, whenever the worker may
  // run, until `stopping` is set. Whoever sets that must Interrupt the worker.
  template <typename Work>
  void RunWorker(nic::EmbeddedMode& mode, nic::CoreId worker,
                 const std::atomic<bool>& stopping, Work work) {
    workers_[worker].thread = gettid();
    for (int cpu = -1; AwaitTurn(mode, worker, stopping, cpu);)
      work(page_->workers[worker].changed);
  }
  void Interrupt(nic::CoreId worker);
  // A worker whose core is taken in the middle of a task would hold up the
  // others until it got the core back. This moves one to the caller's CPU to
  // finish, and returns whether there was one.
  bool FetchWorker();

 private:
  struct alignas(64) Worker {
    enum State { kAway, kWorking, kMoving, kFetched };

    std::atomic<State> state = kAway;
    pid_t thread = 0;
  };

  std::optional<std::string> Attach(const Options& options, int threads,
                                    int& memory);
  // Threads that share a permit may lose counts.
  static void Count(std::atomic<std::uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1,
                  std::memory_order_relaxed);
  }
  bool is_released() const {
    return page_->released.load(std::memory_order_relaxed);
  }
  bool IsAllowed(int cpu) const {
    return cpu >= 0 && cpu < CPU_SETSIZE && CPU_ISSET(cpu, &allowed_);
  }
  Permit& FindPermit(int cpu);
  // Returns whether the daemon has gone.
  bool ReleaseIfAlone();
  void Park(Permit& permit, const std::atomic<bool>& stopping);
  bool AwaitTurn(nic::EmbeddedMode& mode, nic::CoreId worker,
                 const std::atomic<bool>& stopping, int& cpu);
  void Leave(nic::CoreId worker, int cpu);
  void Place(int cpu);
  void MoveSubmitter(int cpu);

  LeasePage* page_ = nullptr;
  int connection_ = -1;
  cpu_set_t allowed_ = {};
  std::atomic<nic::Nanos> moved_at_ = 0;
  std::array<Worker, nic::kMaxCores> workers_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_LEASE_H_
