#include "tools/plan/plan_report.h"

#include "placement/plan/bounds.h"
#include "placement/plan/builder.h"

namespace sluice::tools {
namespace {

using placement::CriticalPath;
using placement::OpGraph;
using placement::Schedule;

Report Heading(const Subject& subject, const char* objective) {
  return {{"format", "sluice-plan"},
          {"version", 1},
          {"objective", objective},
          {"algorithm", subject.algorithm},
          {"time_unit", subject.input.time_unit}};
}

// A note for each, since the cause may be a misspelt kind.
Words UselessDevices(const Subject& subject) {
  Words notes;
  const placement::Problem& problem = subject.problem;
  for (int device = 0; device < problem.device_count(); ++device) {
    int op = 0;
    while (op < problem.op_count() &&
           problem.Cost(op, device) == placement::kInfinity)
      ++op;
    if (op < problem.op_count()) continue;
    const auto& named = subject.input.graph.machine.devices[device];
    notes.push_back("no op can go to " + named.name +
                    ": none has a cost for that name or the kind '" +
                    named.kind + "', and fits there with its group");
  }
  return notes;
}

void AddBounds(const Subject& subject, double time, double bound,
               const CriticalPath& path, Report& report) {
  report["lower_bound"] = bound;
  report["optimal"] = bound >= time;
  Words names;
  for (const int op : path.ops)
    names.push_back(subject.input.graph.ops[op].name);
  report["critical_path"] = names;
  report["critical_path_length"] = path.seconds;
  report["notes"] = Join({subject.input.notes, subject.input.machine_notes,
                          UselessDevices(subject)});
}

void AddPlacement(const Subject& subject, const std::vector<int>& device,
                  Report& report) {
  const OpGraph& graph = subject.input.graph;
  const std::vector<placement::Machine::Device>& named = graph.machine.devices;
  std::vector<int> counts(named.size());
  std::vector<double> busy(named.size());
  Report ops = Report::array();
  for (int op = 0; op < subject.problem.op_count(); ++op) {
    ++counts[device[op]];
    busy[device[op]] += subject.problem.Cost(op, device[op]);
    Report& entry = ops.emplace_back();
    entry["name"] = graph.ops[op].name;
    entry["device"] = named[device[op]].name;
    if (const auto& site = graph.ops[op].site)
      entry["site"] = {{"file", site->file},
                       {"function", site->function},
                       {"line", site->line}};
  }
  for (std::size_t d = 0; d < named.size(); ++d) {
    Report entry = {{"name", named[d].name},
                    {"kind", named[d].kind},
                    {"ops", counts[d]},
                    {"busy", busy[d]}};
    if (named[d].memory < placement::kInfinity)
      entry["memory"] = named[d].memory;
    report["devices"].push_back(std::move(entry));
  }
  // An ordered object copies its members when it grows.
  report["transfers"] = Report::array();
  report["ops"] = std::move(ops);
}

void AddTimeline(const Subject& subject, const Schedule& schedule,
                 Report& report) {
  const OpGraph& graph = subject.input.graph;
  Report& ops = report["ops"];
  for (std::size_t op = 0; op < graph.ops.size(); ++op) {
    ops[op]["start"] = schedule.start[op];
    ops[op]["end"] = schedule.end[op];
  }
  Report& transfers = report["transfers"];
  for (const placement::Transfer& transfer : schedule.transfers) {
    const OpGraph::Tensor& tensor =
        graph.tensors[subject.problem.values[transfer.value].tensor];
    Report& entry = transfers.emplace_back();
    entry["tensor"] = tensor.name;
    entry["bytes"] = tensor.bytes;
    entry["from"] = graph.machine.devices[transfer.from].name;
    entry["to"] = graph.machine.devices[transfer.to].name;
    entry["start"] = transfer.start;
    entry["end"] = transfer.end;
  }
  const auto use = placement::MemoryUse(subject.problem, schedule);
  for (std::size_t d = 0; d < use.size(); ++d) {
    Report& device = report["devices"][d];
    if (!device.contains("peak_bytes"))
      device["peak_bytes"] = placement::Peak(use[d]).bytes;
    if (!subject.is_for_page) continue;
    Report& levels = device["levels"];
    for (const auto& [time, bytes] : use[d]) levels.push_back({time, bytes});
  }
}

}  // namespace

Report DescribePlan(const Subject& subject,
                    const placement::LatencyPlan& plan) {
  Report report = Heading(subject, "latency");
  report["makespan"] = plan.schedule.makespan;
  if (subject.input.is_recorded) {
    double serial = 0;
    double elapsed = 0;
    for (const OpGraph::Op& op : subject.input.graph.ops) {
      serial += op.serial_seconds;
      elapsed += op.elapsed_seconds;
    }
    report["serial_time"] = serial;
    report["predicted_time"] = plan.schedule.makespan + serial;
    report["recorded_time"] = elapsed;
  }
  AddBounds(subject, plan.schedule.makespan, plan.lower_bound,
            plan.critical_path, report);
  AddPlacement(subject, plan.schedule.device, report);
  AddTimeline(subject, plan.schedule, report);
  return report;
}

Report DescribePlan(const Subject& subject,
                    const placement::ThroughputPlan& plan) {
  const placement::Problem& problem = subject.problem;
  Report report = Heading(subject, "throughput");
  report["time_per_sample"] = plan.time_per_sample;
  AddBounds(subject, plan.time_per_sample, plan.lower_bound,
            placement::FindCriticalPath(problem), report);
  AddPlacement(subject, plan.device, report);
  for (int d = 0; d < problem.device_count(); ++d) {
    report["devices"][d]["load"] = plan.load[d];
    report["devices"][d]["peak_bytes"] = plan.bytes[d];
  }
  if (!subject.is_for_page) {
    report.erase("transfers");
    return report;
  }
  placement::Builder builder(problem, placement::Memory::kIgnored);
  for (int op = 0; op < problem.op_count(); ++op)
    builder.PlacePreferably(op, plan.device[op]);
  Schedule sample = std::move(builder).Finish();
  placement::SendEagerly(problem, sample);
  AddTimeline(subject, sample, report);
  return report;
}

}  // namespace sluice::tools
