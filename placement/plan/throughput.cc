#include "placement/plan/throughput.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "placement/plan/annealer.h"
#include "placement/plan/bounds.h"
#include "placement/plan/loads.h"
#include "placement/plan/stages.h"

namespace sluice::placement {
namespace {

// How many orders of the units are cut into stages, at most.
constexpr int kMaxOrders = 48;

class Planner {
 public:
  explicit Planner(const Problem& problem)
      : problem_(problem),
        units_(problem),
        precedence_(units_),
        work_(FindWorkBound(problem)) {}

  std::optional<Stages> FindStages(Budget budget) const {
    Budget polish = budget.Take(budget.left() * 0.3);
    std::optional<Stages> best;
    int variant = 0;
    do {
      auto stages =
          CutIntoStages(units_, precedence_.Linearise(variant), budget);
      if (stages && (!best || Score(stages->device_of_unit) <
                                  Score(best->device_of_unit)))
        best = std::move(stages);
    } while (++variant < kMaxOrders && budget.Spend(problem_.PassSteps()));
    if (best)
      best->device_of_unit =
          Improve(best->device_of_unit, best->order, std::move(polish));
    return best;
  }

  // Gives each unit in turn to the device that it leaves least busy, of those
  // with room.
  std::vector<int> Deal() const {
    Loads loads(units_);
    for (int unit = 0; unit < units_.count(); ++unit) {
      std::tuple<double, double, int> best = {kInfinity, 0, 0};
      for (int d = 0; d < problem_.device_count(); ++d) {
        if (units_.Cost(unit, d) == kInfinity) continue;
        loads.Move(unit, d);
        best = std::min(
            best, {std::max(0.0, loads.bytes(d) - problem_.devices[d].memory),
                   loads.load(d), d});
      }
      loads.Move(unit, std::get<2>(best));
    }
    return loads.devices();
  }

  // Rounding adds up over a search's moves, so its result is measured afresh.
  std::vector<int> Improve(const std::vector<int>& start,
                           std::span<const int> stage_order,
                           Budget budget) const {
    return Better(start, Anneal(units_, precedence_, work_, start, stage_order,
                                std::move(budget)));
  }

  std::vector<int> Better(const std::vector<int>& first,
                          const std::vector<int>& second) const {
    return Score(second) < Score(first) ? second : first;
  }

  ThroughputPlan Describe(std::span<const int> device_of_unit) const {
    Loads loads(units_);
    loads.Assign(device_of_unit);
    ThroughputPlan plan;
    for (const int unit : units_.unit_of_op)
      plan.device.push_back(device_of_unit[unit]);
    for (int device = 0; device < problem_.device_count(); ++device) {
      plan.load.push_back(std::max(0.0, loads.load(device)));
      plan.bytes.push_back(loads.bytes(device));
    }
    plan.time_per_sample = std::ranges::max(plan.load);
    plan.lower_bound = work_.seconds >= plan.time_per_sample * (1 - 1e-9)
                           ? plan.time_per_sample
                           : work_.seconds;
    plan.excess = loads.Excess();
    return plan;
  }

 private:
  std::pair<double, double> Score(std::span<const int> device_of_unit) const {
    Loads loads(units_);
    loads.Assign(device_of_unit);
    return {loads.Excess(), loads.Busiest()};
  }

  const Problem& problem_;
  const Units units_;
  const Precedence precedence_;
  const WorkBound work_;
};

}  // namespace

std::optional<ThroughputPlan> PlanStages(const Problem& problem,
                                         Budget budget) {
  const Planner planner(problem);
  const auto stages = planner.FindStages(std::move(budget));
  if (!stages) return std::nullopt;
  return planner.Describe(stages->device_of_unit);
}

ThroughputPlan SearchThroughput(const Problem& problem, Budget budget) {
  const Planner planner(problem);
  std::vector<int> start = planner.Deal();
  if (const auto stages = planner.FindStages(budget.Take(budget.left() * 0.25)))
    start = planner.Better(stages->device_of_unit, start);
  return planner.Describe(planner.Improve(start, {}, std::move(budget)));
}

}  // namespace sluice::placement
