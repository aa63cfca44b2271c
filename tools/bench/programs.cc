// Whole programs, against their serial builds and other compilers' or
// libraries' parallel ones.

#include <algorithm>
#include <cmath>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/bench.h"
#include "tools/bench/race.h"
#include "tools/system/chart.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// One program's speed, as multiples of its rival's.
struct Bars {
  std::string name;
  double exact = 0;
  double fast = 0;
};

// Each program's speed over OpenMP's, on a logarithmic axis.
std::string DrawChart(const std::vector<Bars>& programs) {
  constexpr char kTitle[] =
      "Sluice's speed over OpenMP with -Ofast -march=native";
  constexpr const char* kExact = "#1f5fa8";
  constexpr const char* kFast = "#e8a33d";
  constexpr int kTop = 62;
  constexpr int kPitch = 34;
  const auto x = [](double ratio) {
    return 200 + (95 * std::log2(std::clamp(ratio, 0.5, 32.0)));
  };
  const int bottom = kTop + (kPitch * static_cast<int>(programs.size()));
  std::string svg =
      SvgText(10, 20, "start", kTitle) + SvgLine(10, 38, 24, 38, kExact, 12) +
      SvgText(30, 43, "start", "exact") + SvgLine(80, 38, 94, 38, kFast, 12) +
      SvgText(100, 43, "start", "--fast");
  for (int power = -1; power <= 5; ++power) {
    const double ratio = std::exp2(power);
    svg += SvgLine(x(ratio), kTop - 6, x(ratio), bottom,
                   power == 0 ? "#444" : "#ddd") +
           SvgText(x(ratio), bottom + 18, "middle", absl::StrCat(ratio, "×"));
  }
  int top = kTop;
  for (const Bars& program : programs) {
    svg += SvgText(10, top + 18, "start", program.name);
    for (const auto& [ratio, colour, y] :
         {std::tuple(program.exact, kExact, top + 7),
          {program.fast, kFast, top + 21}}) {
      svg += SvgLine(x(1), y, x(ratio), y, colour, 13) +
             SvgText(std::max(x(1), x(ratio)) + 5, y + 4, "start",
                     absl::StrFormat("%.2f", ratio));
    }
    top += kPitch;
  }
  return SvgDocument(730, bottom + 30, kTitle, svg);
}

// A program that is meant to gain, or else only not to lose.
absl::Status AgainstSerial(const Bench& bench, const Words& source,
                           bool gains) {
  Race race(source, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddSerial());
  // Short runs need more repeats to show a difference of 5%.
  SLUICE_ASSIGN(const auto runs,
                race.Go(gains ? bench.repeats : 7 * bench.repeats));
  const std::string name = Path(source[0]).stem();
  const Runs& serial = runs.at("serial");
  const Runs& exact = runs.at("exact");
  bench.table.Add({name, "s", "serial", serial.seconds, exact.seconds,
                   gains ? "6x" : "within 5%",
                   Median(serial.seconds) * (gains ? 1.0 / 6 : 1.05)});
  if (gains) {
    bench.table.Add({name + " memory", "MB", "serial", serial.megabytes,
                     exact.megabytes, "10% + 20 MB more",
                     (Median(serial.megabytes) * 1.1) + 20});
  }
  return absl::OkStatus();
}

absl::Status AgainstOpenMp(const Bench& bench, const std::string& source,
                           std::vector<Bars>& bars) {
  Race race({source}, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddSluice("fast", {"--fast"}));
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddOpenMp());
  race.AddPolly();
  SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
  const std::string name = Path(source).stem();
  const Samples& exact = runs.at("exact").seconds;
  const Samples& fast = runs.at("fast").seconds;
  const Samples& openmp = runs.at("OpenMP").seconds;
  for (const char* rival : {"serial", "Polly"}) {
    if (runs.contains(rival))
      bench.table.Add({name, "s", rival, runs.at(rival).seconds, exact});
  }
  bench.table.AddGain({name, "s", "OpenMP", openmp, exact}, 1.5);
  bench.table.AddGain({name + " --fast", "s", "OpenMP", openmp, fast}, 1);
  bars.push_back(
      {name, Median(openmp) / Median(exact), Median(openmp) / Median(fast)});

  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  SLUICE_ASSIGN(const auto loaded, race.Go(1, {"serial", "exact"}));
  bench.table.AddGain({name + ", a core busy", "s", "serial",
                       loaded.at("serial").seconds, loaded.at("exact").seconds},
                      1);
  return absl::OkStatus();
}

void AddMeans(const Bench& bench, const std::vector<Bars>& bars) {
  const auto mean = [&](double Bars::* ratio) {
    Samples ratios;
    for (const Bars& program : bars) ratios.push_back(program.*ratio);
    return GeometricMean(ratios);
  };
  bench.table.AddMean("geometric mean", mean(&Bars::exact), 3);
  bench.table.AddMean("geometric mean --fast", mean(&Bars::fast), 3);
}

// Programs whose loops hold ordered sums, searches or scatters.
absl::Status AgainstOpenMpAlone(const Bench& bench, const std::string& file) {
  Race race({kPrograms + file}, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddOpenMp());
  SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
  const std::string name = Path(file).stem();
  const Samples& exact = runs.at("exact").seconds;
  bench.table.Add({name, "s", "serial", runs.at("serial").seconds, exact});
  bench.table.AddGain({name, "s", "OpenMP", runs.at("OpenMP").seconds, exact},
                      1);
  return absl::OkStatus();
}

// The serial build would take minutes, so this checks only that the bits
// repeat.
absl::Status AgainstBlas(const Bench& bench) {
  Race race({std::string(kPrograms) + "product.c"}, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddRival("blas", {"-O2", "-DUSE_BLAS", "-lopenblas"}));
  // OpenBLAS takes slow kernels on a CPU that is newer than itself.
  const std::string cpu = ReadFileOrEmpty("/proc/cpuinfo");
  for (const auto& [feature, core] :
       {std::pair(" avx2", "Haswell"), {" avx512vl", "SkylakeX"}}) {
    if (cpu.find(feature) != std::string::npos)
      race.AddVariant(core, "blas", {std::string("OPENBLAS_CORETYPE=") + core});
  }
  SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
  Samples best = runs.at("blas").seconds;
  for (const auto& [name, each] : runs) {
    if (name != "exact" && Median(each.seconds) < Median(best))
      best = each.seconds;
  }
  bench.table.AddGain(
      {"product", "s", "OpenBLAS", best, runs.at("exact").seconds}, 0.7);
  return absl::OkStatus();
}

// On a machine without a GPU, OpenCL's device is the CPU itself.
absl::Status IdleDevice(const Bench& bench) {
  Race race({"examples/transformer.c"}, bench.scratch, {"200"});
  SLUICE_TRY(race.AddSluice("exact"));
  race.AddVariant("offered", "exact",
                  {"SLUICE_DEVICES=cpu,opencl",
                   "SLUICE_COSTS=" + (bench.scratch / "costs.json").string()});
  // These runs warm the cost model.
  SLUICE_TRY(race.Go(3, {"offered"}).status());
  SLUICE_ASSIGN(const auto runs, race.Go(3 * bench.repeats));
  const Samples& alone = runs.at("exact").seconds;
  bench.table.Add({"offering OpenCL", "s", "cpu alone", alone,
                   runs.at("offered").seconds, "within 5%",
                   Median(alone) * 1.05});
  return absl::OkStatus();
}

absl::Status CachedStart(const Bench& bench) {
  const Path source = bench.scratch / "start.c";
  SLUICE_TRY(WriteFile(source, R"(#include <math.h>
#include <stdio.h>
#include <stdlib.h>
float x[1000000];
int main(void) {
  for (int i = 0; i < 1000000; i++) x[i] = i * 0.5f;
  return x[2] != 1;
})"));
  Samples milliseconds;
  for (int i = 0; i <= 5 * bench.repeats; ++i) {
    SLUICE_ASSIGN(const auto outcome,
                  RunOk({.words = {InstallRoot() / "bin/sluice", "run", source},
                         .environment = {"SLUICE_CACHE_DIR=" +
                                         (bench.scratch / "cache").string()}}));
    if (i > 0) milliseconds.push_back(outcome.seconds * 1e3);
  }
  bench.table.AddAlone("cached_start", "ms", milliseconds, "100 ms", 100);
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasurePrograms(const Bench& bench, const Path& chart) {
  for (const Words& example : {Words{"examples/fashion_mlp.c", "-lz"},
                               Words{"examples/transformer.c"}}) {
    if (bench.chosen(example[0]))
      SLUICE_TRY(AgainstSerial(bench, example, true));
  }
  for (const std::string file :
       {"tiny_constant.c", "tiny_helpers.c", "tiny_structs.c"}) {
    if (bench.chosen(file))
      SLUICE_TRY(AgainstSerial(bench, {kPrograms + file}, false));
  }
  std::vector<Bars> bars;
  Words suite = {"examples/transformer.c"};
  for (const std::string file :
       {"mlp.c", "cnn.c", "decoder.c", "rnn.c", "kmeans.cc", "mixture.c",
        "logistic.cc", "factorise.cc", "neighbours.c", "stencil.c"}) {
    suite.push_back(kPrograms + file);
  }
  for (const std::string& source : suite) {
    if (bench.chosen("suite/" + Path(source).filename().string()))
      SLUICE_TRY(AgainstOpenMp(bench, source, bars));
  }
  if (bars.size() == suite.size()) AddMeans(bench, bars);
  for (const std::string file :
       {"sinkhorn.c", "rbf.c", "adam.c", "histograms.c", "knn.c", "tsne.c",
        "pooling.c", "edges.c"}) {
    if (bench.chosen("ordered/" + file))
      SLUICE_TRY(AgainstOpenMpAlone(bench, file));
  }
  if (bench.chosen("inference"))
    SLUICE_TRY(AgainstOpenMpAlone(bench, "inference.c"));
  if (bench.chosen("product")) SLUICE_TRY(AgainstBlas(bench));
  if (bench.chosen("devices/idle")) SLUICE_TRY(IdleDevice(bench));
  if (bench.chosen("cached_start")) SLUICE_TRY(CachedStart(bench));
  if (chart.empty() || bars.empty()) return absl::OkStatus();
  return WriteFile(chart, DrawChart(bars));
}

}  // namespace sluice::tools
