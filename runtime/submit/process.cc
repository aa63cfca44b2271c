#include "runtime/submit/process.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

#include "runtime/cluster/serve.h"
#include "runtime/memory/hooks.h"
#include "runtime/submit/entry.h"
#include "runtime/submit/submitter.h"
#include "runtime/workers/cpus.h"

namespace sluice::runtime {

Process::Process(Options options)
    : options_(std::move(options)), recorder_(options_) {
  sched_getaffinity(0, sizeof allowed_, &allowed_);
}

std::optional<std::string> Process::StartDevices(const RankGroup* group) {
  if (group != nullptr) {
    if (group->progress->rank() != 0) Serve(*group, pool(), recorder_);
    cluster_ = arena_.New<Cluster>(*group, options_, recorder_,
                                   devices_.emplace(options_).constant_files());
  }
  if (options_.uses_ranks ||
      (options_.devices.value_or(1) == 1 && options_.plan_path.empty())) {
    return std::nullopt;
  }
  return devices_.emplace(options_).Start();
}

std::optional<std::string> Process::WatchMemory() {
  bool is_told = true;
  if (options_.memory) {
    store_.emplace(*options_.memory, options_.spill_dir, DrainFromProgram,
                   [this] { mover_->Start(); });
    mover_.emplace(*store_, options_.policy, recorder_);
    if (auto problem = store_->Open()) return problem;
    is_told = TellOfHeap(*store_, IsInsideRuntime);
  }
  WatchProtection();
  if (!store_ && cluster_ == nullptr) CacheFreedBlocks();
  if (!store_ && !devices_) return std::nullopt;
  const bool is_told_of_files =
      TellOfMappings(store(), devices_ ? &devices_->constant_files() : nullptr);
  if (store_ && !(is_told && is_told_of_files)) {
    std::fprintf(
        stderr,
        "sluice: the memory budget leaves out %s, since another library "
        "takes those calls first\n",
        is_told            ? "file mappings"
        : is_told_of_files ? "the heap"
                           : "the heap and file mappings");
  }
  return std::nullopt;
}

void Process::BeforeFork() {
  if (devices_) devices_->constant_files().lock();
  if (store_) store_->BeforeFork();
}

void Process::AfterForkInParent() {
  if (store_) store_->AfterForkInParent();
  if (devices_) devices_->constant_files().unlock();
}

void Process::AfterForkInChild() {
  if (lease_ && !forked_) lease_->Disown();
  forked_ = true;
  if (store_) store_->AfterForkInChild();
  if (devices_) devices_->constant_files().unlock();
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
    pool_ = arena_.New<WorkerPool>(
        std::min(CountThreads(), lease_ ? lease_->cores() : kMaxWorkers),
        allowed_, options_, recorder_.card(), lease());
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
  return arena_.New<Submitter>(*this, submitters_++, MostThreads(), arena_);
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
