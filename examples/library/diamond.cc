// Drives the scheduler's core by hand: four tasks in a diamond, on two cores.
// The core has no threads and no clock, so the caller says when a task is done.
#include <array>
#include <cstdio>

#include "nic/core/scheduler.h"

int main() {
  namespace nic = sluice::nic;
  constexpr nic::ServiceId kService = 0;
  nic::Scheduler scheduler(/*bound=*/1, /*max_tasks=*/4, /*max_edges=*/4,
                           std::pmr::new_delete_resource());
  scheduler.SetService(kService, /*priority=*/0, nic::CoreSet::First(2));
  for (nic::TaskId task = 0; task < 4; ++task)
    scheduler.Add(kService, {.id = task});
  for (const auto [from, to] : {nic::Edge{0, 1}, {0, 2}, {1, 3}, {2, 3}}) {
    if (!scheduler.Link(from, to)) return 1;
  }
  for (nic::TaskId task = 0; task < 4; ++task) scheduler.Release(task);

  while (scheduler.has_ready()) {
    std::array<nic::Assignment, 2> burst;
    for (const nic::Assignment& next : scheduler.Dispatch(burst)) {
      std::printf("[task %u on core %d]", next.task, next.core);
      scheduler.Complete(next.task);
    }
    std::printf("\n");
  }
}
