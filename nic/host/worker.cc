#include "nic/host/worker.h"

#include <algorithm>
#include <cstdlib>

#include "nic/base/clock.h"

namespace sluice::nic {
namespace {

constexpr Nanos kStepWithoutQuantum = 5000;

}  // namespace

void Worker::Give(std::span<const Job> jobs) {
  if (given_.Push(jobs) != jobs.size()) std::abort();
}

bool Worker::Step() {
  std::array<Job, kMostJobs> jobs;
  for (const Job& job : given_.Pop(jobs)) {
    left_[job.slot] = job.work;
    queue_.Push(job.priority, job.slot);
  }
  if (queue_.empty()) return false;
  const Nanos quantum = quantum_.load(std::memory_order_relaxed);
  if (quantum != 0) running_ = kNoTask;
  std::size_t finished = 0;
  while (!queue_.empty()) {
    if (running_ == kNoTask) running_ = queue_.Choose();
    Nanos& left = left_[running_];
    const bool spins = left > 0;
    if (spins) {
      const Nanos start = Now();
      const Nanos slice =
          std::min(left, quantum != 0 ? quantum : kStepWithoutQuantum);
      Nanos spent = 0;
      while (spent < slice) spent = Now() - start;
      left -= spent;
      if (left > 0) break;
    }
    jobs[finished++] = {.slot = running_, .priority = 0, .work = 0};
    queue_.Finish();
    running_ = kNoTask;
    // Its answer should not wait for the next job.
    if (spins) break;
  }
  if (finished > 0 &&
      finished_.Push(std::span(jobs).first(finished)) != finished)
    std::abort();
  return true;
}

}  // namespace sluice::nic
