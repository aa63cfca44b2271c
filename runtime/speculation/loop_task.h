// Runs consecutive iterations of a speculative loop so that they can still be
// discarded. It joins a transaction, a heap and a log of effects, and serves
// the calls of task_abi.h. One thread at a time may use it.
#ifndef SLUICE_RUNTIME_SPECULATION_LOOP_TASK_H_
#define SLUICE_RUNTIME_SPECULATION_LOOP_TASK_H_

#include <csetjmp>
#include <cstdint>

#include "runtime/include/abi.h"
#include "runtime/speculation/draws.h"
#include "runtime/speculation/effects.h"
#include "runtime/speculation/task_heap.h"
#include "runtime/speculation/transaction.h"

namespace sluice::runtime {

class LoopTask;

// The tasks of one loop together. Its functions may end the task.
class TaskTeam {
 public:
  // Called every so often while the task runs.
  virtual void Poll(LoopTask& task) = 0;
  virtual void AwaitTurn(LoopTask& task) = 0;
  virtual void OnUpdate(LoopTask& task, std::uintptr_t address) = 0;
  virtual bool IsProgramAlone() = 0;

 protected:
  ~TaskTeam() = default;
};

// What a loop's tasks have in common.
struct LoopContext {
  Interval Cells() const {
    const auto begin = reinterpret_cast<std::uintptr_t>(cells);
    return {begin, begin + ((loop->cell_count + 1) * sizeof(long))};
  }

  const sluice_loop* loop;
  Predictions* predictions;
  // The loop's variables, and then the count of its calls to rand.
  long* cells;
  // Null unless rand is the C library's.
  Draws* draws;
  // For each task's shadow copy.
  std::size_t most_memory;
};

class alignas(128) LoopTask : public TransactionOwner {
 public:
  static constexpr std::size_t kMostEffectBytes = 64 << 20;

  struct Result {
    Ending ending;
    const char* obstacle;
    // The iterations that it has finished.
    std::int64_t done;
    // What it has left in errno, or kErrnoUnset.
    int error;
  };

  // Throws std::bad_alloc.
  explicit LoopTask(std::size_t accesses);

  // Overwrites errno and the floating-point flags. Discard or Commit follows.
  Result Run(const LoopContext& context, TaskTeam& team, std::int64_t count,
             bool is_oldest, const Guesses& guesses);
  // Requires a valid transaction.
  void Commit(Effects& effects);
  void Discard();

  [[noreturn]] void End(Ending ending, const char* obstacle) final;
  void AwaitTurn() override { team_->AwaitTurn(*this); }
  void OnUpdate(std::uintptr_t address) override {
    team_->OnUpdate(*this, address);
  }
  void Poll();

  const LoopContext& context() const { return *context_; }
  TaskTeam& team() { return *team_; }
  Transaction& transaction() { return transaction_; }
  TaskHeap& heap() { return heap_; }
  Effects& effects() { return effects_; }
  std::int64_t done() const { return result_.done; }

 protected:
  ~LoopTask() = default;

 private:
  static void RunIterations(const void* task, const long* lo, const long* hi);
  void Reset(bool has_committed);

  // Its locals, and then its temporaries.
  char* const own_;
  Transaction transaction_;
  TaskHeap heap_;
  Effects effects_{kMostEffectBytes};

  const LoopContext* context_ = nullptr;
  TaskTeam* team_ = nullptr;
  std::int64_t count_ = 0;
  Result result_ = {};
  std::uintptr_t first_frame_ = 0;
  std::jmp_buf landing_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_LOOP_TASK_H_
