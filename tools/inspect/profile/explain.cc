#include "tools/inspect/profile/explain.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sluice::tools {
namespace {

using absl::StrAppendFormat;
using Json = nlohmann::json;

constexpr size_t kMostRows = 8;
constexpr size_t kMostOuterLoops = 3;
constexpr double kLeastShare = 0.01;
// For one unit of an op's work, as written.
constexpr double kSecondsOfOperation = 0.25e-9;
// A smaller estimate is within its own error.
constexpr double kLeastGain = 1.15;

Json ObjectIn(const std::string& text) {
  const Json json = Json::parse(text, nullptr, false);
  return json.is_object() ? json : Json::object();
}

std::string PlaceOf(const Json& entry) {
  return absl::StrCat(entry.value("file", ""), ":", entry.value("line", 0));
}

struct Row {
  double seconds = 0;
  std::uint64_t count = 0;
  // Of its heaviest sample, innermost first.
  std::vector<const Json*> loops;
  double heaviest = 0;
};
using Rows = std::map<std::string, Row>;

std::vector<std::pair<std::string, Row>> Longest(const Rows& rows) {
  std::vector<std::pair<std::string, Row>> sorted(rows.begin(), rows.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& row) { return row.second.seconds; });
  sorted.resize(std::min(sorted.size(), kMostRows));
  return sorted;
}

class Explainer {
 public:
  Explainer(const Profile& profile, const std::string& analysis,
            const std::string& stats)
      : profile_(profile),
        analysis_(ObjectIn(analysis)),
        stats_(ObjectIn(stats)) {
    for (const Json& function : analysis_["functions"])
      names_[FullPath(function.at("file"))] = function.at("file");
    for (const Json& loop : analysis_["loops"])
      loops_[FullPath(loop.at("file"))].push_back(&loop);
    for (const Profile::Stack& stack : profile.samples) Sort(stack);
  }

  std::string Text(double seconds) {
    WriteTotals(seconds);
    WriteSpeculativeLoops();
    WriteSerialCode();
    WriteGuards();
    WriteDrains();
    return out_;
  }

 private:
  // The innermost line of the program's own.
  std::optional<std::string> LineOf(const Profile::Stack& stack) const {
    for (const Profile::Frame& frame : stack.frames) {
      if (names_.contains(frame.file))
        return absl::StrCat(names_.at(frame.file), ":", frame.line);
    }
    return std::nullopt;
  }

  std::vector<const Json*> LoopsAround(const Profile::Stack& stack) {
    std::vector<const Json*> around;
    for (const Profile::Frame& frame : stack.frames) {
      const auto& loops = loops_[frame.file];
      std::copy_if(loops.rbegin(), loops.rend(), std::back_inserter(around),
                   [&](const Json* loop) {
                     return loop->at("line") <= frame.line &&
                            frame.line <= loop->at("last_line");
                   });
    }
    // A loop inside an op has no say in how that runs.
    std::erase_if(around, [](const Json* loop) {
      return loop->at("runs") == "inside_op";
    });
    return around;
  }

  void Sort(const Profile::Stack& stack) {
    if (std::ranges::any_of(stack.frames, [](const Profile::Frame& frame) {
          return frame.function.starts_with("sluice_op");
        })) {
      in_guards_ += stack.seconds;
      return;
    }
    in_serial_code_ += stack.seconds;
    const std::vector<const Json*> loops = LoopsAround(stack);
    // A long loop, such as one over epochs, says less than the line in it.
    const bool is_named_by_loop =
        !loops.empty() && (loops[0]->at("verdict") != "unknown" ||
                           loops[0]->value("speculative", false));
    Row& row = serial_[is_named_by_loop
                           ? PlaceOf(*loops[0])
                           : LineOf(stack).value_or("outside your files")];
    row.seconds += stack.seconds;
    if (stack.seconds <= row.heaviest) return;
    row.heaviest = stack.seconds;
    row.loops = loops;
  }

  double Share(double seconds) const {
    const double all =
        profile_.seconds_in_runtime + in_guards_ + in_serial_code_;
    return all > 0 ? seconds / all : 0;
  }

  void WriteTotals(double seconds) {
    StrAppendFormat(&out_, "\nThe run took %.3f s. ", seconds);
    if (Share(1) == 0) {
      out_ += "That is too short to sample.\n";
    } else {
      StrAppendFormat(&out_,
                      "Its main thread spent %.0f%% in tasks or waiting for "
                      "them, %.0f%% in guards, and %.0f%% in serial code.\n",
                      100 * Share(profile_.seconds_in_runtime),
                      100 * Share(in_guards_), 100 * Share(in_serial_code_));
    }
    if (!stats_.contains("by_op")) {
      out_ +=
          "There are no counts: it has no ops or speculative loops, or did not "
          "end by exit.\n";
      return;
    }
    double in_ops = 0;
    for (const Json& op : stats_["by_op"]) in_ops += op.value("seconds", 0.0);
    StrAppendFormat(&out_,
                    "%d calls of ops became %d tasks, and took %.3f s over all "
                    "cores.\n",
                    stats_.value("ops", 0L), stats_.value("tasks", 0L), in_ops);
    WriteGain(seconds);
  }

  void WriteGain(double seconds) {
    double as_written = seconds - in_guards_ - profile_.seconds_in_runtime +
                        profile_.seconds_speculating;
    for (const Json& op : stats_["by_op"])
      as_written += op.value("work", 0.0) * kSecondsOfOperation;
    for (const Json& loop : stats_["speculative_loops"])
      as_written += loop.value("seconds_saved", 0.0);
    if (as_written < kLeastGain * seconds) {
      out_ += "Sluice gained little or nothing, by an estimate.";
    } else {
      StrAppendFormat(&out_,
                      "Sluice gained: by an estimate, the serial build takes "
                      "%.2g times as long.",
                      as_written / seconds);
    }
    out_ += " `sluice verify` measures it.\n";
  }

  void WriteSpeculativeLoops() {
    Rows rows;
    for (const Json& loop : stats_["speculative_loops"]) {
      if (loop.at("seconds_saved") < 0.001) continue;
      rows[PlaceOf(loop)].seconds += loop.value("seconds_saved", 0.0);
      rows[PlaceOf(loop)].count += loop.value("iterations", 0UL);
    }
    out_ += rows.empty() ? "" : "\nLoops that ran ahead as tasks\n";
    for (const auto& [place, row] : Longest(rows)) {
      StrAppendFormat(&out_,
                      "  %s  %d iteration(s), which saved about %.3f s\n",
                      place, row.count, row.seconds);
    }
  }

  // Null unless the loop could have run ahead as tasks, and was reached.
  const Json* TrialOf(const Json& loop) {
    for (const Json& trial : stats_["speculative_loops"]) {
      if (trial.at("line") == loop.at("line") &&
          FullPath(trial.at("file")) == FullPath(loop.at("file")))
        return &trial;
    }
    return nullptr;
  }

  std::string WhySerial(const Json& loop) {
    const std::string reason = loop.at("reason");
    if (const Json* trial = TrialOf(loop)) {
      return trial->at("verdict") == "it gains"
                 ? "it runs ahead as tasks, but for the iterations that are "
                   "timed as written or meet an obstacle"
                 : "it runs as written, since " + trial->value("verdict", "");
    }
    if (loop.contains("task_obstacle") && loop.at("verdict") == "unknown")
      return absl::StrCat("unknown: ", reason,
                          "; it is not speculative, since ",
                          loop.value("task_obstacle", ""));
    if (loop.at("runs") != "op") {
      const std::string declined = loop.value("runs_as_written", reason);
      return absl::StrCat(
          loop.value("verdict", ""), ": ", reason,
          declined == reason ? "" : "; runs as written: " + declined);
    }
    for (const Json& op : stats_["by_op"]) {
      if (PlaceOf(op) == PlaceOf(loop) && op.at("guards_failed") > 0)
        return "its guard failed: " + op.value("failed_test", "");
    }
    return loop.at("verdict") == "sparse" || loop.at("verdict") == "serial"
               ? "it is too light to gain, or its iterations conflict: " +
                     reason
               : "its calls are too small to dispatch";
  }

  void WriteSerialCode() {
    std::string heading = "\nThe hottest code left serial\n";
    std::set<const Json*> explained;
    for (const auto& [place, row] : Longest(serial_)) {
      if (Share(row.seconds) < kLeastShare) break;
      StrAppendFormat(&out_, "%s  %3.0f%%  %s\n", std::exchange(heading, ""),
                      100 * Share(row.seconds), place);
      for (size_t i = 0; i < std::min(row.loops.size(), kMostOuterLoops); ++i) {
        const Json& loop = *row.loops[i];
        if (i > 0 && WhySerial(loop) == WhySerial(*row.loops[i - 1])) continue;
        const bool is_new = explained.insert(&loop).second;
        StrAppendFormat(&out_, "        %s %s: %s\n",
                        PlaceOf(loop) == place ? "the loop at" : "within",
                        PlaceOf(loop), is_new ? WhySerial(loop) : "see above");
        if (!is_new) break;
        if (loop.contains("advice"))
          StrAppendFormat(&out_, "          try: %s\n",
                          loop.value("advice", ""));
      }
    }
  }

  void WriteGuards() {
    std::map<std::string, std::pair<std::uint64_t, std::string>> failures;
    for (const Json& op : stats_["by_op"]) {
      if (op.at("guards_failed") == 0) continue;
      auto& [count, test] = failures[PlaceOf(op)];
      count += op.value("guards_failed", 0UL);
      test = op.value("failed_test", "");
    }
    out_ += failures.empty() ? "" : "\nFailed guards\n";
    for (const auto& [place, failure] : failures) {
      StrAppendFormat(
          &out_, "  %s  %d call(s) ran as written\n        in the first, %s\n",
          place, failure.first, failure.second);
    }
  }

  void WriteDrains() {
    Rows rows;
    for (const Profile::Stack& stack : profile_.drains) {
      const auto line = LineOf(stack);
      if (!line) continue;
      rows[*line].seconds += stack.seconds;
      rows[*line].count += stack.count;
    }
    out_ += rows.empty() ? "" : "\nDrains, where all ops must finish first\n";
    for (const auto& [place, row] : Longest(rows)) {
      StrAppendFormat(&out_, "  %s  %d time(s), %.3f s\n", place, row.count,
                      row.seconds);
    }
  }

  const Profile& profile_;
  Json analysis_;
  Json stats_;
  // By full path.
  std::map<std::string, std::string> names_;
  std::map<std::string, std::vector<const Json*>> loops_;
  double in_guards_ = 0;
  double in_serial_code_ = 0;
  Rows serial_;
  std::string out_;
};

}  // namespace

std::string Explain(const Profile& profile, const std::string& analysis,
                    const std::string& stats, double seconds) {
  return Explainer(profile, analysis, stats).Text(seconds);
}

}  // namespace sluice::tools
