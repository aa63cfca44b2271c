#include "runtime/window/window.h"

#include <algorithm>
#include <bit>

namespace sluice::runtime {
namespace {

// An op has at most this many direct edges. With those of its join, one from
// each task in the window and one to each of its own, it stays within
// kMaxEdgesPerOp.
constexpr int kMaxDirectEdges = 2048;
constexpr int kMaxEdgesPerOp = WorkerPool::kEdgesPerSubmitter / 2;

}  // namespace

Window::Window(WorkerPool& pool, const SubmitterSlot& submitter,
               Recorder& recorder, int track, std::mt19937_64* stress,
               std::pmr::memory_resource* memory)
    : pool_(pool),
      submitter_(submitter),
      core_(pool.mode().SubmitterSlot(submitter.service)),
      first_id_(pool.mode().FirstTaskOf(submitter.service)),
      recorder_(recorder),
      track_(track),
      stress_(stress),
      reads_(memory),
      writes_(memory),
      patterns_(memory),
      new_tasks_(memory),
      new_edges_(memory) {
  if (stress != nullptr)
    held_.emplace(first_id_, submitter.tasks.size(),
                  WorkerPool::kEdgesPerSubmitter, memory);
  reads_.reserve(kMaxOps * kMaxAccesses);
  writes_.reserve(kMaxOps * kMaxAccesses);
  new_tasks_.reserve(placement::kMaxTasks + 1);
  new_edges_.reserve(kMaxEdgesPerOp);
}

template <typename Visit>
void Window::ForEachConflict(const Interval& bytes, bool writes,
                             Visit visit) const {
  for (const Live& live : writes_) {
    if (live.bounds.Overlaps(bytes)) visit(live);
  }
  if (!writes) return;
  for (const Live& live : reads_) {
    if (live.bounds.Overlaps(bytes)) visit(live);
  }
}

template <typename ForEachTask>
void Window::Await(ForEachTask for_each_task) {
  if (held_) {
    for_each_task([&](const Op& op, int task) { held_->Need(IdOf(op, task)); });
    pool_.mode().Release(held_->Release(*stress_));
  }
  for_each_task([&](const Op& op, int task) {
    const Task& awaited = TaskOf(op, task);
    pool_.Work(core_, awaited.finished);
    if (awaited.core != core_) {
      pool_.mode().ExpectSubmit(awaited.core);
    } else if (task == 0) {
      ReclaimSlots(op.tasks);
    }
  });
  RetireFinished();
}

// If nothing conflicts, remembers the widest such interval around the bytes.
bool Window::FindGap(const Interval& bytes, bool writes) {
  Interval gap = {.begin = 0, .end = UINTPTR_MAX};
  const auto narrow = [&](const Live& live) {
    if (live.bounds.end <= bytes.begin) {
      gap.begin = std::max(gap.begin, live.bounds.end);
    } else {
      gap.end = std::min(gap.end, live.bounds.begin);
    }
  };
  std::ranges::for_each(writes_, narrow);
  if (writes) std::ranges::for_each(reads_, narrow);
  if (!gap.Contains(bytes)) return false;
  gaps_[writes ? 1 : 0][gaps_found_++ % kGaps] = gap;
  return true;
}

unsigned Window::Submit(const Submission& submission) {
  const auto tasks = static_cast<int>(submission.boxes.size());
  while (next_ - oldest_ == kMaxOps ||
         used_slots_ + tasks + 1 > std::ssize(submitter_.tasks) ||
         used_edges_ + kMaxEdgesPerOp > WorkerPool::kEdgesPerSubmitter) {
    AwaitOps(oldest_, oldest_ + 1);
  }

  const unsigned index = next_ % kMaxOps;
  Op& op = ops_[index];
  op.first_slot = next_slot_;
  op.tasks = tasks;
  op.pin = submission.pin;
  op.cut = patterns_.IdOf(submission.boxes);
  op.extent = submission.extent;
  op.notes = submission.notes;
  const bool copied = submission.args.size() <= kMaxArgs;
  const bool near = submission.args.size() <= sizeof(Task::near_args);
  // GCC 12's ranges::copy would go byte by byte.
  if (copied && !near)
    std::copy_n(submission.args.data(), submission.args.size(), op.args.data());

  new_tasks_.clear();
  for (int i = 0; i < tasks; ++i) {
    Task& task = TaskOf(op, i);
    task.box = submission.boxes[i];
    task.kernel = submission.kernel;
    task.args = copied ? op.args.data() : submission.args.data();
    if (near) {
      std::copy_n(submission.args.data(), submission.args.size(),
                  task.near_args.data());
      task.args = task.near_args.data();
    }
    task.floats = submission.floats;
    task.timed =
        op.notes.plan.timed || op.notes.rate != nullptr || recorder_.enabled();
    task.has_panels = op.notes.panels != nullptr;
    task.panels = op.notes.panels;
    task.finished.store(false, std::memory_order_relaxed);
    if (watcher_ != nullptr)
      watcher_->OnTask(IdOf(op, i), submission.accesses, task.box);
    const int core = submission.cores[i];
    new_tasks_.push_back(
        {.id = IdOf(op, i), .preferred = core == 0 ? core_ : core - 1});
  }
  new_edges_.clear();
  if (!empty() && MakeEdges(op, FindPredecessors(submission, op.cut)))
    new_tasks_.push_back({.id = IdOf(op, tasks), .join = true});
  pool_.mode().Submit(submitter_.service, new_tasks_, new_edges_,
                      held_.has_value());

  if (held_) held_->Add(new_tasks_, new_edges_);
  op.slots = static_cast<int>(new_tasks_.size());
  op.edges = static_cast<int>(new_edges_.size());
  next_slot_ += op.slots;
  used_slots_ += op.slots;
  used_edges_ += op.edges;
  if (tasks > 1) ++split_ops_;
  ++next_;
  Publish(index, submission);
  if (next_ - oldest_ > 1) ReclaimSlots(tasks);
  // The tasks are reading the caller's own arguments.
  if (!copied) AwaitOps(next_ - 1, next_);
  return next_ - 1;
}

void Window::AwaitThrough(unsigned number) {
  if (number - oldest_ < next_ - oldest_) AwaitOps(oldest_, number + 1);
}

// Prepares for a next op of this many tasks. It is done late, because a core
// that starts a task also prefetches the slots after it.
void Window::ReclaimSlots(int tasks) const {
  for (int i = 0; i < tasks; ++i) {
    submitter_.tasks[(next_slot_ + i) & (submitter_.tasks.size() - 1)]
        .Reclaim();
  }
}

void Window::Wait(const Interval& bytes, bool writes) {
  Await([&](auto visit) {
    ForEachConflict(bytes, writes, [&](const Live& live) {
      const Op& op = ops_[live.op];
      for (int i = 0; i < op.tasks; ++i) {
        if (op.accesses[live.access].Touched(TaskOf(op, i).box).Overlaps(bytes))
          visit(op, i);
      }
    });
  });
}

void Window::Drain() { AwaitOps(oldest_, next_); }

void Window::AwaitOps(unsigned first, unsigned last) {
  Await([&](auto visit) {
    for (unsigned n = first; n != last; ++n) {
      const Op& op = ops_[n % kMaxOps];
      for (int i = 0; i < op.tasks; ++i) visit(op, i);
    }
  });
}

// Returns the set of ops that conflict, and leaves in ranges_[op][i] which of
// each one's tasks the new task i must follow.
std::uint32_t Window::FindPredecessors(const Submission& submission,
                                       DependencyPatterns::CutId cut) {
  const std::size_t tasks = submission.boxes.size();
  std::uint32_t found = 0;
  std::array<Interval, placement::kMaxTasks> earlier;
  std::array<Interval, placement::kMaxTasks> later;
  for (const Access& access : submission.accesses) {
    ForEachConflict(access.bounds, access.writes, [&](const Live& live) {
      const Op& op = ops_[live.op];
      const std::span ranges = std::span(ranges_[live.op]).first(tasks);
      if ((found >> live.op & 1U) == 0) std::ranges::fill(ranges, TaskRange());
      found |= 1U << live.op;
      const Access& old = op.accesses[live.access];
      patterns_.Widen({old, op.cut}, {access, cut}, ranges,
                      [&](std::span<TaskRange> out) {
                        for (int i = 0; i < op.tasks; ++i)
                          earlier[i] = old.Touched(TaskOf(op, i).box);
                        for (std::size_t i = 0; i < tasks; ++i)
                          later[i] = access.Touched(submission.boxes[i]);
                        MatchIntervals(std::span(earlier).first(op.tasks),
                                       std::span(later).first(tasks), out);
                      });
    });
  }
  for (unsigned n = next_; submission.pin > 0 && n != oldest_;) {
    const unsigned index = --n % kMaxOps;
    if (ops_[index].pin != submission.pin) continue;
    if ((found >> index & 1U) == 0)
      std::fill_n(ranges_[index].begin(), tasks, TaskRange{0, 1});
    return found | 1U << index;
  }
  return found;
}

// Fills new_edges_, and returns whether they pass through the op's join.
bool Window::MakeEdges(const Op& op, std::uint32_t predecessors) {
  const nic::TaskId join = IdOf(op, op.tasks);
  bool joined = false;
  int direct = 0;
  for (; predecessors != 0; predecessors &= predecessors - 1) {
    const int index = std::countr_zero(predecessors);
    const Op& earlier = ops_[index];
    const std::span ranges = std::span(ranges_[index]).first(op.tasks);
    int edges = 0;
    for (const TaskRange& range : ranges)
      edges += std::max(range.last - range.first, 0);
    if (edges > 2 * (op.tasks + earlier.tasks) ||
        direct + edges > kMaxDirectEdges) {
      joined = true;
      for (int j = 0; j < earlier.tasks; ++j)
        new_edges_.push_back({.from = IdOf(earlier, j), .to = join});
      continue;
    }
    direct += edges;
    for (int i = 0; i < op.tasks; ++i) {
      for (int j = ranges[i].first; j < ranges[i].last; ++j) {
        new_edges_.push_back({.from = IdOf(earlier, j), .to = IdOf(op, i)});
      }
    }
  }
  for (int i = 0; joined && i < op.tasks; ++i)
    new_edges_.push_back({.from = join, .to = IdOf(op, i)});
  return joined;
}

// Lists the op's accesses for later ops to be compared with. A write replaces
// each earlier access whose bytes it covers: whatever conflicts with that
// access also conflicts with the write, which already follows it.
void Window::Publish(unsigned index, const Submission& submission) {
  const std::span<const Access> accesses = submission.accesses;
  Op& op = ops_[index];
  gaps_ = {};
  for (const Access& access : accesses) {
    if (!access.writes || submission.is_part ||
        (reads_.empty() && writes_.empty()))
      continue;
    const bool dense = IsDense(access, op.extent);
    const auto hidden = [&](const Live& live) {
      if (!access.bounds.Contains(live.bounds)) return false;
      const Access& old = ops_[live.op].accesses[live.access];
      return dense || (old.first == access.first && old.step == access.step &&
                       ops_[live.op].extent == op.extent);
    };
    std::erase_if(reads_, hidden);
    std::erase_if(writes_, hidden);
  }
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    op.accesses[i] = accesses[i];
    (accesses[i].writes ? writes_ : reads_)
        .push_back({.bounds = accesses[i].bounds,
                    .op = static_cast<std::uint8_t>(index),
                    .access = static_cast<std::uint8_t>(i)});
  }
}

void Window::RetireFinished() {
  while (!empty()) {
    const Op& op = ops_[oldest_ % kMaxOps];
    for (int i = 0; i < op.tasks; ++i) {
      // Pairs with the release in SchedulerMode::Complete.
      if (!TaskOf(op, i).finished.load(std::memory_order_acquire)) return;
    }
    Retire();
  }
}

void Window::Retire() {
  const unsigned index = oldest_++ % kMaxOps;
  const Op& op = ops_[index];
  if (op.notes.errno_before != kErrnoUnset) error_ = op.notes.errno_before;
  std::array<placement::TaskTime, placement::kMaxTasks> times;
  std::int64_t total = 0;
  for (int i = 0; i < op.tasks; ++i) {
    const Task& task = TaskOf(op, i);
    if (task.error != kErrnoUnset) error_ = task.error;
    flags_ |= task.flags;
    times[i] = {.core = task.core, .nanoseconds = task.end - task.start};
    total += task.end - task.start;
    if (!recorder_.enabled()) continue;
    const Recorder::Run run = {.track = task.core == core_ ? track_ : task.core,
                               .device = op.notes.device,
                               .start = task.start,
                               .end = task.end,
                               .in_place = false};
    if (op.notes.transfer == Recorder::kNone) {
      recorder_.AddRun(*op.notes.record, op.notes.call, run);
    } else {
      recorder_.AddTransfer(op.notes.transfer, task.box.hi[0] - task.box.lo[0],
                            run);
    }
  }
  if (op.notes.rate != nullptr) {
    op.notes.rate->Add(static_cast<double>(total) / 1e9 / op.notes.plan.cores /
                       op.notes.work);
  }
  if (op.notes.plan.timed) {
    op.notes.model->Learn(op.notes.plan, std::span(times).first(op.tasks));
    pool_.PinIfDue(TaskOf(op, 0).end);
  }
  for (int i = 0; held_ && i < op.slots; ++i) held_->Forget(IdOf(op, i));
  for (std::pmr::vector<Live>* list : {&reads_, &writes_}) {
    list->erase(list->begin(),
                std::ranges::find_if(
                    *list, [&](const Live& live) { return live.op != index; }));
  }
  used_slots_ -= op.slots;
  used_edges_ -= op.edges;
  if (op.tasks > 1) --split_ops_;
}

}  // namespace sluice::runtime
