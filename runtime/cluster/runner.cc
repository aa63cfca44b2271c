#include "runtime/cluster/runner.h"

#include <algorithm>

#include "nic/base/clock.h"

namespace sluice::runtime {

Report Runner::Run(const Command& command, Window& window, int cores,
                   OpNotes notes) {
  const Job::Head& job = command.job.head;
  const placement::Space space = {placement::ExtentOf(job.box), job.grain};
  const auto variants =
      static_cast<int>(std::ranges::find(job.kernels, 0) - job.kernels.begin());
  notes.model = &models_[job.kernels[0] ^ job.inner];
  notes.plan = notes.model->Choose(job.work, space, cores, variants);

  std::array<placement::Box, placement::kMaxTasks> boxes;
  std::array<int, placement::kMaxTasks> dealt;
  const int tasks = placement::Split(job.box, job.grain,
                                     std::span(boxes).first(notes.plan.tasks));
  for (int i = 0; i < tasks; ++i)
    dealt[i] = placement::CoreOf(notes.plan, i, tasks);
  Message args = command.job.args;
  if (const sluice_kernel inner = code_.Find(job.inner))
    std::memcpy(args.data(), &inner, sizeof inner);

  const std::int64_t start = nic::Now();
  window.Submit({.kernel = code_.Find(job.kernels[notes.plan.variant]),
                 .args = args,
                 .extent = job.box.hi,
                 .accesses = {},
                 .boxes = std::span(boxes).first(tasks),
                 .cores = dealt,
                 .floats = job.floats,
                 .notes = notes,
                 .is_part = true});
  window.Drain();
  const auto [error, flags] = window.TakeEffects();
  FloatState::Default().Install();
  return {.step = command.head.step,
          .nanoseconds = nic::Now() - start,
          .work = job.work,
          .error = error,
          .flags = flags};
}

}  // namespace sluice::runtime
