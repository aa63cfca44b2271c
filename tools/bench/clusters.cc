// Two MPI ranks on this machine, with one core each.

#include <bit>
#include <cmath>
#include <map>
#include <span>

#include "absl/strings/str_cat.h"
#include "tools/bench/bench.h"
#include "tools/bench/race.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;

constexpr int kLayers = 4;
constexpr int kWidth = 1536;
constexpr int kBatch = 512;
// A step's time is a share of main's, with the data's first and last journeys.
constexpr int kSteps = 12;

// Counts the bytes that two ranks must exchange in a step of wide_mlp.c, from
// its subscripts alone. Each matrix has four quarters.
class LeastBytes {
 public:
  // For each of the program's five loops, in the order of their first calls.
  explicit LeastBytes(Words layouts) : layouts_(std::move(layouts)) {}

  double OfStep() {
    Step();
    bytes_ = 0;
    Step();
    return bytes_;
  }

 private:
  static constexpr unsigned kAll = 0b1111;
  // Which of the output's indices a matrix's row and column follow.
  enum Index { kRow, kColumn, kOther };
  struct Use {
    std::string name;
    Index row = kRow;
    Index column = kColumn;
  };

  void Step() {
    const auto h = [](int l) { return absl::StrCat("h", l); };
    const auto w = [](int l) { return absl::StrCat("w", l); };
    const auto d = [](int l) { return absl::StrCat("d", l); };
    for (int l = 0; l < kLayers; ++l)
      Call(0, {{h(l + 1)}, {h(l), kRow, kOther}, {w(l), kColumn, kOther}});
    Call(1, {{d(kLayers)}, {h(kLayers)}, {"target"}});
    for (int l = kLayers - 1; l >= 0; --l) {
      Call(2, {{"wg"}, {d(l + 1), kOther, kRow}, {h(l), kOther, kColumn}});
      if (l > 0) {
        Call(3, {{d(l)},
                 {h(l)},
                 {d(l + 1), kRow, kOther},
                 {w(l), kOther, kColumn}});
      }
      Call(4, {{w(l)}, {w(l)}, {"wg"}});
    }
  }

  static unsigned Quarters(const Use& use, const std::string& layout,
                           int rank) {
    if (layout == "home") return rank == 0 ? kAll : 0;
    if (layout == "everywhere") return kAll;
    const Index split = layout == "rows" ? kRow : kColumn;
    return use.row == split      ? 0b0011 << (2 * rank)
           : use.column == split ? 0b0101 << rank
                                 : kAll;
  }

  // The first use is the output.
  void Call(int loop, const std::vector<Use>& uses) {
    for (const int rank : {0, 1}) {
      for (const Use& use : std::span(uses).subspan(1)) {
        const unsigned needed = Quarters(use, layouts_[loop], rank);
        unsigned& held = held_[{use.name, rank}];
        bytes_ += std::popcount(needed & ~held) * 1.0 * kWidth *
                  (use.name[0] == 'w' ? kWidth : kBatch);
        held |= needed;
      }
      held_[{uses[0].name, rank}] = Quarters(uses[0], layouts_[loop], rank);
    }
  }

  const Words layouts_;
  std::map<std::pair<std::string, int>, unsigned> held_;
  double bytes_ = 0;
};

class Clusters {
 public:
  explicit Clusters(const Bench& bench) : bench_(bench) {}

  absl::Status Large() {
    SLUICE_ASSIGN(const auto program, Build("wide_mlp.c"));
    const Path recording = bench_.scratch / "recording.json";
    const Path stats = bench_.scratch / "stats.json";
    std::map<std::string, Samples> steps;
    std::map<std::string, Samples> predicted;
    for (int i = 0; i < bench_.repeats; ++i) {
      for (const std::string link : {"alone", "memory", "tcp", "threads"}) {
        SLUICE_ASSIGN(
            const auto seconds,
            Time(link, Mlp(program, kSteps),
                 {link == "alone" ? "SLUICE_RECORD=" + recording.string()
                                  : "SLUICE_STATS=" + stats.string()}));
        steps[link].push_back(seconds * 1e3 / kSteps);
        if (link == "alone" || link == "threads") continue;
        const Json measured = Json::parse(ReadFileOrEmpty(stats))["cluster"];
        SLUICE_ASSIGN(
            const auto plan,
            bench_.Ask(
                {"plan", recording, "--ranks", "2", "--network",
                 absl::StrCat(measured["bandwidth"].get<double>(), "B/s,",
                              measured["latency"].get<double>(), "s")}));
        // The recording leaves out what comes before its first op and after its
        // last.
        const double rest =
            steps["alone"].back() -
            (plan["recorded_seconds"].get<double>() * 1e3 / kSteps);
        predicted[link].push_back(
            rest +
            (plan["predictions"][0]["seconds"].get<double>() * 1e3 / kSteps));
      }
    }
    Table& table = bench_.table;
    table.Add({"MLP step, 2 threads", "ms", "1 rank", steps["alone"],
               steps["threads"]});
    for (const std::string link : {"memory", "tcp"}) {
      table.AddGain({"MLP step, 2 ranks, " + link, "ms", "1 rank",
                     steps["alone"], steps[link]},
                    1.6);
      table.Add({"MLP step, predicted, " + link, "ms", "measured", steps[link],
                 predicted[link]});
      const double error = (Median(predicted[link]) / Median(steps[link])) - 1;
      table.AddAlone("prediction's error, " + link, "%",
                     {100 * std::abs(error)}, "25%", 25);
    }
    return CountBytes(program, stats);
  }

  absl::Status Small(const std::string& file, const Words& arguments) {
    SLUICE_ASSIGN(const auto program, Build(file));
    std::map<std::string, Samples> runs;
    for (int i = 0; i < 3 * bench_.repeats; ++i) {
      for (const std::string link : {"alone", "memory"}) {
        SLUICE_ASSIGN(const auto seconds,
                      Time(link, Join({program, arguments})));
        runs[link].push_back(seconds);
      }
    }
    bench_.table.Add({"small " + Path(file).stem().string() + ", 2 ranks", "s",
                      "1 rank", runs["alone"], runs["memory"], "within 10%",
                      Median(runs["alone"]) * 1.1});
    return absl::OkStatus();
  }

 private:
  static Words Mlp(const Words& program, int steps) {
    return Join(
        {program,
         {absl::StrCat(kWidth), absl::StrCat(kBatch), absl::StrCat(steps)}});
  }

  absl::StatusOr<Words> Build(const std::string& file) const {
    Race race({kPrograms + file, absl::StrCat(kPrograms, "stopwatch.c")},
              bench_.scratch);
    SLUICE_TRY(race.AddSluice("exact"));
    return race.Command("exact");
  }

  // Of main. It fails if the command has ever printed anything else.
  absl::StatusOr<double> Time(const std::string& link, const Words& command,
                              Words settings = {}) {
    const bool is_alone = link == "alone" || link == "threads";
    settings.emplace_back(is_alone ? "SLUICE_DEVICES=cpu"
                                   : "SLUICE_DEVICES=cpu,mpi");
    SLUICE_ASSIGN(
        const auto outcome,
        RunOk({.words = Join(
                   {{"tests/runtime/cluster/launch.sh",
                     is_alone ? "memory" : link, is_alone ? "1" : "2",
                     "--bind-to", "none", "bash", "-c",
                     link == "threads"
                         ? R"(exec taskset -c 0,1 "$@")"
                         : R"(exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@")",
                     "rank"},
                    command}),
               .environment = settings}));
    if (outputs_.try_emplace(command, outcome.out).first->second !=
        outcome.out) {
      return absl::DataLossError(command[0] + " differs on two ranks");
    }
    return std::stod(outcome.err);
  }

  // A step's bytes are the difference between two runs that chose one split.
  absl::Status CountBytes(const Words& program, const Path& path) {
    constexpr int kMostRuns = 8;
    std::map<std::pair<Words, int>, double> sent;
    for (int run = 0; run < kMostRuns; ++run) {
      const int steps = kSteps / (1 + (run % 2));
      SLUICE_TRY(
          Time("memory", Mlp(program, steps), {"SLUICE_STATS=" + path.string()})
              .status());
      const Json stats = Json::parse(ReadFileOrEmpty(path));
      Words layouts;
      for (const Json& op : stats["by_op"])
        layouts.push_back(op.value("layout", "home"));
      if (layouts.size() != 5)
        return absl::InternalError("wide_mlp.c no longer has five ops");
      sent[{layouts, steps}] = stats["cluster"]["bytes_sent"];
      if (!sent.contains({layouts, kSteps}) ||
          !sent.contains({layouts, kSteps / 2}))
        continue;
      const double each =
          (sent[{layouts, kSteps}] - sent[{layouts, kSteps / 2}]) * 2 / kSteps;
      const double least = LeastBytes(layouts).OfStep() / 1e6;
      bench_.table.Add({"MLP step's bytes",
                        "MB",
                        "minimum",
                        {least},
                        {each / 1e6},
                        "within 1.2x",
                        1.2 * least});
      return absl::OkStatus();
    }
    return absl::UnavailableError("no two runs of wide_mlp.c chose one split");
  }

  const Bench& bench_;
  std::map<Words, std::string> outputs_;
};

}  // namespace

absl::Status MeasureClusters(const Bench& bench) {
  Clusters clusters(bench);
  if (bench.chosen("cluster/large")) SLUICE_TRY(clusters.Large());
  if (!bench.chosen("cluster/small")) return absl::OkStatus();
  SLUICE_TRY(clusters.Small("wide_mlp.c", {"96", "32", "3000"}));
  for (const char* file : {"mlp.c", "rnn.c", "tiny_helpers.c"})
    SLUICE_TRY(clusters.Small(file, {}));
  return absl::OkStatus();
}

}  // namespace sluice::tools
