#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "placement/plan/topological_order.h"
#include "tools/plan/formats.h"

namespace sluice::tools {
namespace {

using placement::kMaxDevices;
using placement::Machine;
using placement::OpGraph;

void AddDevices(const Field& file, Machine& machine) {
  const int accelerators = file["maxFPGAs"].Count(0, kMaxDevices);
  const int cpus = file["maxCPUs"].Count(accelerators == 0 ? 1 : 0,
                                         kMaxDevices - accelerators);
  const double memory = file["maxSizePerFPGA"].Amount();
  for (int i = 0; i < accelerators; ++i)
    machine.devices.push_back({absl::StrCat("acc", i), "acc", memory});
  for (int i = 0; i < cpus; ++i)
    machine.devices.push_back({absl::StrCat("cpu", i), "cpu"});
}

OpGraph::Op ReadNode(const Field& entry,
                     const std::set<std::string>& accelerator_kinds) {
  OpGraph::Op op = {entry["id"].Label()};
  const Field node = entry.Named("node " + op.name);
  op.costs.emplace_back("cpu", node["cpuLatency"].Amount());
  const auto is_supported = node.Find("supportedOnFpga");
  if (!is_supported || is_supported->Flag()) {
    const double time = node["fpgaLatency"].Amount();
    for (const std::string& kind : accelerator_kinds)
      op.costs.emplace_back(kind, time);
  }
  op.held = node.AmountOr("size", 0);
  if (const auto flag = node.Find("isBackwardNode"))
    op.is_backward = flag->Flag();
  if (const auto label = node.Find("colorClass"))
    op.colocation = label->Label();
  return op;
}

}  // namespace

void ReadPartitioningFile(const Field& file, Input& input) {
  OpGraph& graph = input.graph;
  Machine& machine = graph.machine;
  input.time_unit = "ms";
  if (machine.devices.empty()) {
    AddDevices(file, machine);
  } else {
    input.machine_notes = {
        "this graph gives its transfers' times, so the machine's links are not "
        "used"};
  }
  machine.is_through_host = true;
  machine.link = {0, 1};
  std::set<std::string> accelerator_kinds;
  for (Machine::Device& device : machine.devices) {
    device.link.reset();
    if (device.kind != "cpu") accelerator_kinds.insert(device.kind);
  }

  // A node's output is the tensor of the same number.
  std::vector<OpGraph::Op> ops;
  absl::flat_hash_map<std::string, int> ids;
  const Field nodes = file["nodes"];
  for (const Field& entry : nodes.Elements()) {
    const int id = static_cast<int>(ops.size());
    OpGraph::Op& op = ops.emplace_back(ReadNode(entry, accelerator_kinds));
    if (!ids.emplace(op.name, id).second)
      nodes.Fail("has two with the id " + op.name);
    op.writes = {id};
    graph.tensors.push_back({op.name, 0, 0.0});
  }
  std::vector<std::vector<int>> inputs(ops.size());
  const Field edges = file["edges"];
  for (const Field& entry : edges.Elements()) {
    const std::string source = entry["sourceId"].Label();
    const std::string destination = entry["destId"].Label();
    const Field edge = entry.Named(
        absl::StrCat("the edge from ", source, " to ", destination));
    for (const std::string& end : {source, destination}) {
      if (!ids.contains(end)) edge.Fail("names the unknown node " + end);
    }
    inputs[ids[destination]].push_back(ids[source]);
    OpGraph::Tensor& tensor = graph.tensors[ids[source]];
    tensor.crossing = std::max(*tensor.crossing, edge["cost"].Amount());
    tensor.bytes = std::max(tensor.bytes, edge.AmountOr("size", 0));
  }
  const auto order = placement::SortTopologically(
      inputs, [&](int id) { return "node " + ops[id].name; });
  if (!order.ok())
    throw BadInput(
        absl::StrCat("the edges form a cycle: ", order.status().message()));
  for (const int id : *order) {
    ops[id].reads = std::move(inputs[id]);
    graph.ops.push_back(std::move(ops[id]));
  }
}

}  // namespace sluice::tools
