// `sluice plan --ranks`: what a recorded run would take on several machines.

#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "cache/size.h"
#include "placement/cluster/spread.h"
#include "tools/plan/commands.h"
#include "tools/plan/output.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using placement::OpGraph;
using placement::SpreadCall;

constexpr double kScalingStepsPerSecond = 3e7;
// An iteration is run this often, so that its data's first journey hardly
// counts.
constexpr std::size_t kRepeats = 256;
constexpr std::size_t kMostRepeatedCalls = 1 << 15;

absl::StatusOr<placement::Link> ParseNetwork(const std::string& text) {
  const std::size_t comma = text.find(',');
  const std::optional<double> rate = cache::ParseRate(text.substr(0, comma));
  double latency = 2e-5;
  bool is_read = comma == text.npos;
  for (const auto& [unit, seconds] :
       {std::pair("ns", 1e-9), {"us", 1e-6}, {"ms", 1e-3}, {"s", 1.0}}) {
    absl::string_view number = text;
    number.remove_prefix(comma + 1);
    if (is_read || !absl::ConsumeSuffix(&number, unit)) continue;
    is_read = absl::SimpleAtod(number, &latency);
    latency *= seconds;
  }
  if (rate && is_read && latency >= 0 && latency <= 1e3)
    return placement::Link{latency, 1 / *rate};
  return absl::InvalidArgumentError(
      "--network takes a rate and a latency, such as 25Gb/s,10us or 3GB/s");
}

// A recording, as the runtime's planner would see it.
struct Sequence {
  std::vector<SpreadCall> calls;
  std::vector<placement::CallKind> kinds;
  // For each kind: its first op's name and call, and how many it has.
  std::vector<std::pair<std::string, std::size_t>> examples;
  std::vector<int> counts;
  double serial_seconds = 0;
};

// Tensors are laid end to end.
absl::StatusOr<Sequence> ToSequence(const OpGraph& graph) {
  std::vector<std::uint64_t> starts = {0};
  for (const OpGraph::Tensor& tensor : graph.tensors) {
    if (static_cast<double>(starts.back()) + tensor.bytes > kMostBytes)
      return absl::FailedPreconditionError("its tensors have too many 'bytes'");
    starts.push_back(starts.back() + static_cast<std::uint64_t>(tensor.bytes));
  }
  Sequence all;
  std::map<std::tuple<std::string, int, placement::Point, unsigned, int>, int>
      ids;
  for (const OpGraph::Op& op : graph.ops) {
    const placement::Graph::Spread& spread = op.spread;
    const auto [id, is_new] = ids.try_emplace(
        {op.site ? op.site->file : op.name, op.site ? op.site->line : 0,
         spread.extent, spread.allowed,
         static_cast<int>(op.reads.size() + op.writes.size())},
        all.kinds.size());
    if (is_new) {
      all.kinds.push_back(
          {.extent = spread.extent,
           .allowed = spread.allowed | 1U << placement::kOnRoot});
      all.examples.emplace_back(op.name, all.calls.size());
      all.counts.push_back(0);
    }
    all.kinds[id->second].seconds += op.elapsed_seconds - op.serial_seconds;
    ++all.counts[id->second];
    all.serial_seconds += op.serial_seconds;
    SpreadCall& call = all.calls.emplace_back(id->second);
    for (const bool writes : {false, true}) {
      for (const int tensor : writes ? op.writes : op.reads) {
        call.touches.push_back({starts[tensor], starts[tensor + 1], writes});
        if (const auto own = op.periods.find(tensor); own != op.periods.end())
          call.touches.back().period = own->second;
      }
    }
    if (spread.is_drained) all.calls.push_back({SpreadCall::kDrain, {}});
  }
  for (std::size_t i = 0; i < all.kinds.size(); ++i)
    all.kinds[i].seconds /= all.counts[i];
  return all;
}

Report Predict(Sequence all, const placement::Network& network,
               std::size_t repeats, double steps) {
  std::vector<SpreadCall> calls;
  for (std::size_t i = 0; i < repeats; ++i)
    calls.insert(calls.end(), all.calls.begin(), all.calls.end());
  for (placement::CallKind& kind : all.kinds) {
    if (network.ranks == 1) kind.allowed = 1U << placement::kOnRoot;
  }
  const placement::SpreadCost cost =
      ChooseLayouts(calls, all.kinds, network, steps);
  Report ops = Report::array();
  for (std::size_t i = 0; i < all.kinds.size(); ++i) {
    const auto& [name, call] = all.examples[i];
    ops.push_back(
        {{"name", name},
         {"calls", all.counts[i]},
         {"layout", NameOf(all.kinds[i].layout, all.calls[call].touches)}});
  }
  const auto runs = static_cast<double>(repeats);
  return {{"ranks", network.ranks},
          {"seconds", all.serial_seconds + (cost.seconds() / runs)},
          {"serial_seconds", all.serial_seconds},
          {"computing_seconds", cost.computing / runs},
          {"moving_seconds", cost.moving / runs},
          {"bytes_sent", std::round(cost.bytes / runs)},
          {"ops", ops}};
}

std::string ScalingText(const Report& report) {
  const auto time = [](double seconds) {
    return seconds >= 1 ? absl::StrFormat("%.3g s", seconds)
                        : absl::StrFormat("%.3g ms", seconds * 1e3);
  };
  std::vector<Words> rows = {{"Machines", "Predicted", "Speed-up",
                              "Serial code", "Computing", "Moving data",
                              "Sent"}};
  for (const Report& row : report["predictions"]) {
    rows.push_back({row["ranks"].dump(), time(row["seconds"]),
                    absl::StrFormat("%.2fx", row["speedup"].get<double>()),
                    time(row["serial_seconds"]), time(row["computing_seconds"]),
                    time(row["moving_seconds"]),
                    placement::BytesText(row["bytes_sent"])});
  }
  return absl::StrFormat(
      "A prediction, not a measurement: machines like the one that recorded "
      "%s,\non a network of %s/s and %.3g us.\n\n%s",
      time(report["recorded_seconds"]),
      placement::BytesText(report["network"]["bandwidth"]),
      report["network"]["latency"].get<double>() * 1e6, TableText(rows, 0));
}

}  // namespace

absl::Status ScalingCommand(const PlanOptions& options) {
  if (options.format == "html")
    return absl::InvalidArgumentError("--ranks prints text or json");
  SLUICE_ASSIGN(
      const auto link,
      ParseNetwork(options.network.empty() ? "25Gb/s" : options.network));
  SLUICE_ASSIGN(const auto input, ReadInput(options.input));
  if (!input.is_recorded) {
    return Blame(options.input,
                 absl::FailedPreconditionError(
                     "--ranks needs a recording, from 'sluice run --record'"));
  }
  const auto all = ToSequence(input.graph);
  if (!all.ok()) return Blame(options.input, all.status());
  const std::size_t repeats =
      options.input.keeps_one_iteration
          ? std::clamp<std::size_t>(kMostRepeatedCalls / all->calls.size(), 1,
                                    kRepeats)
          : 1;
  const std::vector<int> counts =
      options.ranks.empty() ? std::vector{4, 16, 64} : options.ranks;
  const double steps = options.seconds * kScalingStepsPerSecond /
                       static_cast<double>(counts.size());
  const double recorded = Predict(*all, {1, link}, 1, 0)["seconds"];
  Report predictions = Report::array();
  for (const int ranks : counts) {
    Report row = Predict(*all, {ranks, link}, repeats, steps);
    const double seconds = row["seconds"];
    row["speedup"] = seconds > 0 ? recorded / seconds : 1;
    predictions.push_back(std::move(row));
  }
  const Report report = {
      {"format", "sluice-scaling"},
      {"version", 1},
      {"is_prediction", true},
      {"network",
       {{"bandwidth", 1 / link.seconds_per_byte}, {"latency", link.latency}}},
      {"recorded_seconds", recorded},
      {"predictions", predictions},
      {"notes", input.notes}};
  return Deliver(input.notes, options.format == "json" ? JsonText(report)
                                                       : ScalingText(report));
}

}  // namespace sluice::tools
