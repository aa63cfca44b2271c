#include "analyzer/report/dataflow.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/report/walk.h"

namespace sluice::analyzer {
namespace {

// An extent that could not be placed covers all that is known of its buffer.
void PlaceExtents(std::vector<Event>& events) {
  std::map<std::string, std::pair<int64_t, int64_t>> wholes;
  for (const Event& event : events) {
    for (const auto& [extent, is_placed] : event.touches) {
      auto& [begin, end] = wholes[extent.buffer];
      begin = std::min(begin, extent.begin);
      end = std::max(end, extent.end);
    }
  }
  for (Event& event : events) {
    for (auto& [extent, is_placed] : event.touches) {
      if (!is_placed)
        std::tie(extent.begin, extent.end) = wholes[extent.buffer];
    }
  }
}

absl::StatusOr<const Function*> FindNamed(const Program& program,
                                          const std::string& name) {
  std::map<std::string, const Function*> found;
  for (const Function& function : program.functions()) {
    if (function.location.file < 0) continue;
    if (function.name == name) return &function;
    const std::string plain =
        function.name.substr(0, function.name.find_first_of("<("));
    if (plain == name || function.name.ends_with("::" + name) ||
        plain.ends_with("::" + name)) {
      found.emplace(function.name, &function);
    }
  }
  if (found.size() == 1) return found.begin()->second;
  if (found.empty()) {
    return absl::InvalidArgumentError("the files define no function '" + name +
                                      "'");
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "several functions are called '", name, "': name one of ",
      absl::StrJoin(found, ", ", [](std::string* out, const auto& entry) {
        *out += entry.first;
      })));
}

}  // namespace

std::vector<Report::Step> Steps(const Function& function, LoopTable& table) {
  std::vector<Report::Step> steps;
  for (Event& event : WalkFunction(function, table, {}, false).events)
    steps.push_back(std::move(event.step));
  return steps;
}

absl::StatusOr<std::vector<Report::Execution>> Executions(
    const ReportOptions& options, LoopTable& table,
    std::vector<std::string>& notes) {
  const auto function = FindNamed(table.program(), options.function);
  if (!function.ok()) return function.status();
  WalkResult walk = WalkFunction(**function, table, options.bindings, true);
  for (const auto& [name, value] : options.bindings) {
    if (!walk.used_bindings.contains(name)) {
      notes.push_back("--bind: " + options.function + " uses nothing called '" +
                      name + "'");
    }
  }
  if (!walk.missing.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the sizes in ", options.function, " need values: add --bind '",
        absl::StrJoin(walk.missing, "=N,"), "=N'"));
  }
  if (walk.is_over_budget) {
    return absl::InvalidArgumentError(absl::StrCat(
        options.function, " runs more than ", kMaxExecutions, " ops or ",
        kMaxUnrolledStatements,
        " statements: bind a smaller count, or name a function further in"));
  }
  PlaceExtents(walk.events);
  std::vector<Report::Execution> executions;
  for (const Event& event : walk.events) {
    const int file = event.function->location.file;
    executions.push_back({file < 0 ? "" : table.program().files[file].name,
                          event.function->name, event.step.line, event.work});
    for (const auto& touch : event.touches)
      executions.back().extents.push_back(touch.extent);
  }
  return executions;
}

}  // namespace sluice::analyzer
