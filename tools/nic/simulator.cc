#include "tools/nic/simulator.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "nic/core/balancer.h"
#include "tools/nic/curves.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"

namespace sluice::tools {
namespace {

namespace sim = nic::sim;
using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;

constexpr double kLeastLoad = 0.001;
constexpr double kMostLoad = 2;

// What a run has found, in every form.
struct Report {
  std::string title;
  std::string table{};
  std::string csv{};
  Json json{};
  std::vector<Chart> charts{};
};

absl::Status Wrong(const std::string& option, const std::string& value,
                   const std::string& problem) {
  return absl::InvalidArgumentError(
      option + ": '" + absl::Utf8SafeCHexEscape(value) + "' " + problem);
}

absl::StatusOr<double> ParseLoad(const std::string& option,
                                 const std::string& text) {
  double load = 0;
  if (absl::SimpleAtod(text, &load) && load >= kLeastLoad && load <= kMostLoad)
    return load;
  return Wrong(option, text,
               absl::StrCat("is not a load; give a share of the workers' time "
                            "from ",
                            kLeastLoad, " to ", kMostLoad, ", such as 0.8"));
}

absl::StatusOr<std::vector<double>> ParseLoads(const std::string& text) {
  const bool sweeps = std::ranges::count(text, ':') == 2;
  std::vector<double> loads;
  for (const std::string& word :
       Words(absl::StrSplit(text, sweeps ? ':' : ','))) {
    SLUICE_ASSIGN(const double load, ParseLoad("--load", word));
    loads.push_back(load);
  }
  return sweeps ? LoadsBetween(loads[0], loads[1], loads[2]) : loads;
}

absl::StatusOr<std::vector<sim::Policy>> ParsePolicies(
    const std::string& text) {
  const Words names(sim::kPolicyNames.begin(), sim::kPolicyNames.end());
  std::vector<sim::Policy> policies;
  for (const std::string& name :
       text == "all" ? names : Words(absl::StrSplit(text, ','))) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return Wrong(
          "--policy", name,
          "is not a policy; use " + absl::StrJoin(names, ", ") + " or all");
    }
    policies.push_back(static_cast<sim::Policy>(found - names.begin()));
  }
  return policies;
}

Report Sweep(sim::Setup setup, const std::vector<sim::Policy>& policies,
             const std::vector<double>& loads, Report report) {
  LoadPoints points;
  for (const sim::Policy policy : policies) {
    for (const double load : loads) {
      setup.policy = policy;
      setup.load = load;
      const sim::Outcome outcome = sim::Simulate(setup);
      points.push_back(
          {.policy = std::string(sim::kPolicyNames[static_cast<int>(policy)]),
           .workers = setup.workers,
           .load = load,
           .throughput = outcome.throughput,
           .dropped = outcome.dropped,
           .bound = outcome.bound});
      points.back().SetLatencies(setup.workload, outcome.latencies);
    }
  }
  report.table = ToTable(points);
  report.csv = ToCsv(points);
  report.charts = {TailChart(report.title, points)};
  report.json["requests"] = setup.requests;
  if (points.size() == 1) report.json.update(ToJson(points[0]));
  for (const LoadPoint& point : points)
    report.json["points"].push_back(ToJson(point));
  return report;
}

absl::StatusOr<Report> Burst(SimulatorOptions options, Report report) {
  const Words parts = absl::StrSplit(options.burst_text, ':');
  if (parts.size() != 2)
    return Wrong("--burst", options.burst_text,
                 "is not LOAD:TIME, such as 0.8:5ms");
  SLUICE_ASSIGN(const double load, ParseLoad("--burst", parts[0]));
  SLUICE_ASSIGN(const nic::Nanos length, nic::ParseTime(parts[1]));
  sim::Burst& burst = options.burst;
  const sim::Setup& setup = options.setup;
  burst.load = load;
  burst.length = length;
  if (setup.workers < 2 || burst.epoch < 1000 || burst.epoch > 10'000'000 ||
      burst.length < burst.epoch || burst.length > 1'000'000'000 ||
      (burst.load + 2 * setup.load) * setup.workers * burst.length >
          kMostRequests * setup.workload.MeanWork()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--burst needs 2 or more workers, an epoch of 1us to 10ms, a length of "
        "one epoch to 1s, and at most ",
        kMostRequests, " requests"));
  }
  report.table = absl::StrFormat(
      "Load %g, and %g for %s, beside a batch service. Latencies are the "
      "burst's.\n%-10s %10s %10s %8s %12s %12s\n",
      setup.load, burst.load, parts[1], "cores", "p50 us", "p99 us", "dropped",
      "reaction us", "batch cores");
  report.csv = "allocation,start_us,cores,p99_us\n";
  report.charts = {{report.title, "time, ms", "p99, µs", true},
                   {report.title, "time, ms", "the workload's cores"}};
  for (const std::string name : {"fixed", "allocator"}) {
    burst.reallocates = name == "allocator";
    const sim::BurstOutcome outcome = sim::SimulateBurst(setup, burst);
    const Latency latency = Latency::Of(name, outcome.latency);
    const bool reacted = outcome.reaction >= 0;
    absl::StrAppendFormat(
        &report.table, "%-10s %10.2f %10.2f %8d %12s %12.2f\n", name,
        latency.p50_us, latency.p99_us, outcome.dropped,
        reacted ? absl::StrCat(outcome.reaction / 1e3) : "never",
        outcome.batch_cores);
    Json& json = report.json[name] = ToJson(latency);
    json["dropped"] = outcome.dropped;
    json["reaction_us"] = reacted ? Json(outcome.reaction / 1e3) : Json();
    json["batch_cores"] = outcome.batch_cores;
    for (Chart& chart : report.charts) chart.lines.push_back({name});
    for (const sim::BurstOutcome::Window& window : outcome.windows) {
      const double start = window.start / 1e3;
      const double p99 = window.latency.Percentile(99) / 1e3;
      json["windows"].push_back(
          {{"start_us", start}, {"cores", window.cores}, {"p99_us", p99}});
      absl::StrAppendFormat(&report.csv, "%s,%.3f,%d,%.3f\n", name, start,
                            window.cores, p99);
      report.charts[0].lines.back().points.emplace_back(start / 1e3, p99);
      report.charts[1].lines.back().points.emplace_back(start / 1e3,
                                                        window.cores);
    }
  }
  return report;
}

std::string Render(const Report& report, const std::string& format) {
  if (format == "json") return report.json.dump(2) + "\n";
  if (format == "csv") return report.csv;
  if (format == "svg") return ToSvg(report.charts[0]);
  if (format == "text") return report.title + "\n" + report.table;
  std::string page = absl::StrCat(
      "<!doctype html>\n<html lang='en'><meta charset='utf-8'><meta "
      "name='viewport' content='width=device-width'>\n<title>",
      EscapeXml(report.title),
      "</title>\n<style>body{font-family:sans-serif;margin:2em}svg{max-width:"
      "100%}pre{overflow-x:auto}</style>\n<h1>Simulation, not "
      "measurement</h1>\n");
  for (const Chart& chart : report.charts) page += ToSvg(chart);
  return page + "<pre>" + EscapeXml(report.table) + "</pre></html>\n";
}

}  // namespace

absl::Status SimulateNic(SimulatorOptions options) {
  sim::Setup& setup = options.setup;
  auto workload = nic::ParseWorkload(options.service);
  if (!workload.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--service: ", workload.status().message()));
  }
  if (workload->graph || workload->MeanWork() < 1) {
    return Wrong("--service", options.service,
                 "cannot be simulated; give requests that take some time");
  }
  setup.workload = *std::move(workload);
  SLUICE_ASSIGN(const auto loads, ParseLoads(options.loads));
  SLUICE_ASSIGN(const auto policies, ParsePolicies(options.policies));
  setup.load = loads.front();
  const double span = setup.requests * setup.workload.MeanWork() /
                      (setup.workers * std::ranges::min(loads));
  if (span > 1e18)
    return Wrong("--service", options.service, "would take decades");
  const Report blank = {.title = absl::StrFormat(
                            "Simulation: %s, %d workers, %g µs each way",
                            options.service, setup.workers, setup.delay / 1e3),
                        .json = {{"version", 1},
                                 {"simulation", true},
                                 {"service", options.service},
                                 {"workers", setup.workers},
                                 {"delay_us", setup.delay / 1e3},
                                 {"seed", setup.seed}}};
  const bool bursts = !options.burst_text.empty();
  if (bursts && loads.size() > 1)
    return Wrong("--load", options.loads, "must be one load with --burst");
  const Progress progress("simulating");
  const absl::StatusOr<Report> report =
      bursts ? Burst(options, blank) : Sweep(setup, policies, loads, blank);
  SLUICE_TRY(report.status());
  if (options.format == "csv") Say(report->title);
  Print(stdout, Render(*report, options.format));
  return absl::OkStatus();
}

}  // namespace sluice::tools
