#include "runtime/process.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/cpus.h"
#include "runtime/submitter.h"

namespace sluice::runtime {

Process::Process(Options options)
    : options_(std::move(options)), recorder_(options_) {
  sched_getaffinity(0, sizeof allowed_, &allowed_);
}

OpRecord* Process::Register(sluice_op& op) {
  const std::lock_guard lock(mutex_);
  const std::atomic_ref state(op.state);
  if (state.load() == nullptr) state.store(recorder_.Register(op));
  return static_cast<OpRecord*>(state.load());
}

WorkerPool& Process::pool() {
  const std::lock_guard lock(mutex_);
  if (pool_ == nullptr)
    pool_ = arena_.New<WorkerPool>(CountThreads(), allowed_, options_,
                                   recorder_.card());
  return *pool_;
}

Submitter* Process::AcquireSubmitter() {
  const std::lock_guard lock(mutex_);
  if (!idle_.empty()) {
    Submitter* submitter = idle_.back();
    idle_.pop_back();
    return submitter;
  }
  idle_.reserve(
      std::bit_ceil(submitters_ + 1U));  // So that releasing cannot fail.
  return arena_.New<Submitter>(*this, submitters_++, MostThreads());
}

void Process::ReleaseSubmitter(Submitter* submitter) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(submitter);
}

int Process::MostThreads() const {
  return options_.workers.value_or(
      std::clamp(CPU_COUNT(&allowed_), 1, kMaxWorkers));
}

// Reading the quota takes as long as a small program's loops.
int Process::CountThreads() const {
  const int most = MostThreads();
  return options_.workers ? most : std::min(most, CpuQuota("").value_or(most));
}

}  // namespace sluice::runtime
