#include "runtime/cluster/runner.h"

#include <algorithm>

namespace sluice::runtime {

Report Runner::Run(const Command& command, Window& window, int cores,
                   OpNotes notes) {
  const Job::Head& job = command.job.head;
  placement::Space space = {.grain = job.grain};
  for (int d = 0; d < placement::kMaxDims; ++d)
    space.extent[d] = job.box.hi[d] - job.box.lo[d];
  const auto variants =
      static_cast<int>(std::ranges::find(job.kernels, 0) - job.kernels.begin());
  notes.model = &models_[job.kernels[0] ^ job.inner];
  notes.plan = notes.model->Choose(job.work, space, cores, variants);

  std::array<placement::Box, placement::kMaxTasks> boxes;
  std::array<int, placement::kMaxTasks> lanes;
  const int tasks =
      placement::Split(space, std::span(boxes).first(notes.plan.tasks));
  for (int i = 0; i < tasks; ++i) {
    lanes[i] = placement::LaneOf(notes.plan, i, tasks);
    for (int d = 0; d < placement::kMaxDims; ++d) {
      boxes[i].lo[d] += job.box.lo[d];
      boxes[i].hi[d] += job.box.lo[d];
    }
  }
  Message args = command.job.args;
  if (const sluice_kernel inner = code_.Find(job.inner))
    std::memcpy(args.data(), &inner, sizeof inner);

  const std::int64_t start = NowNanoseconds();
  window.Submit({.kernel = code_.Find(job.kernels[notes.plan.variant]),
                 .args = args,
                 .extent = job.box.hi,
                 .accesses = {},
                 .boxes = std::span(boxes).first(tasks),
                 .lanes = lanes,
                 .floats = job.floats,
                 .notes = notes,
                 .is_part = true});
  window.Drain();
  const auto [error, flags] = window.TakeEffects();
  FloatState::Default().Install();
  return {.step = command.head.step,
          .nanoseconds = NowNanoseconds() - start,
          .work = job.work,
          .error = error,
          .flags = flags};
}

}  // namespace sluice::runtime
