// Under a budget, the scheduler decides which blocks to load and evict, and
// this thread does the input and output.
//
// Code that is no op brings in pages that the scheduler knows nothing of. The
// thread watches for these strays, and evicts them while the budget is passed.
#ifndef SLUICE_RUNTIME_MEMORY_MOVER_H_
#define SLUICE_RUNTIME_MEMORY_MOVER_H_

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "nic/modes/mode.h"
#include "runtime/memory/store.h"
#include "runtime/record/recorder.h"

namespace sluice::runtime {

class Mover {
 public:
  Mover(Store& store, cache::PolicyKind policy, Recorder& recorder)
      : store_(store), policy_(policy), recorder_(recorder) {}

  // Requires that the store is spilling. The thread ends when it is the
  // process's last.
  void Start();
  // Has the mode page its tasks, unless it does already. Thread-safe. Returns
  // false if there is no thread to do the moving.
  bool Serve(nic::SchedulerMode& mode, int cores);

 private:
  void Run();
  void Carry(nic::SchedulerMode& mode, std::span<const nic::Move> moves);
  void Evict(const nic::Move& move);
  void Load(const nic::Move& move);
  void Note(Recorder::Transfer transfer, std::size_t bytes, std::int64_t start);
  std::int64_t MappedBytes() const;
  void SweepStrays();

  Store& store_;
  const cache::PolicyKind policy_;
  Recorder& recorder_;
  std::atomic<bool> is_running_ = false;
  std::mutex mutex_;  // For setting mode_.
  std::atomic<nic::SchedulerMode*> mode_ = nullptr;
  std::atomic<int> asleep_ = 0;  // A futex.

  // The rest is the thread's own.
  KeptFile usage_;
  // By block: whether the scheduler takes it to be resident.
  std::vector<bool> is_wanted_;
  cache::BlockId hand_ = 0;
  // Mapped from files that the budget does not cover, such as libraries.
  std::int64_t other_bytes_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_MEMORY_MOVER_H_
