#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cache/sim/simulator.h"
#include "cache/size.h"
#include "tools/plan/commands.h"
#include "tools/plan/output.h"
#include "tools/plan/pages.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"

namespace sluice::tools {
namespace {

// Over all iterations: where the default block stops shrinking, and the most at
// all.
constexpr std::size_t kUsualAccesses = 4'000'000;
constexpr std::size_t kMostAccesses = 32'000'000;

std::string CapacityText(std::uint64_t bytes) {
  return placement::BytesText(static_cast<double>(bytes));
}

absl::StatusOr<cache::Workload> ToWorkload(const placement::OpGraph& graph,
                                           int iterations) {
  cache::Workload workload;
  std::vector<double> bytes;
  bytes.reserve(graph.tensors.size());
  for (const auto& tensor : graph.tensors)
    bytes.push_back(std::ceil(tensor.bytes));
  for (const auto& op : graph.ops) {
    workload.ops.push_back({op.reads, op.writes});
    // What a profiled node holds counts as its weights.
    if (op.held == 0) continue;
    workload.ops.back().reads.push_back(static_cast<int>(bytes.size()));
    bytes.push_back(std::ceil(op.held));
  }
  double touched = 0;
  workload.tensor_bytes.resize(bytes.size());
  for (const cache::Workload::Op& op : workload.ops) {
    for (const auto* tensors : {&op.reads, &op.writes}) {
      for (const int tensor : *tensors) {
        touched += bytes[tensor];
        workload.tensor_bytes[tensor] =
            static_cast<std::uint64_t>(std::min(bytes[tensor], kMostBytes));
      }
    }
  }
  if (touched == 0)
    return absl::FailedPreconditionError("its ops touch no 'bytes'");
  if (touched * iterations > kMostBytes / 16)
    return absl::FailedPreconditionError(
        "its ops touch more 'bytes' than can be counted");
  return workload;
}

absl::StatusOr<std::uint64_t> ReadCapacity(const std::string& word,
                                           std::uint64_t peak) {
  const std::string text(absl::StripAsciiWhitespace(word));
  double percent = 0;
  if (text.ends_with('%') &&
      absl::SimpleAtod(text.substr(0, text.size() - 1), &percent) &&
      percent > 0)
    return static_cast<std::uint64_t>(std::min(
        std::ceil(static_cast<double>(peak) * percent / 100), kMostBytes));
  const auto size = cache::ParseSize(text);
  if (size && *size > 0) return *size;
  return absl::InvalidArgumentError(
      "--capacity: '" + word +
      "' is neither a size, as in 256M, nor a share, as in 50%");
}

struct Study {
  absl::StatusOr<Report> At(std::uint64_t capacity) const {
    std::uint64_t block = given_block.value_or(std::bit_floor(
        std::max<std::uint64_t>(1, std::min(peak / 1024, capacity / 16))));
    // Tasks are small enough that the next could be fetched while one runs.
    const auto cut = [&](std::size_t most) {
      return MakeTrace(workload, block, capacity / 4,
                       most / options.iterations);
    };
    std::optional<cache::Trace> trace;
    while (!given_block && block < capacity / 16 &&
           !(trace = cut(kUsualAccesses)))
      block *= 2;
    if (!trace) trace = cut(kMostAccesses);
    if (!trace) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the run would make over ", kMostAccesses, " accesses to blocks of ",
          CapacityText(block),
          ": give a larger --block or --capacity, or fewer --iterations"));
    }
    if (const std::uint64_t least = LeastCapacity(*trace); least > capacity) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "a capacity of ", capacity, " bytes is too small: with blocks of ",
          block, " bytes, one task needs ", least));
    }
    const cache::Bound bound = LowerBound(*trace, capacity, options.iterations);
    Report report = {
        {"capacity", capacity},
        {"block_bytes", block},
        {"lower_bound", bound.bytes_loaded + bound.bytes_written_back}};
    for (const std::string_view name : cache::kPolicyNames) {
      const cache::Counts counts =
          Simulate(*trace, capacity, options.iterations,
                   *cache::FindPolicy(name), options.window);
      const auto ratio = [](std::uint64_t part, std::uint64_t whole) {
        return whole == 0
                   ? 1
                   : static_cast<double>(part) / static_cast<double>(whole);
      };
      report["policies"].push_back(
          {{"name", name},
           {"bytes_moved", counts.bytes_loaded + counts.bytes_written_back},
           {"bytes_loaded", counts.bytes_loaded},
           {"bytes_written_back", counts.bytes_written_back},
           {"evictions", counts.evictions},
           {"hit_ratio", ratio(counts.hits, counts.reads)},
           {"all_inputs_hit_ratio",
            ratio(counts.whole_hits, counts.reading_tasks)}});
    }
    return report;
  }

  const CacheOptions& options;
  const cache::Workload& workload;
  const std::optional<std::uint64_t> given_block;
  const std::uint64_t peak = PeakFootprint(workload);
};

std::string CacheText(const Report& report) {
  std::string text = absl::StrFormat(
      "Simulated: %d iterations of %d ops, with a window of %d ops. The peak "
      "footprint is %s.\n",
      report["iterations"].get<int>(), report["ops"].get<int>(),
      report["window"].get<int>(), CapacityText(report["peak_bytes"]));
  for (const Report& run : report["capacities"]) {
    const double bound = run["lower_bound"];
    absl::StrAppendFormat(&text, "\nCapacity %s (%.3g%%), in blocks of %s\n",
                          CapacityText(run["capacity"]),
                          100 * run["capacity"].get<double>() /
                              report["peak_bytes"].get<double>(),
                          CapacityText(run["block_bytes"]));
    std::vector<Words> rows = {{"Policy", "Moved", "Over bound", "Loaded",
                                "Written back", "Hit ratio",
                                "All-inputs hit ratio"}};
    for (const Report& policy : run["policies"]) {
      rows.push_back(
          {policy["name"], CapacityText(policy["bytes_moved"]),
           bound > 0 ? absl::StrFormat(
                           "%.2fx", policy["bytes_moved"].get<double>() / bound)
                     : "",
           CapacityText(policy["bytes_loaded"]),
           CapacityText(policy["bytes_written_back"]),
           absl::StrFormat("%.1f%%", 100 * policy["hit_ratio"].get<double>()),
           absl::StrFormat(
               "%.1f%%", 100 * policy["all_inputs_hit_ratio"].get<double>())});
    }
    rows.push_back({"lower bound", CapacityText(run["lower_bound"])});
    text += TableText(rows, 1);
  }
  return text;
}

}  // namespace

absl::Status CacheCommand(const CacheOptions& options) {
  const auto block = cache::ParseSize(options.block);
  if (!options.block.empty() && block.value_or(0) == 0)
    return absl::InvalidArgumentError("--block: '" + options.block +
                                      "' is not a size, as in 2M");
  SLUICE_ASSIGN(const auto input, ReadInput(options.input));
  const Progress progress("simulating");
  const auto workload = ToWorkload(input.graph, options.iterations);
  if (!workload.ok()) return Blame(options.input, workload.status());
  const Study study = {options, *workload, block};

  Report runs = Report::array();
  for (const std::string& word :
       options.capacities.empty() ? Words{"50%"} : options.capacities) {
    SLUICE_ASSIGN(const auto capacity, ReadCapacity(word, study.peak));
    SLUICE_ASSIGN(const auto run, study.At(capacity));
    runs.push_back(run);
  }
  // A chart of one capacity shows the others around it, where they can run.
  if (options.format == "html" && runs.size() == 1) {
    for (int tenths = 1; tenths <= 10; ++tenths) {
      const std::uint64_t capacity =
          *ReadCapacity(absl::StrCat(10 * tenths, "%"), study.peak);
      if (capacity == runs[0]["capacity"]) continue;
      if (const auto run = study.At(capacity); run.ok()) runs.push_back(*run);
    }
  }
  Report report = {{"format", "sluice-cache-simulation"},
                   {"version", 1},
                   {"ops", workload->ops.size()},
                   {"iterations", options.iterations},
                   {"window", options.window},
                   {"peak_bytes", study.peak},
                   {"notes", input.notes}};
  report["capacities"] = std::move(runs);
  return Deliver(input.notes, options.format == "json" ? JsonText(report)
                              : options.format == "html"
                                  ? PageText(kCachePage, kCacheScript, report)
                                  : CacheText(report));
}

}  // namespace sluice::tools
