// Two MPI ranks on this machine, with one core each.

#include <bit>
#include <cmath>
#include <map>
#include <span>

#include "absl/strings/str_cat.h"
#include "tools/bench/graphs.h"
#include "tools/bench/race.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;

constexpr char kPrograms[] = "tools/bench/programs/";
constexpr int kLayers = 4;
constexpr int kWidth = 1536;
constexpr int kBatch = 512;
// A step's figures are the differences between runs of so many.
constexpr int kFewSteps = 3;
constexpr int kMoreSteps = 9;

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
  explicit Clusters(const GraphBench& bench) : bench_(bench) {}

  absl::Status Large() {
    const auto program = Build("wide_mlp.c");
    SLUICE_TRY(program.status());
    std::map<std::string, Samples> steps;
    for (int i = 0; i < bench_.repeats; ++i) {
      for (const std::string link : {"alone", "memory", "tcp"}) {
        const auto few = Time(link, Mlp(*program, kFewSteps));
        SLUICE_TRY(few.status());
        const auto more = Time(link, Mlp(*program, kMoreSteps));
        SLUICE_TRY(more.status());
        steps[link].push_back((*more - *few) * 1e3 / (kMoreSteps - kFewSteps));
      }
    }
    const Path recording = bench_.scratch / "recording.json";
    SLUICE_TRY(Time("alone", Mlp(*program, kMoreSteps),
                    {"SLUICE_RECORD=" + recording.string()})
                   .status());
    for (const std::string link : {"memory", "tcp"}) {
      bench_.table.Add({"MLP step, 2 ranks, " + link, "ms", "1 rank",
                        steps["alone"], steps[link], "1.6x",
                        Median(steps["alone"]) / 1.6});
      SLUICE_TRY(Explain(link, *program, recording, Median(steps[link])));
    }
    return absl::OkStatus();
  }

  absl::Status Small(const std::string& file, const Words& arguments) {
    const auto program = Build(file);
    SLUICE_TRY(program.status());
    std::map<std::string, Samples> runs;
    for (int i = 0; i < 3 * bench_.repeats; ++i) {
      for (const std::string link : {"alone", "memory"}) {
        const auto seconds = Time(link, Join({*program, arguments}));
        SLUICE_TRY(seconds.status());
        runs[link].push_back(*seconds);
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
    const bool is_alone = link == "alone";
    settings.emplace_back(is_alone ? "SLUICE_DEVICES=cpu"
                                   : "SLUICE_DEVICES=cpu,mpi");
    const auto outcome =
        RunOk(Join({{"tests/cluster/launch.sh", is_alone ? "memory" : link,
                     is_alone ? "1" : "2", "--bind-to", "none", "bash", "-c",
                     R"(exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@")", "rank"},
                    command}),
              settings);
    SLUICE_TRY(outcome.status());
    if (outputs_.try_emplace(command, outcome->out).first->second !=
        outcome->out) {
      return absl::DataLossError(command[0] + " differs on two ranks");
    }
    return std::stod(outcome->err);
  }

  // Sets the bytes beside their minimum, and the time beside its prediction.
  absl::Status Explain(const std::string& link, const Words& program,
                       const Path& recording, double milliseconds) {
    const Path path = bench_.scratch / "stats.json";
    Json stats;
    double sent = 0;
    for (const int steps : {kFewSteps, kMoreSteps}) {
      SLUICE_TRY(
          Time(link, Mlp(program, steps), {"SLUICE_STATS=" + path.string()})
              .status());
      stats = Json::parse(ReadFileOrEmpty(path));
      sent = stats["cluster"]["bytes_sent"].get<double>() - sent;
    }
    Words layouts;
    for (const Json& op : stats["by_op"])
      layouts.push_back(op.value("layout", "home"));
    if (layouts.size() != 5)
      return absl::InternalError("wide_mlp.c no longer has five ops");
    const double least = LeastBytes(layouts).OfStep() / 1e6;
    bench_.table.Add({"MLP step's bytes, " + link,
                      "MB",
                      "minimum",
                      {least},
                      {sent / 1e6 / (kMoreSteps - kFewSteps)},
                      "within 1.2x",
                      1.2 * least});
    const auto plan = bench_.Ask(
        {"plan", recording, "--iteration", "--ranks", "2", "--network",
         absl::StrCat(stats["cluster"]["bandwidth"].get<double>(), "B/s,",
                      stats["cluster"]["latency"].get<double>(), "s")});
    SLUICE_TRY(plan.status());
    const double predicted =
        (*plan)["predictions"][0]["seconds"].get<double>() * 1e3;
    bench_.table.Add({"MLP step, predicted, " + link,
                      "ms",
                      "measured",
                      {milliseconds},
                      {predicted}});
    bench_.table.Add({"prediction's error, " + link,
                      "%",
                      "",
                      {},
                      {100 * std::abs((predicted / milliseconds) - 1)},
                      "25%",
                      25});
    return absl::OkStatus();
  }

  const GraphBench& bench_;
  std::map<Words, std::string> outputs_;
};

}  // namespace

absl::Status MeasureClusters(const GraphBench& bench) {
  Clusters clusters(bench);
  if (bench.chosen("cluster/large")) SLUICE_TRY(clusters.Large());
  if (!bench.chosen("cluster/small")) return absl::OkStatus();
  SLUICE_TRY(clusters.Small("wide_mlp.c", {"96", "32", "3000"}));
  for (const char* file : {"mlp.c", "rnn.c", "tiny_helpers.c"})
    SLUICE_TRY(clusters.Small(file, {}));
  return absl::OkStatus();
}

}  // namespace sluice::tools
