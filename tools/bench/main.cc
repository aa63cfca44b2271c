// Measures Sluice against its rivals, from the repository's root.

#include <malloc.h>

#include <CLI/CLI.hpp>
#include <fstream>

#include "tools/bench/bench.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using OrderedJson = nlohmann::ordered_json;

// A child's peak memory starts from that of this process.
void ForgetPeakMemory() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

absl::Status Measure(int repeats, const std::string& only, const Path& json,
                     const Path& chart, const Path& data) {
  SLUICE_ASSIGN(const auto scratch, TempFolder::Create());
  Table table;
  const Bench bench = {table, only, repeats, scratch.path(), data};
  SLUICE_TRY(MeasurePrograms(bench, chart));
  for (const auto group :
       {MeasureKernels, MeasureMath, MeasureScheduler, MeasurePlans,
        MeasureCaches, MeasureClusters, MeasureBudgets}) {
    SLUICE_TRY(group(bench));
    ForgetPeakMemory();
  }
  SLUICE_TRY(MeasureSparseLoops(bench, chart.parent_path()));
  const OrderedJson& results = table.results();
  if (results.empty())
    return absl::InvalidArgumentError("no benchmark's name holds " + only);
  Print(stdout,
        "Medians. Spread is the range over the median. Ratio is the rival's "
        "figure over "
        "Sluice's.\nEach exact build printed what the serial one did, where "
        "that ran.\n");

  if (json.empty()) return absl::OkStatus();
  return WriteFile(
      json, OrderedJson{{"version", 1}, {"results", results}}.dump(2) + "\n");
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app("Measures Sluice against its targets.");
  int repeats = 3;
  std::string only;
  std::string json;
  std::string chart;
  std::string data;
  app.add_option("--repeats", repeats, "Runs of each rival")
      ->check(CLI::PositiveNumber);
  app.add_option("--only", only,
                 "Only benchmarks whose name holds this, such as suite");
  app.add_option("--json", json, "Also write the figures to this file");
  app.add_option("--chart", chart, "Also draw the suite in this SVG file");
  app.add_option("--data", data, "The folder with the public graphs");
  CLI11_PARSE(app, argc, argv);
  return tools::WithOrderlyInterrupts([&] {
    return tools::Conclude(tools::Measure(repeats, only, json, chart, data));
  });
}
