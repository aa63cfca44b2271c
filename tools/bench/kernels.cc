// Single kernels and training steps, against PyTorch, OpenMP and the limits of
// the machine.

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/bench/bench.h"
#include "tools/bench/race.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// Larger than any cache.
constexpr int64_t kStreamedBytes = 512 << 20;

Words PyTorch(const Words& arguments) {
  return Join({{"python3", "-B", "tools/bench/pytorch.py"}, arguments});
}

bool HasPyTorch() {
  static const bool has = [] {
    const bool found = RunOk({{"python3", "-c", "import torch"}}).ok();
    if (!found) Say("no PyTorch: python3 cannot import torch");
    return found;
  }();
  return has;
}

Samples Scaled(Samples samples, double factor) {
  for (double& sample : samples) sample *= factor;
  return samples;
}

// Gives the memory's bandwidth, in GB/s.
absl::StatusOr<double> MeasureLimits(const Bench& bench) {
  Race race({absl::StrCat(kPrograms, "limits.c")}, bench.scratch);
  SLUICE_TRY(race.AddRival(
      "arithmetic", {"-O3", "-march=native", "-fopenmp", "-ffp-contract=off"}));
  race.AddCommand("bandwidth", Join({race.Command("arithmetic"),
                                     {absl::StrCat(kStreamedBytes)}}));
  SLUICE_ASSIGN(const auto runs, race.Go(3 * bench.repeats));
  bench.table.AddAlone("unfused arithmetic", "GF/s",
                       runs.at("arithmetic").reported);
  bench.table.AddAlone("memory bandwidth", "GB/s",
                       runs.at("bandwidth").reported);
  return Median(runs.at("bandwidth").reported);
}

absl::Status MeasureStreams(const Bench& bench) {
  constexpr int kColumns = 2304;
  constexpr int kBitsOfScale = 1;
  SLUICE_ASSIGN(const double bandwidth, MeasureLimits(bench));
  Race race({absl::StrCat(kPrograms, "streams.c")}, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddOpenMp());
  for (const int bits : {32, 16, 8, 4}) {
    const int64_t rows = kStreamedBytes / 2 * 8 / bits / kColumns;
    race.set_arguments(
        {absl::StrCat(bits), absl::StrCat(rows), absl::StrCat(kColumns)});
    SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
    const std::string name = absl::StrCat("stream of ", bits, " bits");
    const Samples& exact = runs.at("exact").reported;
    bench.table.Add({name, "ms", "OpenMP",
                     Scaled(runs.at("OpenMP").reported, 1e3),
                     Scaled(exact, 1e3)});
    const int all_bits = bits + (bits <= 8 ? kBitsOfScale : 0);
    const double bytes = static_cast<double>(rows * kColumns * all_bits) / 8;
    bench.table.AddAlone(name + ", share", "%",
                         {100 * bytes / Median(exact) / 1e9 / bandwidth});
  }
  return absl::OkStatus();
}

absl::Status MeasureConvolutions(const Bench& bench) {
  // Channels in and out, the image's size, and the filter's.
  const std::vector<Words> shapes = {
      {"64", "64", "56", "3"},    {"256", "64", "56", "1"},
      {"128", "128", "28", "3"},  {"256", "256", "14", "3"},
      {"1024", "256", "14", "1"}, {"512", "512", "7", "3"}};
  Race race({absl::StrCat(kPrograms, "convolution.c")}, bench.scratch);
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_TRY(race.AddSluice("fast", {"--fast"}));
  SLUICE_TRY(race.AddSerial());
  if (HasPyTorch()) {
    race.AddCommand("PyTorch", PyTorch({"convolution"}));
    race.AddCommand("PyTorch NHWC", PyTorch({"channels_last"}));
  }
  std::map<std::string, Samples> ratios;
  for (const Words& shape : shapes) {
    race.set_arguments(shape);
    SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
    const auto compare = [&](const std::string& own, const std::string& rival,
                             double gain) {
      const std::string suffix = own == "fast" ? " --fast" : "";
      const Table::Row row = {absl::StrJoin(shape, ",") + suffix, "ms", rival,
                              Scaled(runs.at(rival).reported, 1e3),
                              Scaled(runs.at(own).reported, 1e3)};
      bench.table.AddGain(row, gain);
      ratios[rival + suffix].push_back(Median(row.rival) / Median(row.sluice));
    };
    compare("exact", "serial", 0);
    if (!HasPyTorch()) continue;
    compare("exact", "PyTorch", 0.6);
    compare("exact", "PyTorch NHWC", 0);
    compare("fast", "PyTorch", 0);
  }
  if (!HasPyTorch()) return absl::OkStatus();
  for (const auto& [name, least] : {std::pair("PyTorch", 0.85),
                                    {"PyTorch NHWC", 0.85},
                                    {"PyTorch --fast", 1.1}}) {
    bench.table.AddMean(absl::StrCat("mean over ", name),
                        GeometricMean(ratios.at(name)), least);
  }
  return absl::OkStatus();
}

// Sluice's figure is a whole run's time over its steps, and PyTorch's is its
// median step.
absl::Status MeasureTraining(const Bench& bench, const std::string& source,
                             int rounds, int steps_in_round) {
  const std::string name = Path(source).stem();
  if (!bench.chosen("training/" + name) || !HasPyTorch())
    return absl::OkStatus();
  Race race({source}, bench.scratch, {absl::StrCat(rounds)});
  SLUICE_TRY(race.AddSluice("exact"));
  race.AddCommand("PyTorch", PyTorch({name}));
  SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats));
  bench.table.AddGain(
      {"a step of " + name, "ms", "PyTorch",
       Scaled(runs.at("PyTorch").reported, 1e3),
       Scaled(runs.at("exact").seconds, 1e3 / rounds / steps_in_round)},
      1);
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasureKernels(const Bench& bench) {
  if (bench.chosen("streams")) SLUICE_TRY(MeasureStreams(bench));
  if (bench.chosen("convolutions")) SLUICE_TRY(MeasureConvolutions(bench));
  const std::string folder = kPrograms;
  SLUICE_TRY(MeasureTraining(bench, folder + "mlp.c", 64, 32));
  SLUICE_TRY(MeasureTraining(bench, folder + "cnn.c", 400, 1));
  SLUICE_TRY(MeasureTraining(bench, folder + "rnn.c", 800, 1));
  return MeasureTraining(bench, "examples/transformer.c", 120, 1);
}

}  // namespace sluice::tools
