#include "nic/load/workload.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "nic/base/status.h"
#include "nic/load/stamp.h"

namespace sluice::nic {
namespace {

using Parts = std::vector<std::string>;

// The last three are the mixes of the Persephone paper (SOSP 2021).
constexpr std::array<std::pair<std::string_view, const char*>, 4> kMixes = {{
    {"bimodal", "50@1us,50@100us"},
    {"extreme", "99.5@0.5us,0.5@500us"},
    {"rocksdb", "50@1.5us,50@635us"},
    {"tpcc", "44@5.7us,4@6us,44@20us,4@88us,4@100us"},
}};

constexpr std::array<std::pair<std::string_view, TaskGraph (*)(TaskId)>, 4>
    kGraphs = {{{"chain", TaskGraph::Chain},
                {"wavefront", TaskGraph::Wavefront},
                {"tree", TaskGraph::Tree},
                {"forkjoin", TaskGraph::ForkJoin}}};

absl::Status Wrong(std::string_view text, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat(
      "'", absl::Utf8SafeCHexEscape(std::string(text)), "' ", problem));
}

absl::StatusOr<RequestClass> ParseClass(const std::string& time) {
  SLUICE_ASSIGN(const Nanos mean, ParseTime(time));
  if (mean > Stamp::kMostWork) return Wrong(time, "is over 1s of work");
  return RequestClass{.mean = mean};
}

absl::StatusOr<Workload> ParseMix(const std::string& text) {
  Workload workload;
  double total = 0;
  for (const std::string& item : Parts(absl::StrSplit(text, ','))) {
    const Parts parts = absl::StrSplit(item, '@');
    double percent = 0;
    if (parts.size() != 2 || !absl::SimpleAtod(parts[0], &percent) ||
        !(percent > 0)) {
      return Wrong(item, "is not PERCENT@TIME, such as 50@1us");
    }
    SLUICE_ASSIGN(RequestClass kind, ParseClass(parts[1]));
    kind.share = percent / 100;
    total += percent;
    workload.classes.push_back(kind);
  }
  if (std::abs(total - 100) > 1e-6)
    return Wrong(text, "does not add up to 100 percent");
  if (workload.classes.size() > kPriorities)
    return Wrong(text, absl::StrCat("has over ", kPriorities, " classes"));
  std::ranges::stable_sort(workload.classes, {}, &RequestClass::mean);
  return workload;
}

}  // namespace

double Workload::MeanWork() const {
  double work = 0;
  for (const RequestClass& kind : classes) work += kind.share * kind.mean;
  return work * (graph ? graph->tasks : 1);
}

std::string Workload::NameOf(int kind) const {
  return absl::StrCat(
      graph ? absl::StrCat(graph->tasks, " tasks of ") : "",
      classes[kind].exponential ? "exp " : "",
      absl::FormatDuration(absl::Nanoseconds(classes[kind].mean)));
}

absl::StatusOr<Nanos> ParseTime(std::string_view text) {
  absl::Duration time;
  if (!absl::ParseDuration(std::string(text), &time) ||
      time < absl::ZeroDuration() || time > absl::Hours(1)) {
    return Wrong(
        text, "is not a time; give one such as 500ns, 1.5us or 2ms, up to 1h");
  }
  return absl::ToInt64Nanoseconds(time);
}

absl::StatusOr<Workload> ParseWorkload(std::string_view text) {
  for (const auto& [name, mix] : kMixes) {
    if (text == name) return ParseMix(mix);
  }
  const Parts parts = absl::StrSplit(std::string(text), ':');
  if (parts.size() == 2 && parts[0] == "mix") return ParseMix(parts[1]);
  const auto* shape = std::ranges::find_if(
      kGraphs, [&](const auto& graph) { return graph.first == parts[0]; });
  const bool is_graph = shape != kGraphs.end();
  if (is_graph
          ? parts.size() != 3
          : parts.size() != 2 || (parts[0] != "exp" && parts[0] != "fixed")) {
    return Wrong(text, absl::StrCat("is not a workload; use ", kWorkloadForms));
  }
  SLUICE_ASSIGN(RequestClass kind, ParseClass(parts.back()));
  kind.exponential = parts[0] == "exp";
  Workload workload = {.classes = {kind}};
  if (!is_graph) return workload;
  TaskId size = 0;
  if (absl::SimpleAtoi(parts[1], &size) && size > 0 &&
      size <= TaskGraph::kMostTasks) {
    workload.graph = shape->second(size);
    if (workload.graph->tasks <= TaskGraph::kMostTasks) return workload;
  }
  return Wrong(text, absl::StrCat("is not a graph of 1 to ",
                                  TaskGraph::kMostTasks, " tasks"));
}

// In (0, 1).
double Arrivals::Uniform() { return ((random_() >> 12) + 0.5) * 0x1p-52; }

double Arrivals::Exponential(double mean) {
  return -mean * std::log(Uniform());
}

Arrivals::Arrival Arrivals::Next() {
  if (mean_gap_ > 0) time_ += Exponential(mean_gap_);
  int kind = 0;
  if (classes_.size() > 1) {
    double left = Uniform();
    while (kind + 1 < std::ssize(classes_) && left >= classes_[kind].share)
      left -= classes_[kind++].share;
  }
  const RequestClass& chosen = classes_[kind];
  const Nanos work =
      chosen.exponential ? std::llround(Exponential(chosen.mean)) : chosen.mean;
  return {static_cast<Nanos>(time_), kind, work};
}

}  // namespace sluice::nic
