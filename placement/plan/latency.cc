#include "placement/plan/latency.h"

#include <algorithm>
#include <utility>

#include "placement/plan/searches.h"

namespace sluice::placement {
namespace {

// The exhaustive search has no hope beyond this many ops.
constexpr int kMaxExactOps = 32;

LatencyPlan Conclude(Schedule schedule, CriticalPath path, double bound) {
  if (bound >= schedule.makespan * (1 - kTolerance)) bound = schedule.makespan;
  return {std::move(schedule), std::move(path), bound};
}

// What `build` makes, or if that does not fit, what it makes with memory
// counted.
template <typename Build>
Schedule BuildWithin(const Problem& problem, Build build, bool& lacks_memory) {
  Schedule schedule = build(problem, Memory::kIgnored);
  SendEagerly(problem, schedule);
  lacks_memory = schedule.excess > 0;
  return lacks_memory ? build(problem, Memory::kCounted) : schedule;
}

}  // namespace

bool Incumbent::Offer(Schedule schedule, Memory memory) {
  if (schedule.makespan >= limit()) return false;
  if (memory == Memory::kIgnored) SendEagerly(problem_, schedule);
  if (schedule.excess > 0)
    shortest_refused_ = std::min(shortest_refused_, schedule.makespan);
  if (!schedule.IsBetterThan(best_)) return false;
  best_ = std::move(schedule);
  return true;
}

LatencyPlan PlanLatency(const Problem& problem, ListScheduler scheduler) {
  CriticalPath path = FindCriticalPath(problem);
  const double bound = std::max(path.seconds, FindWorkBound(problem).seconds);
  bool lacks_memory = false;
  return Conclude(BuildWithin(problem, scheduler, lacks_memory),
                  std::move(path), bound);
}

LatencyPlan SearchLatency(const Problem& problem, Budget budget) {
  CriticalPath path = FindCriticalPath(problem);
  const WorkBound work = FindWorkBound(problem);
  double bound = std::max(path.seconds, work.seconds);
  bool lacks_memory = false;
  Incumbent incumbent(problem, BuildWithin(problem, Heft, lacks_memory), bound);
  const auto offer = [&](auto build) {
    bool lacked_memory = false;
    incumbent.Offer(BuildWithin(problem, build, lacked_memory),
                    Memory::kCounted);
  };
  for (const ListScheduler scheduler : {Peft, Cpop, Etf}) offer(scheduler);
  // Of the devices that differ, the few with the most to offer.
  const std::vector<int> equals = FirstEquals(problem);
  std::vector<int> devices;
  for (int device = 0; device < problem.device_count(); ++device) {
    if (equals[device] == device) devices.push_back(device);
  }
  std::ranges::sort(devices, {}, [&](int device) {
    return std::pair(-work.prices[device], device);
  });
  devices.resize(std::min<std::size_t>(devices.size(), 3));
  for (const int device : devices)
    offer([&](const Problem& /*problem*/, Memory memory) {
      return InOrderOn(problem, device, memory);
    });

  const auto improve = [&](Budget part) {
    const double steps = part.left();
    const double share = lacks_memory || incumbent.IsHeldBack() ? 0.05
                         : problem.HasGroups()                  ? 0.2
                                                                : 0.45;
    SearchBothWays(problem, work, part.Take(steps * share), incumbent);
    SearchCriticalMoves(problem, work, part.Take(steps * share), incumbent);
    const bool counts = lacks_memory || incumbent.IsHeldBack();
    if (counts)
      SearchMemoryPrices(problem, part.Take(part.left() * 0.3), incumbent);
    SearchRebuilding(problem, counts ? Memory::kCounted : Memory::kIgnored,
                     std::move(part), incumbent);
  };
  if (problem.op_count() <= kMaxExactOps) {
    improve(budget.Take(budget.left() * 0.002 * problem.op_count()));
    if (!incumbent.MeetsBound() &&
        SearchExhaustively(problem, work, budget.Take(budget.left() * 0.8),
                           incumbent) &&
        !incumbent.IsHeldBack()) {
      return Conclude(incumbent.best(), std::move(path),
                      incumbent.best().makespan);
    }
  }
  if (!incumbent.MeetsBound()) improve(std::move(budget));
  return Conclude(incumbent.best(), std::move(path), bound);
}

}  // namespace sluice::placement
