// Runs a stretch of a loop's iterations as tasks, with the serial program's
// result. Threads take the tasks in order and run them at once; whoever
// finishes the oldest commits it, and any later ones that are ready. A task
// that has read a wrong value runs again as the oldest, which cannot fail in
// that way.
#ifndef SLUICE_RUNTIME_SPECULATION_STRETCH_H_
#define SLUICE_RUNTIME_SPECULATION_STRETCH_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "placement/cpu/speculation.h"
#include "runtime/base/options.h"
#include "runtime/speculation/loop_task.h"

namespace sluice::runtime {

// A task, and its place in a stretch. It outlasts the stretch.
struct TaskSlot final : LoopTask {
  enum class State : std::uint8_t { kFree, kRunning, kFinished };

  using LoopTask::LoopTask;

  std::atomic<State> state = State::kFree;
  std::int64_t number = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
  Guesses guesses;
  LoopTask::Result result = {};
  bool began_as_oldest = false;
  // When it was handed out, and when its latest run began.
  std::int64_t claimed = 0;
  std::int64_t started = 0;
  std::int64_t time = 0;
  // When it began to wait for its turn, if it has, and how long that took.
  std::int64_t waited_from = 0;
  std::int64_t waited = 0;
  std::int64_t polls = 0;
};

class Stretch final : public TaskTeam {
 public:
  // So that a thread need not wait for an older task to commit.
  static constexpr int kSlotsPerThread = 2;

  struct Setting {
    LoopContext context;
    placement::StretchPlan plan;
    // kSlotsPerThread for each thread that may join.
    std::span<TaskSlot* const> slots;
    Effects* effects;
    // Not zero once a signal waits for the loop's thread.
    const volatile int* is_interrupted;
    bool (*is_program_alone)();
    // If not zero, it chooses the tasks' lengths.
    std::uint64_t stress_seed;
  };

  explicit Stretch(const Setting& setting);

  // Runs tasks until none is left to start, or it has run `most_tasks`. Threads
  // have different numbers, from 0.
  void Work(int thread, std::int64_t most_tasks = INT64_MAX);
  bool is_closed() const { return is_closed_; }
  // Call once, when no thread is in Work.
  placement::StretchOutcome Finish();

  // What the committed tasks have left in errno, or kErrnoUnset.
  int error() const { return error_; }
  const char* obstacle() const { return obstacle_; }

  void Poll(LoopTask& task) override;
  void AwaitTurn(LoopTask& task) override;
  void OnUpdate(LoopTask& task, std::uintptr_t address) override;
  bool IsProgramAlone() override;

 private:
  using End = placement::StretchOutcome::End;
  static constexpr std::size_t kRing = kSlotsPerThread * kMaxWorkers;

  std::int64_t ShadowPages() const;
  TaskSlot* Oldest() const;
  bool Claim(TaskSlot& slot);
  std::int64_t NextCount(std::int64_t now);
  void Execute(TaskSlot& slot);
  void CommitFinished();
  bool IsHeldBack(const TaskSlot& oldest) const;
  void Settle(TaskSlot& slot);
  void Commit(TaskSlot& slot);
  void OnConflict(TaskSlot& slot);
  void PollOverdue(TaskSlot& slot, std::int64_t age);
  void Stop(End end, const char* obstacle = nullptr);

  const Setting& setting_;
  const placement::StretchPlan& plan_;
  Predictions& predictions_;
  const std::int64_t started_;

  alignas(64) std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> is_closed_ = false;
  // 1 or -1, once it is known.
  std::atomic<int> is_alone_ = 0;

  // Guards the predictions' counters too.
  alignas(64) SpinLock claim_lock_;
  std::atomic<std::int64_t> next_number_ = 0;
  std::int64_t next_iteration_ = 0;
  std::uint64_t random_;
  std::atomic<std::int64_t> iteration_time_;
  std::atomic<std::int64_t> most_count_ = INT64_MAX;

  // Guards what follows, but for `oldest_`, which it only changes.
  alignas(64) SpinLock commit_lock_;
  std::atomic<std::int64_t> oldest_ = 0;
  placement::StretchOutcome outcome_;
  int lessons_ = 0;
  std::int64_t first_taught_task_ = 0;
  int error_;
  const char* obstacle_ = nullptr;

  // For StretchPlan::is_glance: some of the addresses that its first task has
  // updated.
  std::array<std::uintptr_t, 256> updated_;
  // By number. Only the entries of unfinished tasks are set.
  std::array<TaskSlot*, kRing> ring_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_STRETCH_H_
