#include "placement/plan/iteration.h"

#include <algorithm>
#include <utility>

#include "placement/plan/list_schedulers.h"

namespace sluice::placement {

double PlanIteration(const Iteration& iteration, std::span<int> device_of_op) {
  Problem problem;
  problem.devices.resize(iteration.devices.size());
  for (const Link& from : iteration.devices) {
    for (const Link& to : iteration.devices) {
      problem.links.push_back(
          &from == &to ? Link()
                       : Link{from.latency + to.latency,
                              from.seconds_per_byte + to.seconds_per_byte});
    }
  }
  problem.costs.assign(iteration.costs.begin(), iteration.costs.end());
  Connect(static_cast<int>(device_of_op.size()), iteration.dependencies,
          problem);

  // Of equal plans the first stays, so nothing leaves device 0 for no gain.
  Schedule best = InOrderOn(problem, 0, Memory::kIgnored);
  const auto offer = [&](Schedule schedule) {
    if (schedule.IsBetterThan(best)) best = std::move(schedule);
  };
  for (int device = 1; device < problem.device_count(); ++device)
    offer(InOrderOn(problem, device, Memory::kIgnored));
  offer(Heft(problem, Memory::kIgnored));
  offer(Peft(problem, Memory::kIgnored));
  std::ranges::copy(best.device, device_of_op.begin());
  return best.makespan;
}

}  // namespace sluice::placement
