// The scheduler, the card and the daemon. Each figure comes from a program of
// its own, which prints it as JSON.

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/bench/bench.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using FigureSamples = std::map<std::string, Samples>;

// What a program beside this one prints, by JSON pointer.
absl::StatusOr<FigureSamples> Figures(const Bench& bench, const char* program) {
  FigureSamples figures;
  for (int i = 0; i < bench.repeats; ++i) {
    SLUICE_ASSIGN(const auto outcome,
                  RunOk({.words = {InstallRoot() / "bench" / program}}));
    const auto flat = nlohmann::ordered_json::parse(outcome.out).flatten();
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

absl::Status ForkJoin(const Bench& bench) {
  SLUICE_ASSIGN(auto figures, Figures(bench, "fork_join"));
  const Samples& libgomp = figures.at("/libgomp_ns");
  bench.table.Add({"fork_join", "ns", "libgomp", libgomp,
                   figures.at("/sluice_ns"), "1x, and 1000 ns",
                   std::min(1000.0, Median(libgomp))});
  return absl::OkStatus();
}

absl::Status TaskGraphs(const Bench& bench) {
  SLUICE_ASSIGN(auto figures, Figures(bench, "task_graphs"));
  for (const std::string graph : {"chain", "wavefront", "tree"}) {
    const auto of = [&](const std::string& key) {
      return figures.at(absl::StrCat("/", graph, "/", key));
    };
    bench.table.Add({"task, whole " + graph, "ns", "OpenMP", of("openmp_whole"),
                     of("sluice_whole")});
    for (const std::string part : {"whole", "run"}) {
      bench.table.AddGain({absl::StrCat("task, ", part, " ", graph), "ns",
                           "oneTBB", of("tbb_" + part), of("sluice_" + part)},
                          1);
    }
  }
  return absl::OkStatus();
}

absl::Status Decisions(const Bench& bench) {
  SLUICE_ASSIGN(auto figures, Figures(bench, "decisions"));
  for (const auto& [key, samples] : figures)
    bench.table.AddAlone("decision" + key, "ns", samples, "1000 ns", 1000);
  return absl::OkStatus();
}

// The figures are those that nic_core and nic_link print, by JSON pointer.
void AddNicRows(const FigureSamples& figures, Table& table) {
  const auto of = [&](const char* key) { return figures.at(key); };
  table.AddAlone("decision, 16 workers", "ns", of("/decision_16"),
                 "20M a second", 50);
  table.AddAlone("decision, 64 workers", "ns", of("/decision_64"),
                 "10M a second", 100);
  table.AddAlone("decision, 256 workers", "ns", of("/decision_256"));
  table.AddAlone("fast path's allocations", "", of("/allocations"), "none", 0);
  for (const std::string key :
       {"singly_1", "singly_4", "singly_16", "bursts_4", "bursts_16"}) {
    const Samples& rival = figures.at("/" + key + "_event_sw");
    table.AddGain({"rings, " + key, "ns", "event_sw", rival,
                   figures.at("/" + key + "_sluice")},
                  1);
    table.Add({"dedicated mode, " + key, "ns", "event_sw", rival,
               figures.at("/" + key + "_dedicated")});
  }
  table.AddAlone("memif request", "ns", of("/request_ns"), "3M a second",
                 1000.0 / 3);
  table.AddGain(
      {"memif request", "ns", "testpmd", of("/testpmd_ns"), of("/request_ns")},
      0.5);
  table.Add({"memif round trip", "us", "testpmd", of("/testpmd_round_trip_us"),
             of("/round_trip_us"), "2 us", 2});
  table.AddGain({"memif short p99", "us", "FIFO", of("/fifo_p99_us"),
                 of("/short_p99_us")},
                5);
  table.AddGain({"memif short p99, 0.1 s", "us", "FIFO",
                 of("/usual_fifo_p99_us"), of("/usual_p99_us")},
                5);
  table.Add({"memif short p50", "us", "FIFO", of("/fifo_p50_us"),
             of("/short_p50_us")});
  table.AddAlone("this machine's stalls", "%", of("/stalled_percent"));
  table.AddAlone("a line, core to core", "ns", of("/core_to_core_ns"));
  for (const auto& [name, key] :
       {std::pair("simulated central, M/M/c", "/mmc_percent"),
        {"simulated JBSRQ, M/M/c", "/jbsrq_mmc_percent"},
        {"simulated RSS, M/M/1", "/mm1_percent"}}) {
    table.AddAlone(name, "%", of(key), "3% off", 3);
  }
}

// The figures are those that serving prints, by JSON pointer.
void AddServingRows(const FigureSamples& figures, Table& table) {
  const auto of = [&](const std::string& key) { return figures.at(key); };
  for (const std::string part : {"sharing", "apart"}) {
    const std::string key = "/" + part;
    const Samples alone = of(key + "/alone/p99_us");
    table.Add({part + ", p99", "us", "alone", alone, of(key + "/shared/p99_us"),
               "within 1.5x", 1.5 * Median(alone)});
    table.AddAlone(part + ", training lost", "%",
                   of(key + "/shared/lost_percent"), "15%", 15);
    table.AddAlone(part + ", handover", "us", of(key + "/handover/p50_us"),
                   "20 us", 20);
    table.AddAlone(part + ", time stolen", "%", of(key + "/stolen_percent"));
  }
  for (const auto& [name, key] :
       {std::pair("Linux", "/linux/shared"), {"nice 19", "/linux/nice"}}) {
    table.Add({"sharing, p99", "us", name, of(key + std::string("/p99_us")),
               of("/sharing/shared/p99_us")});
    table.Add({"sharing, training lost", "%", name,
               of(key + std::string("/lost_percent")),
               of("/sharing/shared/lost_percent")});
  }
  table.Add({"inference alone, p99", "us", "Linux", of("/linux/alone/p99_us"),
             of("/sharing/alone/p99_us")});
  table.AddAlone("served over memif", "us", of("/memif/p50_us"), "5 us", 5);
  table.AddGain(
      {"gRPC call", "us", "echo", of("/grpc/echo_us"), of("/grpc/sluice_us")},
      0.8);
  table.AddAlone("idle daemon", "%", of("/footprint/idle_percent"), "1%", 1);
  table.AddAlone("idle daemon, memif", "%", of("/memif/idle_percent"), "1%", 1);
  table.Add({"after 10M requests", "MB", "before", of("/footprint/before_mb"),
             of("/footprint/after_mb"), "1 MB more",
             Median(of("/footprint/before_mb")) + 1});
  table.AddAlone("goodput lost at 3x", "%", of("/overload/loss_percent"), "10%",
                 10);
}

}  // namespace

absl::Status MeasureScheduler(const Bench& bench) {
  if (bench.chosen("fork_join")) SLUICE_TRY(ForkJoin(bench));
  if (bench.chosen("task_graphs")) SLUICE_TRY(TaskGraphs(bench));
  if (bench.chosen("devices/decisions")) SLUICE_TRY(Decisions(bench));
  if (bench.chosen("nic")) {
    SLUICE_ASSIGN(FigureSamples core, Figures(bench, "nic_core"));
    SLUICE_ASSIGN(FigureSamples link, Figures(bench, "nic_link"));
    core.merge(link);
    AddNicRows(core, bench.table);
  }
  if (bench.chosen("serving") && !IsFile(InstallRoot() / "bench/serving")) {
    Say("no figures for sluiced, which is not built");
  } else if (bench.chosen("serving")) {
    SLUICE_ASSIGN(const FigureSamples figures, Figures(bench, "serving"));
    AddServingRows(figures, bench.table);
  }
  return absl::OkStatus();
}

}  // namespace sluice::tools
