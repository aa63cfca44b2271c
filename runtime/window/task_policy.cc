#include "runtime/window/task_policy.h"

#include "placement/cpu/affinity.h"
#include "placement/cpu/split_judge.h"
#include "runtime/window/backlog.h"

namespace sluice::runtime {
namespace {

class StressPolicy final : public TaskPolicy {
 public:
  explicit StressPolicy(std::uint64_t seed) : random_(seed) {}

  bool Plan(Offer& offer, int /*cores*/, double /*longest*/,
            Backlog& /*backlog*/) override {
    offer.request.variant = Below(offer.request.variants());
    offer.notes.plan.tasks = kMostTasks;
    return Below(3) != 0;
  }
  bool ShouldHold(const Chain::Call& /*call*/, const Offer& /*offer*/,
                  int /*cores*/) override {
    return true;
  }
  Tasks Cut(const Chain::Call& call, const placement::Plan& /*plan*/,
            long /*pin*/, int cores) override {
    const int tasks = placement::SplitAtRandom(
        call.space, random_, std::span(boxes_).first(kMostTasks));
    for (int i = 0; i < tasks; ++i) cores_[i] = Below(cores);
    return {std::span(boxes_).first(tasks), cores_};
  }
  std::mt19937_64* stress() override { return &random_; }

 private:
  static constexpr int kMostTasks = 12;

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  std::mt19937_64 random_;
};

class LearnedPolicy final : public TaskPolicy {
 public:
  explicit LearnedPolicy(bool judges_splits) : judges_splits_(judges_splits) {}

  bool Plan(Offer& offer, int cores, double longest,
            Backlog& backlog) override {
    Request& request = offer.request;
    placement::Plan& plan = offer.notes.plan;
    if (!request.stays_whole && !request.is_pinned()) {
      plan = offer.notes.model->Choose(offer.work, request.space, cores,
                                       request.variants(), longest);
      request.variant = plan.variant;
      if (judges_splits_ && plan.tasks > 1) JudgeSplit(offer.notes, backlog);
    }
    return !IsBelow(offer.work, kLeastFusedWork) && !plan.raced &&
           is_splitting();
  }

  bool ShouldHold(const Chain::Call& call, const Offer& offer,
                  int cores) override {
    return offer.notes.model->ShouldHold(
        Fuser::IsWorthHolding(call, offer.work, cores), call.is_operand);
  }

  Tasks Cut(const Chain::Call& call, const placement::Plan& plan, long pin,
            int cores) override {
    if (plan.tasks != cut_tasks_ || call.space != cut_space_) {
      cut_space_ = call.space;
      cut_tasks_ = plan.tasks;
      tasks_ =
          placement::Split(call.space, std::span(boxes_).first(plan.tasks));
    }
    if (pin > 0) {
      cores_[0] = static_cast<int>((pin - 1) % cores);
    } else {
      ChooseCores(call, plan, cores);
    }
    return {std::span(boxes_).first(tasks_), cores_};
  }

  bool is_splitting() const override {
    return !judges_splits_ || judge_.is_on();
  }
  void OnThreadExit() override { judge_ = {}; }

 private:
  static placement::Region RegionOf(const Access& access, int dim) {
    return {.begin = access.bounds.begin,
            .end = access.bounds.end,
            .descending = access.step[dim] < 0};
  }

  // Keeps the call whole unless splitting speeds up the program too.
  void JudgeSplit(OpNotes& notes, Backlog& backlog) {
    placement::Plan& plan = notes.plan;
    const std::uint64_t key =
        (plan.shape ^ reinterpret_cast<std::uintptr_t>(notes.record)) | 1;
    if (judge_.EndsCycle(key)) backlog.Finish();
    if (judge_.MaySplit(key, plan.time, plan.cores, nic::Now())) return;
    if (judge_.is_starting()) backlog.CountAsSplit();
    plan.cores = plan.tasks = 1;
    plan.folded = false;
  }

  // Tasks go to the cores that last had the largest operand divided among them.
  void ChooseCores(const Chain::Call& call, const placement::Plan& plan,
                   int cores) {
    const int tasks = tasks_;
    int dim = 0;
    while (tasks > 1 && boxes_[0].hi[dim] == call.space.extent[dim]) ++dim;
    const Access* largest = nullptr;
    std::uintptr_t most = 0;
    for (const Access& access : call.accesses) {
      if (SizeOf(access.bounds) <= most || (tasks > 1 && access.step[dim] == 0))
        continue;
      largest = &access;
      most = SizeOf(access.bounds);
    }
    placement::CoreRange range = {.count = plan.cores};
    if (largest != nullptr)
      range = affinity_.Place(RegionOf(*largest, dim), plan.cores, cores);
    for (int i = 0; i < tasks; ++i)
      cores_[i] = range[placement::CoreOf(plan, i, tasks)];
    for (const Access& access : call.accesses) {
      if (access.writes && (tasks == 1 || access.step[dim] != 0))
        affinity_.Record(RegionOf(access, dim), range);
    }
  }

  const bool judges_splits_;
  placement::SplitJudge judge_;
  placement::Affinity affinity_;
  // The latest cut, which the next call often shares: what was asked for, and
  // how many tasks it made.
  placement::Space cut_space_;
  int cut_tasks_ = 0;
  int tasks_ = 0;
};

}  // namespace

TaskPolicy& TaskPolicy::Make(const Options& options, int index, int threads,
                             Arena& arena) {
  if (options.stress_seed)
    return *arena.New<StressPolicy>(*options.stress_seed + index);
  return *arena.New<LearnedPolicy>(threads > 1 && !options.WantsEveryOp());
}

}  // namespace sluice::runtime
