// Measures Sluice against the serial -O2 build, from the repository's root.
// Rivals run in turn, so that a change in the machine's load hits both.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;
using Samples = std::vector<double>;

struct Workload {
  Words build;
  // Whether it is meant to gain, or only not to lose.
  bool gains;
};

double Median(Samples samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

// The range of the samples, in percent of their median.
double Spread(const Samples& samples) {
  const auto [least, most] = std::ranges::minmax(samples);
  return 100 * (most - least) / Median(samples);
}

absl::StatusOr<Outcome> RunOk(const Words& words,
                              const Words& environment = {}) {
  auto outcome = Run({.words = words, .environment = environment});
  if (!outcome.ok() || outcome->ok()) return outcome;
  return absl::InternalError(words[0] + " ended with " + outcome->Ending() +
                             "\n" + outcome->err);
}

class Bench {
 public:
  Bench(int repeats, Path scratch)
      : repeats_(repeats), scratch_(std::move(scratch)) {
    Print(stdout, absl::StrFormat("%-26s %-4s %17s %17s %7s  %s\n", "", "unit",
                                  "rival (spread)", "Sluice (spread)", "ratio",
                                  "target"));
  }

  const Json& results() const { return results_; }

  absl::Status Compare(const Workload& workload) {
    const auto program = DescribeProgram(workload.build);
    SLUICE_TRY(program.status());
    const auto build = BuildProgram(*program, {}, scratch_ / program->name);
    SLUICE_TRY(build.status());
    for (const auto& warning : build->warnings) Say(warning);
    // The rival keeps the compiler's own vectorisation.
    const Path serial = scratch_ / "serial";
    SLUICE_TRY(RunOk(Join({program->c_compiler,
                           workload.build,
                           {"-O2", "-ffp-contract=off", "-lm", "-o", serial}}))
                   .status());
    std::array<Samples, 2> seconds;
    std::array<Samples, 2> megabytes;
    std::string expected;
    for (int i = 0; i < 2 * repeats_; ++i) {
      const auto outcome = RunOk({i % 2 == 0 ? serial : build->executable});
      SLUICE_TRY(outcome.status());
      if (i == 0) expected = outcome->out;
      if (outcome->out != expected) {
        return absl::DataLossError(program->name + " is not exact");
      }
      seconds[i % 2].push_back(outcome->seconds);
      megabytes[i % 2].push_back(static_cast<double>(outcome->peak_bytes) /
                                 1e6);
    }
    const double rival = Median(seconds[0]);
    Add(program->name, "s", seconds[0], seconds[1],
        workload.gains ? "6x serial -O2" : "within 5% of serial",
        workload.gains ? rival / 6 : rival * 1.05);
    if (workload.gains) {
      Add(program->name + " peak memory", "MB", megabytes[0], megabytes[1],
          "serial + 10% + 20 MB", (Median(megabytes[0]) * 1.1) + 20);
    }
    return absl::OkStatus();
  }

  absl::Status ForkJoin() {
    Samples libgomp;
    Samples sluice;
    for (int i = 0; i < repeats_; ++i) {
      const auto outcome = RunOk({root_ / "bench/fork_join"});
      SLUICE_TRY(outcome.status());
      const Json figures = Json::parse(outcome->out);
      libgomp.push_back(figures.at("libgomp_ns"));
      sluice.push_back(figures.at("sluice_ns"));
    }
    Add("fork_join", "ns", libgomp, sluice, "1000 ns, and under libgomp",
        std::min(1000.0, Median(libgomp)));
    return absl::OkStatus();
  }

  absl::Status CachedStart() {
    const Path source = scratch_ / "start.c";
    SLUICE_TRY(WriteFile(source, R"(#include <math.h>
#include <stdio.h>
#include <stdlib.h>
float x[1000000];
int main(void) {
  for (int i = 0; i < 1000000; i++) x[i] = i * 0.5f;
  return x[2] != 1;
})"));
    Samples milliseconds;
    for (int i = 0; i <= 5 * repeats_; ++i) {
      const auto outcome =
          RunOk({root_ / "bin/sluice", "run", source},
                {"SLUICE_CACHE_DIR=" + (scratch_ / "cache").string()});
      SLUICE_TRY(outcome.status());
      if (i > 0) milliseconds.push_back(outcome->seconds * 1e3);
    }
    Add("cached_start", "ms", {}, milliseconds, "100 ms", 100);
    return absl::OkStatus();
  }

 private:
  // The target is met if Sluice's median is at most `limit`.
  void Add(const std::string& name, const std::string& unit,
           const Samples& rival, const Samples& sluice,
           const std::string& target, double limit) {
    const auto summary = [](const Samples& samples) {
      return Json{{"median", Median(samples)},
                  {"spread_percent", Spread(samples)},
                  {"samples", samples}};
    };
    const auto cell = [](const Samples& samples) -> std::string {
      if (samples.empty()) return "";
      return absl::StrFormat("%.3f (%2.0f%%)", Median(samples),
                             Spread(samples));
    };
    const bool met = Median(sluice) <= limit;
    Json row = {{"name", name},
                {"unit", unit},
                {"sluice", summary(sluice)},
                {"target", target},
                {"met", met}};
    std::string ratio;
    if (!rival.empty()) {
      row["rival"] = summary(rival);
      row["ratio"] = Median(rival) / Median(sluice);
      ratio = absl::StrFormat("%.2fx", row["ratio"].get<double>());
    }
    results_.push_back(row);
    Print(stdout, absl::StrFormat("%-26s %-4s %17s %17s %7s  %s: %s\n", name,
                                  unit, cell(rival), cell(sluice), ratio,
                                  target, met ? "met" : "MISSED"));
  }

  const int repeats_;
  const Path scratch_;
  const Path root_ = Installation::Find().runtime.parent_path().parent_path();
  Json results_ = Json::array();
};

absl::Status Measure(int repeats, const std::string& only, const Path& json) {
  const std::vector<Workload> workloads = {
      {{"examples/fashion_mlp.c", "-lz"}, true},
      {{"examples/transformer.c"}, true},
      {{"tools/bench/programs/tiny_constant.c"}, false},
      {{"tools/bench/programs/tiny_helpers.c"}, false},
      {{"tools/bench/programs/tiny_structs.c"}, false}};
  const auto chosen = [&](const std::string& name) {
    return name.find(only) != std::string::npos;
  };
  const auto scratch = TempFolder::Create();
  SLUICE_TRY(scratch.status());
  Bench bench(repeats, scratch->path());
  for (const Workload& workload : workloads) {
    if (chosen(workload.build[0])) SLUICE_TRY(bench.Compare(workload));
  }
  if (chosen("fork_join")) SLUICE_TRY(bench.ForkJoin());
  if (chosen("cached_start")) SLUICE_TRY(bench.CachedStart());
  if (bench.results().empty()) {
    return absl::InvalidArgumentError("no benchmark's name holds " + only);
  }
  Print(stdout,
        "Medians. Spread is the range over the median. Ratio is the rival's "
        "figure over Sluice's.\nEach program printed the same on every run.\n");
  if (json.empty()) return absl::OkStatus();
  return WriteFile(
      json, Json{{"version", 1}, {"results", bench.results()}}.dump(2) + "\n");
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app("Measures Sluice against its targets.");
  int repeats = 3;
  std::string only;
  std::string json;
  app.add_option("--repeats", repeats, "Runs of each rival")
      ->check(CLI::PositiveNumber);
  app.add_option("--only", only, "Only benchmarks whose name holds this");
  app.add_option("--json", json, "Also write the figures to this file");
  CLI11_PARSE(app, argc, argv);
  return tools::WithOrderlyInterrupts(
      [&] { return tools::Conclude(tools::Measure(repeats, only, json)); });
}
