#include <algorithm>
#include <array>
#include <map>

#include "cache/directory.h"
#include "placement/plan/budget.h"
#include "tools/bench/bench.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

absl::Status OnModels(const Bench& bench, const std::string& window) {
  // By rival: auto's bytes over its bytes, for each model.
  std::map<std::string, Samples> ratios;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(
           bench.data / "onnx-light", ignored)) {
    if (file.path().extension() != ".onnx") continue;
    SLUICE_ASSIGN(const auto report,
                  bench.Ask({"sim", "cache", file.path(), "--capacity", "50%",
                             "--iterations", "5", "--window", window}));
    const nlohmann::json& run = report.at("capacities").at(0);
    std::map<std::string, double> moved = {{"bound", run.at("lower_bound")}};
    for (const nlohmann::json& policy : run.at("policies"))
      moved[policy.at("name")] = policy.at("bytes_moved");
    for (const auto& [name, bytes] : moved)
      ratios[name].push_back(moved["auto"] / bytes);
  }
  if (ratios.empty())
    return absl::NotFoundError(bench.data.string() +
                               " has no models in onnx-light");
  const std::string unit = window.size() > 2 ? "all" : window;
  bench.table.AddAlone("auto / lru, mean", unit, {Mean(ratios["lru"])});
  bench.table.AddAlone("auto / lru, worst", unit,
                       {std::ranges::max(ratios["lru"])}, "0.8", 0.8);
  bench.table.AddAlone("auto / lrc, mean", unit, {Mean(ratios["lrc"])}, "1", 1);
  bench.table.AddAlone("auto / bound, median", unit, {Median(ratios["bound"])},
                       "1.2", 1.2);
  return absl::OkStatus();
}

// For one access: announced, acquired with any eviction, and finished. A task
// reads two blocks and updates a third, and half of the blocks fit.
double Nanoseconds(cache::PolicyKind policy, std::uint32_t blocks,
                   bool is_cyclic) {
  constexpr std::uint32_t kWindow = 32;
  constexpr std::uint32_t kTasks = 700'000;
  cache::Directory directory(
      {blocks / 2, blocks, kWindow, 3 * kWindow, 2 * blocks}, policy);
  for (cache::BlockId block = 0; block < blocks; ++block)
    directory.Define(block, 1, true);
  placement::Random random;
  std::uint32_t next = 0;
  double start = 0;
  for (std::uint32_t task = 0; task < 2 * kTasks; ++task) {
    if (task == kTasks) start = MonotonicSeconds();
    if (task >= kWindow) {
      directory.Acquire(task % kWindow);
      directory.Finish(task % kWindow);
    }
    std::array<cache::Access, 3> accesses = {
        {{}, {}, {0, cache::Mode::kUpdate}}};
    for (cache::Access& access : accesses)
      access.block = is_cyclic ? next++ % blocks : random.Below(blocks);
    directory.Announce(task % kWindow, accesses);
  }
  return (MonotonicSeconds() - start) * 1e9 / (3.0 * kTasks);
}

void Speeds(const Bench& bench, bool is_cyclic) {
  for (const std::string_view name : cache::kPolicyNames) {
    Samples few;
    Samples many;
    for (int i = 0; i < bench.repeats; ++i) {
      few.push_back(Nanoseconds(*cache::FindPolicy(name), 1000, is_cyclic));
      many.push_back(
          Nanoseconds(*cache::FindPolicy(name), 1'000'000, is_cyclic));
    }
    bench.table.Add(
        {std::string(name) + (is_cyclic ? ", 1M in a cycle" : ", 1M at random"),
         "ns", "1,000", few, many, "200 ns", 200});
  }
}

}  // namespace

absl::Status MeasureCaches(const Bench& bench) {
  if (bench.HasData("cache/models")) {
    SLUICE_TRY(OnModels(bench, "32"));
    SLUICE_TRY(OnModels(bench, "1000000"));
  }
  if (bench.chosen("cache/cycle")) Speeds(bench, true);
  if (bench.chosen("cache/random")) Speeds(bench, false);
  return absl::OkStatus();
}

}  // namespace sluice::tools
