#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "placement/plan/budget.h"
#include "placement/plan/iteration.h"
#include "placement/plan/random_graph.h"
#include "tools/bench/bench.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using placement::GraphRecipe;
using placement::OpGraph;

absl::Status WriteGraph(const OpGraph& graph, const Path& path) {
  Json file = {{"format", "sluice-graph"}, {"version", 1}};
  for (const auto& device : graph.machine.devices)
    file["machine"]["devices"].push_back(
        {{"name", device.name}, {"kind", device.kind}});
  file["machine"]["link"]["bandwidth"] =
      1 / graph.machine.link.seconds_per_byte;
  for (const auto& tensor : graph.tensors)
    file["tensors"].push_back({{"name", tensor.name}, {"bytes", tensor.bytes}});
  for (const OpGraph::Op& op : graph.ops) {
    Json& entry = file["ops"].emplace_back();
    entry["name"] = op.name;
    for (const auto& [device, seconds] : op.costs)
      entry["cost"][device] = seconds;
    for (const int id : op.reads)
      entry["reads"].push_back(graph.tensors[id].name);
    for (const int id : op.writes)
      entry["writes"].push_back(graph.tensors[id].name);
  }
  return WriteFile(path, file.dump());
}

// Every size, shape and ratio of communication, with the rest drawn by lot.
absl::Status AgainstHeft(const Bench& bench) {
  const Path path = bench.scratch / "random.json";
  placement::Random random(1);
  Samples ratios;
  for (const int ops : {50, 100, 200, 500}) {
    for (const bool is_layered : {false, true}) {
      for (const double communication : {0.1, 0.5, 1.0, 5.0}) {
        const GraphRecipe recipe = {
            .ops = ops,
            .devices = 2 << random.Below(3),
            .is_layered = is_layered,
            .width = 0.5 * (1 << random.Below(3)),
            .communication = communication,
            .heterogeneity =
                std::array{0.1, 0.25, 0.5, 0.75, 1.0}[random.Below(5)],
            .seed = ratios.size()};
        SLUICE_TRY(WriteGraph(RandomGraph(recipe), path));
        SLUICE_ASSIGN(const Json heft,
                      bench.Ask({"plan", path, "--algorithm", "heft"}));
        SLUICE_ASSIGN(const Json ours, bench.Ask({"plan", path}));
        ratios.push_back(ours.at("makespan").get<double>() /
                         heft.at("makespan").get<double>());
      }
    }
  }
  bench.table.AddAlone("makespan / HEFT's, mean", "", {Mean(ratios)}, "0.95",
                       0.95);
  bench.table.AddAlone("makespan / HEFT's, worst", "",
                       {std::ranges::max(ratios)}, "1", 1);
  return absl::OkStatus();
}

absl::Status AgainstPublished(const Bench& bench) {
  // The results of Tarnawski et al.'s dynamic program, for inference and
  // training.
  const std::map<std::string, std::array<double, 2>> published = {
      {"operator bert_l-3", {27.92, 65.30}},
      {"operator bert_l-6", {29.58, 72.87}},
      {"operator bert_l-12", {147.48, 438.00}},
      {"operator resnet50", {124.35, 255.19}},
      {"layer bert24", {17.79, 41.75}},
      {"layer resnet50", {33.77, 78.63}},
      {"layer inceptionv3", {51.55, 123.93}},
      {"layer gnmt", {32.91, 107.00}}};
  std::map<std::string, Path> files;
  std::error_code ignored;
  for (const auto& file : std::filesystem::recursive_directory_iterator(
           bench.data / "dnn-partitioning/throughput-inputs", ignored)) {
    const bool has_layers =
        file.path().parent_path().filename() == "LayerGraphs";
    files[(has_layers ? "layer " : "operator ") +
          absl::AsciiStrToLower(file.path().stem().string())] = file;
  }
  double slowest = 0;
  for (const auto& [model, times] : published) {
    for (const int trains : {0, 1}) {
      const auto file =
          files.find(model + (trains != 0 ? "_training" : "_inference"));
      if (file == files.end())
        return absl::NotFoundError(bench.data.string() +
                                   " lacks the graphs of " + model);
      Outcome cost;
      SLUICE_ASSIGN(const auto plan, bench.Ask({"plan", file->second,
                                                "--objective", "throughput"},
                                               &cost));
      slowest = std::max(slowest, cost.seconds);
      bench.table.Add({model + (trains != 0 ? " train" : ""),
                       "ms",
                       "published",
                       {times[trains]},
                       {plan.at("time_per_sample").get<double>()},
                       "1x, as rounded",
                       times[trains] + 0.005});
    }
  }
  bench.table.AddAlone("slowest of those plans", "s", {slowest}, "10 s", 10);
  return absl::OkStatus();
}

absl::Status Large(const Bench& bench) {
  const Path path = bench.scratch / "large.json";
  SLUICE_TRY(WriteGraph(
      placement::RandomGraph({.ops = 100'000, .is_layered = true}), path));
  for (const std::string objective : {"latency", "throughput"}) {
    Samples seconds;
    Samples megabytes;
    for (int i = 0; i < bench.repeats; ++i) {
      Outcome cost;
      SLUICE_TRY(
          bench.Ask({"plan", path, "--objective", objective}, &cost).status());
      seconds.push_back(cost.seconds);
      megabytes.push_back(static_cast<double>(cost.peak_bytes) / 1e6);
    }
    bench.table.AddAlone("100,000 ops, " + objective, "s", seconds, "5 s", 5);
    bench.table.AddAlone("100,000 ops, " + objective, "MB", megabytes, "1 GB",
                         1000);
  }
  return absl::OkStatus();
}

// The measured time is that of the extra steps in a longer run, which records
// nothing.
absl::Status Prediction(const Bench& bench) {
  constexpr int kFew = 10;
  constexpr int kMany = 60;
  const Path record = bench.scratch / "record.json";
  const auto train = [&](int steps,
                         const Words& options) -> absl::StatusOr<double> {
    SLUICE_ASSIGN(const auto outcome,
                  RunOk({.words = Join({{InstallRoot() / "bin/sluice", "run",
                                         "examples/transformer.c"},
                                        options,
                                        {"--", absl::StrCat(steps)}}),
                         .environment = {"SLUICE_CACHE_DIR=" +
                                         (bench.scratch / "cache").string()}}));
    return outcome.seconds;
  };
  Samples predicted;
  Samples measured;
  for (int i = 0; i < 2 * bench.repeats - 1; ++i) {
    SLUICE_TRY(train(2 * kFew, {"--record", record}).status());
    SLUICE_ASSIGN(const Json plan, bench.Ask({"plan", record, "--iteration"}));
    SLUICE_ASSIGN(const double few, train(kFew, {}));
    SLUICE_ASSIGN(const double many, train(kMany, {}));
    predicted.push_back(plan.at("predicted_time").get<double>() * 1e3);
    measured.push_back((many - few) / (kMany - kFew) * 1e3);
  }
  bench.table.Add({"predicted step", "ms", "measured", measured, predicted});
  bench.table.AddAlone(
      "error of that", "%",
      {100 * std::abs(Median(predicted) / Median(measured) - 1)}, "20%", 20);
  return absl::OkStatus();
}

void InTheRuntime(const Bench& bench) {
  for (const int ops : {100, 2000}) {
    const placement::Problem problem =
        ToProblem(placement::RandomGraph({.ops = ops, .devices = 3})).value();
    std::vector<placement::Dependency> dependencies;
    for (int op = 0; op < ops; ++op) {
      for (const auto& [from, volume] : problem.before[op])
        dependencies.push_back({from, op, volume});
    }
    const std::array<placement::Link, 3> links = {
        {{}, {1e-5, 1e-9}, {1e-5, 1e-9}}};
    std::vector<int> devices(ops);
    Samples microseconds;
    for (int i = 0; i < 7 * bench.repeats; ++i) {
      const double start = MonotonicSeconds();
      placement::PlanIteration({links, problem.costs, dependencies}, devices);
      microseconds.push_back((MonotonicSeconds() - start) * 1e6);
    }
    bench.table.AddAlone(absl::StrCat("PlanIteration, ", ops, " ops"), "us",
                         microseconds);
  }
}

}  // namespace

absl::StatusOr<Json> Bench::Ask(const Words& words, Outcome* cost) const {
  SLUICE_ASSIGN(
      const auto outcome,
      RunOk({Join(
          {{InstallRoot() / "bin/sluice"}, words, {"--format", "json"}})}));
  if (cost != nullptr) *cost = outcome;
  return Json::parse(outcome.out);
}

bool Bench::HasData(const std::string& name) const {
  if (chosen(name) && data.empty()) Say(name + " is left out: it needs --data");
  return chosen(name) && !data.empty();
}

absl::Status MeasurePlans(const Bench& bench) {
  if (bench.chosen("plan/random")) SLUICE_TRY(AgainstHeft(bench));
  if (bench.HasData("plan/profiled")) SLUICE_TRY(AgainstPublished(bench));
  if (bench.chosen("plan/large")) SLUICE_TRY(Large(bench));
  if (bench.chosen("plan/recorded")) SLUICE_TRY(Prediction(bench));
  if (bench.chosen("plan/iteration")) InTheRuntime(bench);
  return absl::OkStatus();
}

}  // namespace sluice::tools
