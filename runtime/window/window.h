// Lets a thread run ahead of its ops, with the serial program's result. The
// window holds the ops that have not been retired, turns their footprints into
// edges between tasks, and retires them in program order. Only its own thread
// may call it, and it allocates only when it is made.
#ifndef SLUICE_RUNTIME_WINDOW_WINDOW_H_
#define SLUICE_RUNTIME_WINDOW_WINDOW_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "placement/cpu/cost_model.h"
#include "placement/devices/cost_book.h"
#include "runtime/call/footprint.h"
#include "runtime/record/recorder.h"
#include "runtime/window/dependency_patterns.h"
#include "runtime/window/held_tasks.h"
#include "runtime/workers/worker_pool.h"

namespace sluice::runtime {

// What must be remembered of an op until it retires, such as who wants its
// times.
struct OpNotes {
  bool wants_times() const {
    return plan.timed || rate != nullptr || is_recorded;
  }

  OpRecord* record;
  placement::CostModel* model;
  placement::Plan plan;
  int call = -1;  // Its place in the recorder's op graph.
  // What the program has set since the previous op.
  int errno_before = kErrnoUnset;
  int device = placement::kCpu;
  // A transfer has no record and no model.
  Recorder::Transfer transfer = Recorder::kNone;
  bool is_recorded = false;
  // Takes its seconds, divided by `work`.
  placement::Measured* rate = nullptr;
  double work = 1;
  KeptPanels* panels = nullptr;
};

struct Submission {
  sluice_kernel kernel;
  std::span<const std::byte> args;
  placement::Point extent;
  std::span<const Access> accesses;
  std::span<const placement::Box> boxes;
  std::span<const int>
      cores;  // For each box. 0 is the submitter, then workers.
  FloatState floats;
  OpNotes notes;
  // The boxes are only some of the op's, and the accesses' bounds are theirs.
  bool is_part = false;
  // As sluice_extras::lane. Ops with the same one run in order, or a core would
  // start all its strips before it finished the first.
  long pin = 0;
};

class Window {
 public:
  // Hears of each task just before the scheduler does.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual void OnTask(nic::TaskId task, std::span<const Access> accesses,
                        const placement::Box& box) = 0;
  };

  // With `stress`, tasks are held until they are needed.
  Window(WorkerPool& pool, const SubmitterSlot& submitter, Recorder& recorder,
         int track, std::mt19937_64* stress, std::pmr::memory_resource* memory);

  void SetWatcher(Watcher* watcher) { watcher_ = watcher; }

  bool empty() const { return oldest_ == next_; }
  bool has_split_op() const { return split_ops_ != 0; }
  const SubmitterSlot& submitter() const { return submitter_; }

  // Whether an op in the window may conflict with touching these bytes.
  bool Conflicts(const Interval& bytes, bool writes) {
    for (const Interval& gap : gaps_[writes ? 1 : 0]) {
      if (gap.Contains(bytes)) return false;
    }
    return !FindGap(bytes, writes);
  }

  // These four run tasks while they wait, and so overwrite errno and the
  // floating-point state. Submit waits only if the window is full, and returns
  // the op's number.
  unsigned Submit(const Submission& submission);
  void AwaitThrough(unsigned number);
  void Wait(const Interval& bytes, bool writes);
  void Drain();

  void RetireFinished();

  // The errno and floating-point flags that retired ops have left.
  std::pair<int, unsigned> TakeEffects() {
    return {std::exchange(error_, kErrnoUnset), std::exchange(flags_, 0)};
  }

 private:
  static constexpr unsigned kMaxOps = 32;
  static constexpr std::size_t kMaxArgs = 1024;
  static constexpr unsigned kGaps = 4;

  struct Op {
    unsigned first_slot;
    int tasks;
    int slots;  // Its tasks, then its join if it has one.
    int edges;
    long pin;
    DependencyPatterns::CutId cut;
    placement::Point extent;
    OpNotes notes;
    alignas(64) std::array<std::byte, kMaxArgs> args;
    std::array<Access, kMaxAccesses> accesses;
  };
  // An access that later ones must be compared with. Lists of these are in
  // program order.
  struct Live {
    Interval bounds;
    std::uint8_t op;
    std::uint8_t access;
  };

  unsigned Slot(const Op& op, int task) const {
    return (op.first_slot + task) & (submitter_.tasks.size() - 1);
  }
  Task& TaskOf(const Op& op, int task) const {
    return submitter_.tasks[Slot(op, task)];
  }
  nic::TaskId IdOf(const Op& op, int task) const {
    return first_id_ + Slot(op, task);
  }

  bool FindGap(const Interval& bytes, bool writes);
  template <typename Visit>
  void ForEachConflict(const Interval& bytes, bool writes, Visit visit) const;
  template <typename ForEachTask>
  void Await(ForEachTask for_each_task);
  void ReclaimSlots(int tasks) const;
  void AwaitOps(unsigned first, unsigned last);
  std::uint32_t FindPredecessors(const Submission& submission,
                                 DependencyPatterns::CutId cut);
  bool MakeEdges(const Op& op, std::uint32_t predecessors);
  void Publish(unsigned index, const Submission& submission);
  void Retire();

  WorkerPool& pool_;
  const SubmitterSlot submitter_;
  const nic::CoreId core_;
  const nic::TaskId first_id_;
  Recorder& recorder_;
  const int track_;
  std::mt19937_64* const stress_;
  std::optional<HeldTasks> held_;
  Watcher* watcher_ = nullptr;

  unsigned oldest_ = 0;
  unsigned next_ = 0;
  unsigned next_slot_ = 0;
  int used_slots_ = 0;
  int used_edges_ = 0;
  int split_ops_ = 0;
  int error_ = kErrnoUnset;
  unsigned flags_ = 0;
  std::pmr::vector<Live> reads_;
  std::pmr::vector<Live> writes_;
  // A cache of address ranges that conflict with no op: for reads, and for
  // writes.
  std::array<std::array<Interval, kGaps>, 2> gaps_ = {};
  unsigned gaps_found_ = 0;
  std::array<Op, kMaxOps> ops_;
  DependencyPatterns patterns_;

  // Working space.
  std::pmr::vector<nic::NewTask> new_tasks_;
  std::pmr::vector<nic::Edge> new_edges_;
  std::array<std::array<TaskRange, placement::kMaxTasks>, kMaxOps> ranges_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_WINDOW_H_
