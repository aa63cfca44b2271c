// The sparse examples. Each prints a line when its data is ready, and then one
// for each epoch that ends in the loss. Times count from the first line, so
// they include all inspection.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/bench/bench.h"
#include "tools/bench/race.h"
#include "tools/system/chart.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr char kStampLines[] = R"(set -o pipefail; LC_ALL=C
"$@" | while IFS= read -r line; do echo "$EPOCHREALTIME $line"; done)";

// The runs of one build.
struct Training {
  // For each epoch, when it ended in each run.
  std::vector<Samples> ends;
  Samples losses;
  Samples megabytes;
  std::string output;

  const Samples& seconds() const { return ends.back(); }

  // When the loss first fell to that much, between epochs by a straight line.
  Samples SecondsTo(double loss) const {
    size_t epoch = 0;
    while (epoch + 1 < losses.size() && losses[epoch] > loss) ++epoch;
    Samples times = ends[epoch];
    if (epoch == 0) return times;
    const double early =
        (loss - losses[epoch]) / (losses[epoch - 1] - losses[epoch]);
    for (size_t run = 0; run < times.size(); ++run)
      times[run] -= early * (times[run] - ends[epoch - 1][run]);
    return times;
  }
};
using Trainings = std::map<std::string, Training>;

absl::Status Train(const Words& command, Training& training) {
  SLUICE_ASSIGN(const auto outcome,
                RunOk({Join({{"bash", "-c", kStampLines, "-"}, command})}));
  training.megabytes.push_back(static_cast<double>(outcome.peak_bytes) / 1e6);
  training.losses.clear();
  training.output.clear();
  const Words lines = absl::StrSplit(outcome.out, '\n', absl::SkipEmpty());
  if (lines.size() < 2) return absl::DataLossError("no epoch was printed");
  training.ends.resize(lines.size() - 1);
  const double start = std::stod(lines[0]);
  for (size_t epoch = 1; epoch < lines.size(); ++epoch) {
    const std::string& line = lines[epoch];
    training.ends[epoch - 1].push_back(std::stod(line) - start);
    training.losses.push_back(std::stod(line.substr(line.rfind(' '))));
    training.output += line.substr(line.find(' '));
  }
  return absl::OkStatus();
}

absl::StatusOr<Trainings> TrainAll(const Bench& bench, const std::string& file,
                                   const Words& arguments, const Words& names) {
  Race race({"examples/" + file}, bench.scratch, arguments);
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddOpenMp());
  SLUICE_TRY(race.AddSluice("exact"));
  race.AddVariant("lock-free", "OpenMP", {});
  race.AddVariant("relaxed", "exact", {"SLUICE_RELAX=1"});
  race.AddVariant("stale", "exact", {"SLUICE_RELAX=1", "SLUICE_STALENESS=0"});
  Trainings all;
  for (int i = 0; i < bench.repeats; ++i) {
    for (const std::string& name : names) {
      const std::string before = all[name].output;
      SLUICE_TRY(Train(race.Command(name), all[name]));
      if (i > 0 && name != "lock-free" && all[name].output != before)
        return absl::DataLossError(
            absl::StrCat(file, " does not repeat when ", name));
    }
  }
  if (all.contains("exact") &&
      all.at("exact").output != all.at("serial").output)
    return absl::DataLossError(file + " is not exact");
  return all;
}

// A `gain` of 0 is no target.
void Compare(const Bench& bench, const std::string& title, const Trainings& all,
             const std::string& own, const std::string& rival,
             double gain = 0) {
  bench.table.AddGain(
      {title, "s", rival, all.at(rival).seconds(), all.at(own).seconds()},
      gain);
}

void CompareLosses(const Bench& bench, const std::string& title,
                   const Trainings& all, const std::string& own) {
  const Samples& serial = all.at("serial").losses;
  double worst = 0;
  for (size_t epoch = 0; epoch < serial.size(); ++epoch) {
    worst = std::max(
        worst, 100 * std::abs((all.at(own).losses[epoch] / serial[epoch]) - 1));
  }
  bench.table.AddAlone(title, "%", {worst}, "1% from serial", 1);
}

Chart LossChart(const Trainings& all) {
  Chart chart = {.title = "Matrix factorisation, 10 million ratings",
                 .x_label = "Seconds",
                 .y_label = "Root mean square error"};
  for (const auto& [name, training] : all) {
    Chart::Line& line = chart.lines.emplace_back(name);
    for (size_t epoch = 0; epoch < training.losses.size(); ++epoch)
      line.points.emplace_back(Median(training.ends[epoch]),
                               training.losses[epoch]);
  }
  return chart;
}

absl::Status Factorisation(const Bench& bench, const Path& charts) {
  SLUICE_ASSIGN(const auto all,
                TrainAll(bench, "factorisation.c", {"10000000", "10"},
                         {"serial", "lock-free", "exact", "relaxed"}));
  Compare(bench, "factorisation", all, "exact", "serial", 3);
  Compare(bench, "factorisation", all, "exact", "lock-free", 1);
  Compare(bench, "factorisation --relax", all, "relaxed", "lock-free");
  CompareLosses(bench, "--relax, worst loss", all, "relaxed");
  const Training& theirs = all.at("lock-free");
  const Training& relaxed = all.at("relaxed");
  const double loss = std::max(theirs.losses.back(), relaxed.losses.back());
  bench.table.AddGain({"--relax, to one loss", "s", "lock-free",
                       theirs.SecondsTo(loss), relaxed.SecondsTo(loss)},
                      1.3);
  for (const std::string name : {"exact", "relaxed"}) {
    // Of 10 million iterations.
    const double bytes =
        (Median(all.at(name).megabytes) - Median(all.at("serial").megabytes)) /
        10;
    bench.table.AddAlone("inspector, " + name, "B", {bytes}, "24 an iteration",
                         24);
  }
  if (charts.empty()) return absl::OkStatus();
  return WriteFile(charts / "loss.svg", ToSvg(LossChart(all)));
}

absl::Status Shuffled(const Bench& bench) {
  SLUICE_ASSIGN(const auto all, TrainAll(bench, "factorisation.c",
                                         {"10000000", "10", "shuffle"},
                                         {"serial", "lock-free", "exact"}));
  Compare(bench, "shuffled", all, "exact", "serial", 2);
  Compare(bench, "shuffled", all, "exact", "lock-free");
  return absl::OkStatus();
}

// A first epoch, whose every window is inspected.
absl::Status Growth(const Bench& bench) {
  for (const auto& [count, name] :
       {std::pair(3'000'000, "3M"), {30'000'000, "30M"}}) {
    SLUICE_ASSIGN(const auto all,
                  TrainAll(bench, "factorisation.c",
                           {std::to_string(count), "1"}, {"serial", "exact"}));
    Compare(bench, std::string("first epoch of ") + name, all, "exact",
            "serial");
  }
  return absl::OkStatus();
}

absl::Status HotRow(const Bench& bench) {
  std::string ratings;
  for (int i = 0; i < 1'000'000; ++i)
    absl::StrAppend(&ratings, i % 9973, " 0 ", 1 + (i % 5), "\n");
  const Path file = bench.scratch / "ratings.txt";
  SLUICE_TRY(WriteFile(file, ratings));
  SLUICE_ASSIGN(const auto all, TrainAll(bench, "factorisation.c", {file, "10"},
                                         {"serial", "exact"}));
  Compare(bench, "one hot row", all, "exact", "serial", 0.91);
  return absl::OkStatus();
}

absl::Status Topics(const Bench& bench) {
  SLUICE_ASSIGN(const auto all, TrainAll(bench, "lda.c", {"1000000", "20"},
                                         {"serial", "stale"}));
  Compare(bench, "lda --staleness 0", all, "stale", "serial", 1.6);
  CompareLosses(bench, "lda, worst likelihood", all, "stale");
  const double last =
      all.at("stale").losses.back() / all.at("serial").losses.back();
  bench.table.AddAlone("lda, last likelihood", "%", {100 * std::abs(last - 1)},
                       "1% from serial", 1);
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasureSparseLoops(const Bench& bench, const Path& charts) {
  if (bench.chosen("sparse/factorisation"))
    SLUICE_TRY(Factorisation(bench, charts));
  if (bench.chosen("sparse/shuffled")) SLUICE_TRY(Shuffled(bench));
  if (bench.chosen("sparse/growth")) SLUICE_TRY(Growth(bench));
  if (bench.chosen("sparse/hot_row")) SLUICE_TRY(HotRow(bench));
  if (bench.chosen("sparse/lda")) SLUICE_TRY(Topics(bench));
  for (const std::string file :
       {"embeddings.c", "skip_gram.c", "sparse_logistic.c", "propagation.cc"}) {
    if (!bench.chosen("sparse/others/" + file)) continue;
    SLUICE_ASSIGN(const auto all,
                  TrainAll(bench, file, {}, {"serial", "exact"}));
    Compare(bench, Path(file).stem(), all, "exact", "serial");
  }
  return absl::OkStatus();
}

}  // namespace sluice::tools
