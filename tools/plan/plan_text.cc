#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/plan/plan_report.h"

namespace sluice::tools {
namespace {

using placement::BytesText;

constexpr std::size_t kMostOps = 40;
constexpr std::size_t kMostOnPath = 12;

// Prints all of a plan's times in one unit, which suits its result.
class Clock {
 public:
  Clock(const std::string& unit, double result) : unit_(unit) {
    if (unit != "s" || result >= 1 || result == 0) return;
    unit_ = result >= 1e-3 ? "ms" : "us";
    scale_ = result >= 1e-3 ? 1e3 : 1e6;
  }

  std::string operator()(double time) const {
    return absl::StrFormat("%.5g %s", time * scale_, unit_);
  }

 private:
  std::string unit_;
  double scale_ = 1;
};

std::string Summary(const Report& plan, double result, const Clock& clock) {
  std::vector<Words> rows = {
      {plan.contains("makespan") ? "Makespan" : "Time per sample",
       absl::StrCat(clock(result), ", predicted, for ", plan["ops"].size(),
                    " ops by ", plan["algorithm"].get<std::string>())}};
  const double bound = plan["lower_bound"];
  std::string gap = ": the plan is optimal";
  if (plan["optimal"] == false)
    gap = bound > 0 ? absl::StrFormat(": the plan is %.1f%% over it",
                                      100 * (result / bound - 1))
                    : "";
  rows.push_back({"Lower bound", clock(bound) + gap});
  Words path = plan["critical_path"];
  if (const std::size_t count = path.size(); count > kMostOnPath) {
    path.erase(path.begin() + kMostOnPath / 2, path.end() - kMostOnPath / 2);
    path.insert(path.begin() + kMostOnPath / 2,
                absl::StrCat("(", count - kMostOnPath, " more)"));
  }
  rows.push_back({"Critical path", clock(plan["critical_path_length"]) + ": " +
                                       absl::StrJoin(path, " -> ")});
  if (plan.contains("recorded_time")) {
    rows.push_back({"With serial code",
                    absl::StrCat(clock(plan["predicted_time"]), " predicted, ",
                                 clock(plan["recorded_time"]), " recorded")});
  }
  if (plan.contains("transfers") && !plan["transfers"].empty()) {
    double bytes = 0;
    for (const Report& transfer : plan["transfers"])
      bytes += transfer["bytes"].get<double>();
    rows.push_back({"Transfers", absl::StrCat(plan["transfers"].size(), ", of ",
                                              BytesText(bytes), " in all")});
  }
  return TableText(rows, 2);
}

std::string Devices(const Report& plan, double result, const Clock& clock) {
  const bool is_latency = plan.contains("makespan");
  std::vector<Words> rows = {{"Device", "Kind", "Ops", "Computes",
                              is_latency ? "Busy" : "With transfers",
                              "Peak memory", "Limit"}};
  for (const Report& device : plan["devices"]) {
    const double busy = device["busy"];
    rows.push_back(
        {device["name"], device["kind"], device["ops"].dump(), clock(busy),
         is_latency
             ? absl::StrFormat("%.0f%%", result > 0 ? 100 * busy / result : 0)
             : clock(device["load"]),
         BytesText(device["peak_bytes"]),
         device.contains("memory") ? BytesText(device["memory"]) : "none"});
  }
  return TableText(rows, 2);
}

std::string Timeline(const Report& ops, const Clock& clock) {
  std::vector<std::pair<double, std::size_t>> order;
  for (const Report& op : ops) order.emplace_back(op["start"], order.size());
  std::ranges::sort(order);
  order.resize(std::min(order.size(), kMostOps));
  std::vector<Words> rows = {{"Op", "Device", "Start", "End"}};
  for (const auto& [start, op] : order)
    rows.push_back({ops[op]["name"], ops[op]["device"], clock(start),
                    clock(ops[op]["end"])});
  return TableText(rows, 2) +
         (order.size() < ops.size()
              ? absl::StrCat("... and ", ops.size() - order.size(),
                             " more: --format json and html have them all\n")
              : "");
}

// Runs of ops, in program order, that share a device.
std::string Runs(const Report& ops) {
  std::vector<Words> rows = {{"From op", "To op", "Device", "Ops"}};
  std::size_t first = 0;
  while (first < ops.size() && rows.size() <= kMostOps) {
    std::size_t end = first + 1;
    while (end < ops.size() && ops[end]["device"] == ops[first]["device"])
      ++end;
    rows.push_back({ops[first]["name"], ops[end - 1]["name"],
                    ops[first]["device"], absl::StrCat(end - first)});
    first = end;
  }
  return TableText(rows, 3) +
         (first < ops.size()
              ? absl::StrCat(
                    "... and ", ops.size() - first,
                    " more ops: --format json and html have them all\n")
              : "");
}

}  // namespace

std::string PlanText(const Report& plan) {
  const bool is_latency = plan.contains("makespan");
  const double result = plan[is_latency ? "makespan" : "time_per_sample"];
  const Clock clock(plan["time_unit"], result);
  return absl::StrCat(
      Summary(plan, result, clock), "\n", Devices(plan, result, clock), "\n",
      is_latency ? Timeline(plan["ops"], clock) : Runs(plan["ops"]));
}

}  // namespace sluice::tools
