#include "placement/plan/op_graph.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace sluice::placement {
namespace {

using Device = Machine::Device;

double Roofline(const OpGraph::Work& work, const Device& device) {
  if (work.flops == 0 && work.bytes == 0) return 0;
  const bool is_cpu = device.kind == "cpu";
  const auto given = [](double figure, double nominal) {
    return figure > 0 ? figure : nominal;
  };
  return device.overhead.value_or(is_cpu ? 1e-6 : 5e-6) +
         std::max(
             work.flops /
                 given(device.flops, is_cpu ? 5e10 * device.cores : 1e13),
             work.bytes / given(device.memory_bandwidth, is_cpu ? 2e10 : 5e11));
}

double CostOn(const OpGraph::Op& op, const Device& device) {
  using Cost = std::pair<std::string, double>;
  auto cost = std::ranges::find(op.costs, device.name, &Cost::first);
  if (cost == op.costs.end()) {
    cost = std::ranges::find_if(op.costs, [&](const Cost& entry) {
      return absl::EqualsIgnoreCase(entry.first, device.kind);
    });
  }
  if (cost != op.costs.end())
    return cost->second /
           (device.kind == "cpu" ? std::min(op.cores, device.cores) : 1);
  return op.work ? Roofline(*op.work, device) : kInfinity;
}

void AddDevices(const Machine& machine, Problem& problem) {
  for (const Device& device : machine.devices) {
    const bool is_host = machine.is_through_host && device.kind == "cpu";
    problem.devices.push_back(
        {device.memory, is_host ? Link() : device.link.value_or(machine.link)});
  }
  for (const Problem::Device& from : problem.devices) {
    for (const Problem::Device& to : problem.devices) {
      const auto join = [&](double a, double b) {
        if (&from == &to) return 0.0;
        return machine.is_through_host ? a + b : std::max(a, b);
      };
      problem.links.push_back(
          {join(from.port.latency, to.port.latency),
           join(from.port.seconds_per_byte, to.port.seconds_per_byte)});
    }
  }
}

std::vector<int> Distinct(std::vector<int> ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

// Follows each tensor through the program.
void AddValues(const OpGraph& graph, Problem& problem) {
  std::vector<int> current(graph.tensors.size(), -1);
  std::vector<std::vector<int>> readers(graph.tensors.size());
  std::vector<Dependency> dependencies;
  for (const OpGraph::Tensor& tensor : graph.tensors)
    problem.tensors.push_back({tensor.crossing ? 0 : tensor.bytes, false});
  const auto add_value = [&](int tensor, int writer) {
    current[tensor] = static_cast<int>(problem.values.size());
    const OpGraph::Tensor& named = graph.tensors[tensor];
    problem.values.push_back(
        {tensor, writer, -1, named.crossing.value_or(named.bytes), false});
  };
  const int count = static_cast<int>(graph.ops.size());
  for (int op = 0; op < count; ++op) {
    std::vector<int> ids = Distinct(graph.ops[op].reads);
    for (int& id : ids) {
      if (current[id] < 0) {
        add_value(id, -1);
        problem.tensors[id].is_state = true;
      }
      readers[id].push_back(op);
      id = current[id];
      const Problem::Value& value = problem.values[id];
      if (value.writer >= 0)
        dependencies.push_back({value.writer, op, value.volume});
    }
    problem.reads.Append(ids);
    ids = Distinct(graph.ops[op].writes);
    for (int& id : ids) {
      if (readers[id].empty() && current[id] >= 0)
        dependencies.push_back({problem.values[current[id]].writer, op});
      for (const int reader : readers[id]) {
        if (reader == op) {
          problem.values[current[id]].updater = op;
        } else {
          dependencies.push_back({reader, op});
        }
      }
      readers[id].clear();
      add_value(id, op);
      id = current[id];
    }
    problem.writes.Append(ids);
  }
  for (std::size_t tensor = 0; tensor < current.size(); ++tensor) {
    if (current[tensor] >= 0)
      problem.values[current[tensor]].is_result = readers[tensor].empty();
  }
  Connect(count, dependencies, problem);
}

double Footprint(const OpGraph::Op& op, const Problem& problem) {
  std::vector<int> touched = op.reads;
  touched.insert(touched.end(), op.writes.begin(), op.writes.end());
  double bytes = op.held;
  for (const int tensor : Distinct(std::move(touched)))
    bytes += problem.tensors[tensor].bytes;
  return bytes;
}

absl::Status AddCosts(const OpGraph& graph, Problem& problem) {
  for (const OpGraph::Op& op : graph.ops) {
    const double footprint =
        problem.LimitsMemory() ? Footprint(op, problem) : 0;
    const Device* largest = nullptr;
    for (const Device& device : graph.machine.devices) {
      const double cost = CostOn(op, device);
      if (cost < kInfinity &&
          (largest == nullptr || device.memory > largest->memory))
        largest = &device;
      problem.costs.push_back(footprint <= device.memory ? cost : kInfinity);
    }
    if (largest == nullptr) {
      const auto describe = [](std::string* out, const Device& device) {
        absl::StrAppend(out, device.name, " (", device.kind, ")");
      };
      return absl::FailedPreconditionError(absl::StrCat(
          "op '", op.name, "' can run on no device: its 'cost' names none of ",
          absl::StrJoin(graph.machine.devices, ", ", describe)));
    }
    if (footprint > largest->memory) {
      return absl::FailedPreconditionError(absl::StrCat(
          "op '", op.name, "' does not fit: it needs ", BytesText(footprint),
          " of memory, and the largest device that can run it, ", largest->name,
          ", has ", BytesText(largest->memory)));
    }
  }
  return absl::OkStatus();
}

// Leaves the ops of a group only the devices that can run them all.
absl::Status AddGroups(const OpGraph& graph, Problem& problem) {
  const std::size_t devices = problem.devices.size();
  const auto restrict_to = [&](int op, int other) {
    for (std::size_t d = 0; d < devices; ++d) {
      if (problem.costs[other * devices + d] == kInfinity)
        problem.costs[op * devices + d] = kInfinity;
    }
  };
  std::unordered_map<std::string, int> firsts;
  for (int op = 0; op < problem.op_count(); ++op) {
    const std::string& label = graph.ops[op].colocation;
    if (label.empty()) continue;
    const int first = problem.group[op] =
        firsts.emplace(label, op).first->second;
    restrict_to(first, op);
    if (std::ranges::min(problem.CostsOf(first)) == kInfinity) {
      return absl::FailedPreconditionError(absl::StrCat(
          "op '", graph.ops[op].name, "' must share a device with op '",
          graph.ops[first].name, "' and the rest of group '", label,
          "', and no device can run them all"));
    }
  }
  for (int op = 0; op < problem.op_count(); ++op)
    restrict_to(op, problem.group[op]);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Problem> ToProblem(const OpGraph& graph) {
  Problem problem;
  AddDevices(graph.machine, problem);
  AddValues(graph, problem);
  for (const OpGraph::Op& op : graph.ops) {
    problem.held.push_back(op.held);
    problem.is_backward.push_back(op.is_backward);
  }
  absl::Status status = AddCosts(graph, problem);
  if (status.ok()) status = AddGroups(graph, problem);
  if (!status.ok()) return status;
  return problem;
}

std::string BytesText(double bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return absl::StrFormat("%.4g %s", bytes, kUnits[unit]);
}

}  // namespace sluice::placement
