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

// Offers what `build` makes, and again with memory counted if that is too much.
template <typename Build>
void OfferWithin(Incumbent& incumbent, Build build) {
  Schedule schedule = build(Memory::kIgnored);
  const bool is_shorter = schedule.makespan < incumbent.limit();
  const bool is_kept = incumbent.Offer(std::move(schedule), Memory::kIgnored);
  if (incumbent.best().excess > 0 || (is_shorter && !is_kept))
    incumbent.Offer(build(Memory::kCounted), Memory::kCounted);
}

Schedule RunWithin(const Problem& problem, ListScheduler scheduler,
                   bool& is_tight) {
  Schedule schedule = scheduler(problem, Memory::kIgnored);
  SendEagerly(problem, schedule);
  is_tight = schedule.excess > 0;
  return is_tight ? scheduler(problem, Memory::kCounted) : schedule;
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
  bool is_tight = false;
  return Conclude(RunWithin(problem, scheduler, is_tight), std::move(path),
                  bound);
}

LatencyPlan SearchLatency(const Problem& problem, Budget budget) {
  CriticalPath path = FindCriticalPath(problem);
  const WorkBound work = FindWorkBound(problem);
  double bound = std::max(path.seconds, work.seconds);
  bool is_tight = false;
  Incumbent incumbent(problem, RunWithin(problem, Heft, is_tight), bound);
  for (const ListScheduler scheduler : {Peft, Cpop, Etf})
    OfferWithin(incumbent,
                [&](Memory memory) { return scheduler(problem, memory); });
  // Of the devices that differ, the few with the most to offer.
  const std::vector<int> twins = FirstTwins(problem);
  std::vector<int> devices;
  for (int device = 0; device < problem.device_count(); ++device) {
    if (twins[device] == device) devices.push_back(device);
  }
  std::ranges::stable_sort(devices, {},
                           [&](int device) { return -work.prices[device]; });
  devices.resize(std::min<std::size_t>(devices.size(), 3));
  for (const int device : devices)
    OfferWithin(incumbent, [&](Memory memory) {
      return InOrderOn(problem, device, memory);
    });

  const auto improve = [&](Budget part) {
    const double steps = part.left();
    const bool is_constrained =
        is_tight || incumbent.IsHeldBack() || problem.HasGroups();
    const double share = is_constrained ? 0.2 : 0.45;
    SearchBothWays(problem, work, part.Take(steps * share), incumbent);
    SearchCriticalMoves(problem, work, part.Take(steps * share), incumbent);
    const bool counts = is_tight || incumbent.IsHeldBack();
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
