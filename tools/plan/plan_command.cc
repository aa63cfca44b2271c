#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/plan/commands.h"
#include "tools/plan/pages.h"
#include "tools/plan/plan_report.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"

namespace sluice::tools {
namespace {

using placement::BytesText;

// Few enough that the steps run out before the clock does, so plans repeat.
constexpr double kStepsPerSecond = 1.5e8;

placement::Budget BudgetOf(double seconds) {
  return placement::Budget(seconds * kStepsPerSecond,
                           [end = MonotonicSeconds() + seconds] {
                             return MonotonicSeconds() > end;
                           });
}

absl::Status NoRoom(const Subject& subject, int device, double bytes,
                    const std::string& when) {
  const placement::Machine::Device& named =
      subject.input.graph.machine.devices[device];
  return absl::ResourceExhaustedError(
      absl::StrCat("the graph does not fit in memory: in the best plan found, ",
                   named.name, " needs ", BytesText(bytes), " ", when,
                   ", and its 'memory' is ", BytesText(named.memory), ", ",
                   BytesText(bytes - named.memory), " too little",
                   subject.algorithm == "search"
                       ? ""
                       : "; leave out --algorithm to search further"));
}

absl::StatusOr<Report> ForLatency(const Subject& subject, double seconds) {
  const std::map<std::string, placement::ListScheduler> schedulers = {
      {"heft", placement::Heft},
      {"cpop", placement::Cpop},
      {"peft", placement::Peft},
      {"etf", placement::Etf}};
  const placement::Problem& problem = subject.problem;
  const placement::LatencyPlan plan =
      subject.algorithm == "search"
          ? SearchLatency(problem, BudgetOf(seconds))
          : PlanLatency(problem, schedulers.at(subject.algorithm));
  const placement::Schedule& schedule = plan.schedule;
  if (schedule.excess == 0) return DescribePlan(subject, plan);
  const auto use = MemoryUse(problem, schedule);
  int device = 0;
  while (Peak(use[device]).bytes <= problem.devices[device].memory) ++device;
  const auto [time, bytes] = Peak(use[device]);
  int culprit = -1;
  for (const int op : StartOrder(schedule)) {
    if (schedule.device[op] == device &&
        (culprit < 0 || schedule.end[culprit] <= time))
      culprit = op;
  }
  return NoRoom(subject, device, bytes,
                "at op '" + subject.input.graph.ops[culprit].name + "'");
}

absl::StatusOr<Report> ForThroughput(const Subject& subject, double seconds) {
  const placement::Problem& problem = subject.problem;
  const auto plan = subject.algorithm == "search"
                        ? SearchThroughput(problem, BudgetOf(seconds))
                        : PlanStages(problem, BudgetOf(seconds));
  if (!plan) {
    return absl::ResourceExhaustedError(
        "found no contiguous stages that the devices can run and that fit in "
        "their 'memory'; leave out "
        "--algorithm to search further");
  }
  if (plan->excess == 0) return DescribePlan(subject, *plan);
  int device = 0;
  while (plan->bytes[device] <= problem.devices[device].memory) ++device;
  const auto first =
      std::ranges::find(plan->device, device) - plan->device.begin();
  return NoRoom(
      subject, device, plan->bytes[device],
      "for its ops from '" + subject.input.graph.ops[first].name + "' on");
}

}  // namespace

absl::Status PlanCommand(const PlanOptions& options) {
  const bool is_latency = options.objective == "latency";
  if (options.algorithm != "search" &&
      is_latency == (options.algorithm == "contiguous")) {
    return absl::InvalidArgumentError("--algorithm " + options.algorithm +
                                      " goes with --objective " +
                                      (is_latency ? "throughput" : "latency"));
  }
  if (!(options.seconds >= 0 && options.seconds <= 1e6))
    return absl::InvalidArgumentError(
        "--budget takes seconds, from 0 to 1000000");
  if (!options.ranks.empty() || !options.network.empty())
    return ScalingCommand(options);
  SLUICE_ASSIGN(const auto input, ReadInput(options.input));
  const Progress progress("planning");
  const auto problem = ToProblem(input.graph);
  if (!problem.ok()) return Blame(options.input, problem.status());
  const Subject subject = {input, *problem, options.algorithm,
                           options.format == "html"};
  const auto report = is_latency ? ForLatency(subject, options.seconds)
                                 : ForThroughput(subject, options.seconds);
  if (!report.ok()) return Blame(options.input, report.status());
  return Deliver((*report)["notes"],
                 options.format == "json" ? JsonText(*report)
                 : options.format == "html"
                     ? PageText(kPlanPage, kPlanScript, *report)
                     : PlanText(*report));
}

}  // namespace sluice::tools
