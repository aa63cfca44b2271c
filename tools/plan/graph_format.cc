// Sluice's own graph and machine files.

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "placement/cluster/spread.h"
#include "tools/plan/formats.h"

namespace sluice::tools {
namespace {

using placement::Link;
using placement::Machine;
using placement::OpGraph;

constexpr int kMaxCores = 1 << 16;
constexpr Link kNominalLink = {1e-5, 1 / 1.2e10};
constexpr char kNominalLinkText[] = "a nominal link of 12 GB/s and 10 us";

Link ReadLink(const Field& link) {
  return {link.AmountOr("latency", 0), 1 / link["bandwidth"].PositiveAmount()};
}

Machine::Device ReadDevice(const Field& entry) {
  Machine::Device device = {entry["name"].Label(), ""};
  const Field field = entry.Named("device '" + device.name + "'");
  const auto kind = field.Find("kind");
  device.kind = absl::AsciiStrToLower(
      absl::StripAsciiWhitespace(kind ? kind->Text() : device.name));
  device.memory = field.AmountOr("memory", placement::kInfinity);
  if (const auto cores = field.Find("cores"))
    device.cores = cores->Count(1, kMaxCores);
  if (const auto flops = field.Find("flops"))
    device.flops = flops->PositiveAmount();
  if (const auto rate = field.Find("memory_bandwidth"))
    device.memory_bandwidth = rate->PositiveAmount();
  if (const auto overhead = field.Find("overhead"))
    device.overhead = overhead->Amount();
  if (const auto link = field.Find("link")) device.link = ReadLink(*link);
  return device;
}

using TensorIds = absl::flat_hash_map<std::string, int>;

std::vector<int> ReadUses(const Field& op, const char* key,
                          const TensorIds& ids) {
  std::vector<int> tensors;
  const auto list = op.Find(key);
  if (!list) return tensors;
  for (const Field& element : list->Elements()) {
    const std::string name = element.Label();
    const auto id = ids.find(name);
    if (id == ids.end())
      op.Fail(absl::StrCat(key, " the unknown tensor '", name,
                           "': add it to 'tensors'"));
    tensors.push_back(id->second);
  }
  return tensors;
}

template <typename Read>
void ReadByDimension(const Field& list, Read read) {
  const std::vector<Field> elements = list.Elements();
  if (elements.size() != placement::kMaxDims) list.Fail("must have 3 numbers");
  for (int d = 0; d < placement::kMaxDims; ++d) read(d, elements[d].Amount());
}

void ReadSpread(const Field& spread, const TensorIds& ids, OpGraph::Op& op) {
  ReadByDimension(spread["extent"], [&](int d, double length) {
    op.spread.extent[d] =
        static_cast<std::int64_t>(std::clamp(length, 1.0, 0x1p62));
  });
  op.spread.allowed = 1U << placement::kEverywhere;
  const Field splits = spread["splits"];
  for (const Field& dim : splits.Elements())
    op.spread.allowed |= 1U << dim.Count(0, placement::kMaxDims - 1);
  const Field periods = spread["periods"];
  for (const auto& [name, list] : periods.Members()) {
    const auto id = ids.find(name);
    if (id == ids.end()) list.Fail("is for an unknown tensor");
    ReadByDimension(list, [&](int d, double bytes) {
      op.periods[id->second][d] = std::floor(bytes);
    });
  }
}

// When a recorded op ran.
struct RecordedRun {
  double start;
  double end;
  std::size_t op;
};

// Ops overlap and overtake each other, so only a time with none running is
// serial.
void ShareOutTime(std::vector<RecordedRun> runs, OpGraph& graph) {
  std::ranges::sort(runs, {}, [](const RecordedRun& run) {
    return std::pair(run.start, run.op);
  });
  double clock = runs.empty() ? 0 : runs[0].start;
  for (const auto& [start, end, op] : runs) {
    graph.ops[op].serial_seconds = std::max(0.0, start - clock);
    graph.ops[op].elapsed_seconds = std::max(0.0, end - clock);
    clock = std::max(clock, end);
  }
}

OpGraph::Op ReadOp(const Field& entry, std::size_t id, const TensorIds& ids,
                   std::vector<RecordedRun>& runs) {
  OpGraph::Op op = {entry["name"].Label()};
  const Field field = entry.Named("op '" + op.name + "'");
  if (const auto work = field.Find("work"))
    op.work = {work->AmountOr("flops", 0), work->AmountOr("bytes", 0)};
  if (!op.work || field.Find("cost")) {
    const Field costs = field["cost"];
    for (const auto& [key, cost] : costs.Members())
      op.costs.emplace_back(key, cost.Amount());
  }
  op.reads = ReadUses(field, "reads", ids);
  op.writes = ReadUses(field, "writes", ids);
  if (const auto label = field.Find("colocate")) op.colocation = label->Label();
  if (const auto flag = field.Find("backward")) op.is_backward = flag->Flag();
  if (field.Find("file") && field.Find("function") && field.Find("line"))
    op.site = {field["file"].Text(), field["function"].Text(),
               field["line"].Count(0, INT_MAX)};
  if (const auto spread = field.Find("spread")) ReadSpread(*spread, ids, op);
  if (const auto flag = field.Find("drained"))
    op.spread.is_drained = flag->Flag();
  const auto cores = field.Find("cores");
  if (cores) op.cores = cores->Count(1, kMaxCores);
  // An op that had not run when the program ended has no end.
  if (const double end = cores ? field.AmountOr("end", 0) : 0; end > 0) {
    runs.push_back({field["start"].Amount(), end, id});
  }
  return op;
}

// One device for each name under which the ops have a cost.
void AssumeMachine(Input& input) {
  std::set<std::string> kinds;
  int cores = 1;
  for (const OpGraph::Op& op : input.graph.ops) {
    for (const auto& [kind, seconds] : op.costs) kinds.insert(kind);
    cores = std::max(cores, op.cores);
  }
  if (kinds.size() > placement::kMaxDevices)
    throw BadInput(
        "it has no 'machine', and too many kinds of cost to make one: give "
        "--machine");
  Machine& machine = input.graph.machine;
  machine.link = kNominalLink;
  for (const std::string& kind : kinds)
    machine.devices.push_back(
        {.name = kind, .kind = kind, .cores = kind == "cpu" ? cores : 1});
  std::string what = absl::StrCat("one device for each kind of cost (",
                                  absl::StrJoin(kinds, ", "), ")");
  if (kinds.empty()) {
    machine.devices = {{.name = "cpu0", .kind = "cpu", .cores = 8},
                       {"gpu0", "gpu", 16e9}};
    what = "a nominal 8-core CPU and 16 GB GPU";
  }
  if (input.is_recorded && machine.devices.size() == 1) return;
  if (machine.devices.size() > 1)
    absl::StrAppend(&what, ", with ", kNominalLinkText);
  input.machine_notes.push_back("no machine is given, so this plan is for " +
                                what + "; --machine FILE names another");
}

}  // namespace

void CheckVersion(const Field& file) {
  const auto version = file.Find("version");
  if (version && version->Label() != "1")
    file.Fail("is of version " + version->Label() +
              ", and this Sluice reads version 1");
}

Machine ReadMachine(const Field& machine, Words& notes) {
  Machine result;
  const Field devices = machine["devices"];
  std::set<std::string> names;
  for (const Field& entry : devices.Elements()) {
    result.devices.push_back(ReadDevice(entry));
    if (!names.insert(result.devices.back().name).second)
      devices.Fail("has two named '" + result.devices.back().name + "'");
  }
  if (names.empty() || names.size() > placement::kMaxDevices)
    devices.Fail(
        absl::StrCat("must list 1 to ", placement::kMaxDevices, " devices"));
  const auto unlinked = std::ranges::count_if(
      result.devices,
      [](const Machine::Device& device) { return !device.link; });
  if (const auto link = machine.Find("link")) {
    result.link = ReadLink(*link);
  } else if (unlinked > 1) {
    result.link = kNominalLink;
    notes.push_back(absl::StrCat("the machine has no 'link', so it gets ",
                                 kNominalLinkText));
  }
  return result;
}

void ReadGraphFile(const Field& file, Input& input) {
  CheckVersion(file);
  OpGraph& graph = input.graph;
  TensorIds ids;
  if (const auto tensors = file.Find("tensors")) {
    for (const Field& entry : tensors->Elements()) {
      const std::string name = entry["name"].Label();
      if (!ids.emplace(name, ids.size()).second)
        tensors->Fail("has two named '" + name + "'");
      const Field tensor = entry.Named("tensor '" + name + "'");
      graph.tensors.push_back({name, tensor["bytes"].Amount()});
    }
  }
  const Field ops = file["ops"];
  absl::flat_hash_set<std::string> names;
  std::vector<RecordedRun> runs;
  for (const Field& entry : ops.Elements()) {
    graph.ops.push_back(ReadOp(entry, graph.ops.size(), ids, runs));
    if (!names.insert(graph.ops.back().name).second)
      ops.Fail("has two named '" + graph.ops.back().name + "'");
  }
  input.is_recorded = !runs.empty();
  ShareOutTime(std::move(runs), graph);
  if (const double dropped = file.AmountOr("dropped_ops", 0); dropped > 0) {
    input.notes.push_back(
        absl::StrCat("the file holds only the first ", graph.ops.size(),
                     " ops; ", file["dropped_ops"].Label(), " more ran"));
  }
  if (!graph.machine.devices.empty()) return;
  if (const auto machine = file.Find("machine")) {
    graph.machine = ReadMachine(*machine, input.machine_notes);
  } else {
    AssumeMachine(input);
  }
}

}  // namespace sluice::tools
