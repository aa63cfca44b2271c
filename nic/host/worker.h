// One core of a host that serves synthetic requests: it spins for as long as
// each asks, and yields between quanta. One thread gives it jobs and takes them
// back, and one thread, perhaps the same, calls Step.
#ifndef SLUICE_NIC_HOST_WORKER_H_
#define SLUICE_NIC_HOST_WORKER_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "nic/base/ring.h"
#include "nic/core/run_queue.h"

namespace sluice::nic {

struct Job {
  std::uint32_t slot;  // Below Worker::kSlots, and no other job's.
  std::int32_t priority;
  Nanos work;
};

class Worker {
 public:
  static constexpr std::uint32_t kSlots = 2048;
  // Requires that the worker never holds more.
  static constexpr int kMostJobs = Balancer::kMostPerCore;

  void Give(std::span<const Job> jobs);
  std::span<Job> TakeFinished(std::span<Job> room) {
    return finished_.Pop(room);
  }

  // 0 runs each job to its end.
  void SetQuantum(Nanos quantum) {
    quantum_.store(quantum, std::memory_order_relaxed);
  }

  // Works for about a quantum at most, or for a few microseconds if there is
  // none. Returns whether there was any work.
  bool Step();

 private:
  Ring<Job, 64> given_;
  Ring<Job, 64> finished_;
  std::atomic<Nanos> quantum_ = 0;
  // The rest belongs to the thread that steps.
  RunQueue queue_;
  TaskId running_ = kNoTask;
  std::array<Nanos, kSlots> left_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_WORKER_H_
