// The embedded mode, in which the scheduler costs no core: whichever thread
// submits or completes a task runs it, under a lock. A thread that finds the
// lock taken leaves its completion to the holder.
//
// The other two modes extend this one, and become it if their thread or card
// fails.
#ifndef SLUICE_NIC_MODES_EMBEDDED_H_
#define SLUICE_NIC_MODES_EMBEDDED_H_

#include <memory>

#include "nic/core/pager.h"
#include "nic/modes/mode.h"

namespace sluice::nic {

class EmbeddedMode : public SchedulerMode {
 public:
  EmbeddedMode(const Config& config, std::pmr::memory_resource* memory);

  // For a worker whose CPU is lent to another process. It leaves between tasks,
  // and the others get those in its ring. The other modes do not allow it.
  void Withdraw(CoreId self);
  void Rejoin(CoreId self);

  void SetWorkers(ServiceId service, int workers) final;
  void Submit(ServiceId service, std::span<const NewTask> tasks,
              std::span<const Edge> edges, bool hold) override;
  void Release(std::span<const TaskId> tasks) override;
  void StartPaging(const PagerConfig& config,
                   std::atomic<int>& mover_asleep) final;
  void Announce(TaskId task, std::span<const cache::BlockRun> runs) override;
  void Discard(const cache::BlockRun& run) override;
  Moves TakeMoves(std::span<Move> room) override;
  void Acknowledge(std::span<const Move> moves) override;

 protected:
  // What one hold of the lock leaves to do once the lock is free.
  struct Turn {
    // A task for this core is kept here, and passes through no ring.
    CoreId keeps = kNoCore;
    TaskId kept = kNoTask;
    // A run of tasks for one core takes its ring's lines from it only once.
    CoreId staged_for = kNoCore;
    unsigned staged = 0;
    std::array<TaskId, Balancer::kMaxBound> stage;
    bool wakes = false;  // Whether any of the rest is set.
    bool wants_worker = false;
    bool feeds_submitter = false;
    CoreSet cores{};
  };

  static constexpr int kPriority = 0;

  // Whether a thread or a card makes the choices in the cores' place. It is set
  // from the start, if at all, and once cleared it stays so.
  bool is_delegated() const {
    return is_delegated_.load(std::memory_order_relaxed);
  }

  // Changes the scheduler once it has heard of every finished task, whose ids
  // the change may use again, and then dispatches.
  template <typename Change>
  void Update(Change change) {
    Lock();
    Reap();
    change();
    DispatchAndUnlock();
  }
  void Lock();
  bool TryLock();
  void DispatchAndUnlock();
  void ReportCompletions(TaskId task) override;

  // The rest require the lock. Reap tells the scheduler of every task that the
  // caller has seen finish, and returns whether there was any.
  bool Reap();
  void AddTasks(ServiceId service, std::span<const NewTask> tasks,
                std::span<const Edge> edges, bool hold);
  void Deliver(const Assignment& next, Turn& turn);

  // For a delegate with a scheduler of its own, which must hear of each change.
  // The first four are called only while is_delegated(). Follow delivers the
  // delegate's choices, or returns false to leave the choosing to this
  // scheduler.
  virtual void ForwardCores(ServiceId /*service*/, const CoreSet& /*cores*/) {}
  virtual void ForwardPaging(const PagerConfig& /*config*/) {}
  virtual void ForwardCompletion(TaskId /*task*/) {}
  virtual bool Follow(Turn& /*turn*/) { return false; }
  virtual bool HasMoves() const { return pager_->has_moves(); }

  std::atomic<bool> is_delegated_ = false;
  alignas(128) std::atomic<unsigned> lock_ = 0;
  CoreSet cores_;  // Those that some service may use.
  CoreSet busy_;   // With outstanding tasks, as of the latest Reap or later.
  std::unique_ptr<Pager> pager_;
  std::atomic<int>* mover_asleep_ = nullptr;
  Scheduler scheduler_;

 private:
  TaskId CompleteAndNext(CoreId self, TaskId task, std::atomic<bool>& finished,
                         const std::atomic<bool>& until) final;
  void ReportTheft(TaskId task, CoreId thief) final;
  bool TryUnlock();
  void DispatchAndUnlock(Turn& turn);
  void WakeAfter(const Turn& turn);
  void Dispatch(Turn& turn);
  void FillRings(Turn& turn);
  void PushStaged(Turn& turn);
  void SetPresence(CoreId core, bool present);

  CoreSet withdrawn_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_MODES_EMBEDDED_H_
