// Each math function in a loop of its own, on one core, against the serial
// build's calls of libm.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/bench/bench.h"
#include "tools/bench/race.h"

namespace sluice::tools {
namespace {

constexpr double kLeastMathGain = 2.5;
// A run takes milliseconds, and so needs more of its kind than others do.
constexpr int kRunsPerRepeat = 5;

bool HasAvx512() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512vl");
#else
  return false;
#endif
}

absl::Status MeasureFunction(const Bench& bench, const Race& race,
                             const Words& builds, const std::string& name) {
  std::map<std::string, Samples> times;
  std::string expected;
  for (int run = 0; run < kRunsPerRepeat * bench.repeats; ++run) {
    for (const std::string& build : builds) {
      SLUICE_ASSIGN(
          const auto outcome,
          RunOk({Join(
              {{"env", "SLUICE_WORKERS=1"}, race.Command(build), {name}})}));
      const Words words = absl::StrSplit(outcome.out, ' ');
      if (expected.empty()) expected = words[0];
      if (words[0] != expected)
        return absl::DataLossError(name + " is not exact");
      times[build].push_back(std::stod(words.at(1)));
    }
  }
  bench.table.AddGain(
      {"math " + name, "ns", "libm", times.at("serial"), times.at("exact")},
      kLeastMathGain);
  if (times.contains("AVX2")) {
    bench.table.Add({absl::StrCat("math ", name, ", AVX2"), "ns", "libm",
                     times.at("serial"), times.at("AVX2")});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasureMath(const Bench& bench) {
  if (!bench.chosen("math") && !bench.only.starts_with("math "))
    return absl::OkStatus();
  Race race({absl::StrCat(kPrograms, "math.c")}, bench.scratch);
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddSluice("exact"));
  Words builds = {"serial", "exact"};
  if (HasAvx512()) {
    SLUICE_TRY(race.AddSluice("AVX2", {"-mno-avx512f"}));
    builds.emplace_back("AVX2");
  }
  SLUICE_ASSIGN(const auto listing, RunOk({race.Command("serial")}));
  const Words names = absl::StrSplit(listing.out, '\n', absl::SkipEmpty());
  for (const std::string& name : names) {
    if (bench.chosen("math " + name))
      SLUICE_TRY(MeasureFunction(bench, race, builds, name));
  }
  return absl::OkStatus();
}

}  // namespace sluice::tools
