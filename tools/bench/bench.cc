// Measures Sluice against its rivals, from the repository's root.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <map>
#include <stop_token>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tools/bench/graphs.h"
#include "tools/bench/nic_rows.h"
#include "tools/bench/race.h"
#include "tools/bench/serving_rows.h"
#include "tools/bench/table.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using OrderedJson = nlohmann::ordered_json;

class Bench {
 public:
  Bench(int repeats, Path scratch)
      : repeats_(repeats), scratch_(std::move(scratch)) {}

  Table& table() { return table_; }
  const std::vector<Bars>& bars() const { return bars_; }

  // A program that is meant to gain, or else only not to lose.
  absl::Status AgainstSerial(const Words& source, bool gains) {
    Race race(source, scratch_);
    SLUICE_TRY(race.AddSluice("exact"));
    SLUICE_TRY(race.AddSerial());
    // Short runs need more repeats to show a difference of 5%.
    const auto runs = race.Go(gains ? repeats_ : 7 * repeats_);
    SLUICE_TRY(runs.status());
    const std::string name = Path(source[0]).stem();
    const Runs& serial = runs->at("serial");
    const Runs& exact = runs->at("exact");
    table_.Add({name, "s", "serial", serial.seconds, exact.seconds,
                gains ? "6x" : "within 5%",
                Median(serial.seconds) * (gains ? 1.0 / 6 : 1.05)});
    if (gains) {
      table_.Add({name + " memory", "MB", "serial", serial.megabytes,
                  exact.megabytes, "10% + 20 MB more",
                  (Median(serial.megabytes) * 1.1) + 20});
    }
    return absl::OkStatus();
  }

  absl::Status AgainstOpenMp(const std::string& source) {
    Race race({source}, scratch_);
    SLUICE_TRY(race.AddSluice("exact"));
    SLUICE_TRY(race.AddSluice("fast", {"--fast"}));
    SLUICE_TRY(race.AddSerial());
    SLUICE_TRY(race.AddOpenMp());
    race.AddPolly();
    const auto runs = race.Go(repeats_);
    SLUICE_TRY(runs.status());
    const std::string name = Path(source).stem();
    const Samples& exact = runs->at("exact").seconds;
    const Samples& fast = runs->at("fast").seconds;
    const Samples& openmp = runs->at("OpenMP").seconds;
    for (const char* rival : {"serial", "Polly"}) {
      if (runs->contains(rival))
        table_.Add({name, "s", rival, runs->at(rival).seconds, exact});
    }
    table_.Add(
        {name, "s", "OpenMP", openmp, exact, "0.8x", Median(openmp) / 0.8});
    table_.Add(
        {name + " --fast", "s", "OpenMP", openmp, fast, "1x", Median(openmp)});
    bars_.push_back(
        {name, Median(openmp) / Median(exact), Median(openmp) / Median(fast)});

    const std::jthread busy([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
    const auto loaded = race.Go(1, {"serial", "exact"});
    SLUICE_TRY(loaded.status());
    const Samples& serial = loaded->at("serial").seconds;
    table_.Add({name + ", a core busy", "s", "serial", serial,
                loaded->at("exact").seconds, "1x", Median(serial)});
    return absl::OkStatus();
  }

  void AddMeans() {
    const auto mean = [&](double Bars::* ratio) {
      double logs = 0;
      for (const Bars& program : bars_) logs += std::log(program.*ratio);
      return std::exp(logs / static_cast<double>(bars_.size()));
    };
    table_.AddMean("geometric mean", mean(&Bars::exact), 1.5);
    table_.AddMean("geometric mean --fast", mean(&Bars::fast), 2);
  }

  // The serial build would take minutes, so this checks only that the bits
  // repeat.
  absl::Status AgainstBlas() {
    Race race({std::string(kPrograms) + "product.c"}, scratch_);
    SLUICE_TRY(race.AddSluice("exact"));
    SLUICE_TRY(race.AddRival("blas", {"-O2", "-DUSE_BLAS", "-lopenblas"}));
    // OpenBLAS takes slow kernels on a CPU that is newer than itself.
    const std::string cpu = ReadFileOrEmpty("/proc/cpuinfo");
    for (const auto& [feature, core] :
         {std::pair(" avx2", "Haswell"), {" avx512vl", "SkylakeX"}}) {
      if (cpu.find(feature) != std::string::npos)
        race.AddVariant(core, "blas",
                        {std::string("OPENBLAS_CORETYPE=") + core});
    }
    const auto runs = race.Go(repeats_);
    SLUICE_TRY(runs.status());
    Samples best = runs->at("blas").seconds;
    for (const auto& [name, each] : *runs) {
      if (name != "exact" && Median(each.seconds) < Median(best))
        best = each.seconds;
    }
    table_.Add({"product", "s", "OpenBLAS", best, runs->at("exact").seconds,
                "0.7x", Median(best) / 0.7});
    return absl::OkStatus();
  }

  absl::Status ForkJoin() {
    auto figures = Figures("fork_join");
    SLUICE_TRY(figures.status());
    const Samples& libgomp = figures->at("/libgomp_ns");
    table_.Add({"fork_join", "ns", "libgomp", libgomp,
                figures->at("/sluice_ns"), "1x, and 1000 ns",
                std::min(1000.0, Median(libgomp))});
    return absl::OkStatus();
  }

  absl::Status TaskGraphs() {
    auto figures = Figures("task_graphs");
    SLUICE_TRY(figures.status());
    for (const std::string graph : {"chain", "wavefront", "tree"}) {
      const auto of = [&](const std::string& key) {
        return figures->at(absl::StrCat("/", graph, "/", key));
      };
      table_.Add({"task, whole " + graph, "ns", "OpenMP", of("openmp_whole"),
                  of("sluice_whole")});
      for (const std::string part : {"whole", "run"}) {
        const Samples tbb = of("tbb_" + part);
        table_.Add({absl::StrCat("task, ", part, " ", graph), "ns", "oneTBB",
                    tbb, of("sluice_" + part), "1x", Median(tbb)});
      }
    }
    return absl::OkStatus();
  }

  absl::Status Decisions() {
    auto figures = Figures("decisions");
    SLUICE_TRY(figures.status());
    for (const auto& [key, samples] : *figures)
      table_.Add({"decision" + key, "ns", "", {}, samples, "1000 ns", 1000});
    return absl::OkStatus();
  }

  // On a machine without a GPU, OpenCL's device is the CPU itself.
  absl::Status IdleDevice() {
    Race race({"examples/transformer.c"}, scratch_, {"200"});
    SLUICE_TRY(race.AddSluice("exact"));
    race.AddVariant("offered", "exact",
                    {"SLUICE_DEVICES=cpu,opencl",
                     "SLUICE_COSTS=" + (scratch_ / "costs.json").string()});
    // These runs warm the cost model.
    SLUICE_TRY(race.Go(3, {"offered"}).status());
    const auto runs = race.Go(3 * repeats_);
    SLUICE_TRY(runs.status());
    const Samples& alone = runs->at("exact").seconds;
    table_.Add({"offering OpenCL", "s", "cpu alone", alone,
                runs->at("offered").seconds, "within 5%",
                Median(alone) * 1.05});
    return absl::OkStatus();
  }

  absl::Status Nic() {
    auto core = Figures("nic_core");
    SLUICE_TRY(core.status());
    auto link = Figures("nic_link");
    SLUICE_TRY(link.status());
    core->merge(*link);
    AddNicRows(*core, table_);
    return absl::OkStatus();
  }

  absl::Status Serving() {
    if (!exists(root_ / "bench/serving")) {
      Say("no figures for sluiced, which is not built");
      return absl::OkStatus();
    }
    const auto figures = Figures("serving");
    SLUICE_TRY(figures.status());
    AddServingRows(*figures, table_);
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
    table_.Add({"cached_start", "ms", "", {}, milliseconds, "100 ms", 100});
    return absl::OkStatus();
  }

 private:
  // What a program beside this one prints, by JSON pointer.
  absl::StatusOr<std::map<std::string, Samples>> Figures(
      const char* program) const {
    std::map<std::string, Samples> figures;
    for (int i = 0; i < repeats_; ++i) {
      const auto outcome = RunOk({root_ / "bench" / program});
      SLUICE_TRY(outcome.status());
      const OrderedJson flat = OrderedJson::parse(outcome->out).flatten();
      for (const auto& [key, value] : flat.items()) {
        if (value.is_null()) {
          return absl::InternalError(std::string(program) +
                                     " measured nothing for " + key);
        }
        if (value.is_number()) figures[key].push_back(value);
      }
    }
    return figures;
  }

  const int repeats_;
  const Path scratch_;
  const Path root_ = Installation::Find().runtime.parent_path().parent_path();
  Table table_;
  std::vector<Bars> bars_;
};

absl::Status Measure(int repeats, const std::string& only, const Path& json,
                     const Path& chart, const Path& data) {
  const auto chosen = [&](const std::string& name) {
    return name.find(only) != std::string::npos;
  };
  const auto scratch = TempFolder::Create();
  SLUICE_TRY(scratch.status());
  Bench bench(repeats, scratch->path());
  for (const Words& example : {Words{"examples/fashion_mlp.c", "-lz"},
                               Words{"examples/transformer.c"}}) {
    if (chosen(example[0])) SLUICE_TRY(bench.AgainstSerial(example, true));
  }
  for (const std::string file :
       {"tiny_constant.c", "tiny_helpers.c", "tiny_structs.c"}) {
    if (chosen(file))
      SLUICE_TRY(bench.AgainstSerial({kPrograms + file}, false));
  }
  Words suite = {"examples/transformer.c"};
  for (const std::string file :
       {"mlp.c", "cnn.c", "decoder.c", "rnn.c", "kmeans.cc", "mixture.c",
        "logistic.cc", "factorise.cc", "neighbours.c", "stencil.c"}) {
    suite.push_back(kPrograms + file);
  }
  for (const std::string& source : suite) {
    if (chosen("suite/" + Path(source).filename().string()))
      SLUICE_TRY(bench.AgainstOpenMp(source));
  }
  if (bench.bars().size() == suite.size()) bench.AddMeans();
  if (chosen("product")) SLUICE_TRY(bench.AgainstBlas());
  if (chosen("fork_join")) SLUICE_TRY(bench.ForkJoin());
  if (chosen("task_graphs")) SLUICE_TRY(bench.TaskGraphs());
  if (chosen("devices/decisions")) SLUICE_TRY(bench.Decisions());
  if (chosen("devices/idle")) SLUICE_TRY(bench.IdleDevice());
  if (chosen("nic")) SLUICE_TRY(bench.Nic());
  if (chosen("serving")) SLUICE_TRY(bench.Serving());
  if (chosen("cached_start")) SLUICE_TRY(bench.CachedStart());
  const GraphBench graphs = {
      bench.table(),
      chosen,
      repeats,
      Installation::Find().runtime.parent_path() / "../bin/sluice",
      scratch->path(),
      data};
  SLUICE_TRY(MeasurePlans(graphs));
  SLUICE_TRY(MeasureCaches(graphs));
  SLUICE_TRY(MeasureClusters(graphs));
  SLUICE_TRY(MeasureBudgets(graphs));
  SLUICE_TRY(MeasureSparseLoops(graphs, chart.parent_path()));
  const OrderedJson& results = bench.table().results();
  if (results.empty())
    return absl::InvalidArgumentError("no benchmark's name holds " + only);
  Print(stdout,
        "Medians. Spread is the range over the median. Ratio is the rival's "
        "figure over "
        "Sluice's.\nEach exact build printed what the serial one did, where "
        "that ran.\n");
  if (!chart.empty() && !bench.bars().empty())
    SLUICE_TRY(WriteFile(chart, DrawChart(bench.bars())));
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
