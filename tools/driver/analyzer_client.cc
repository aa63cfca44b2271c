#include "tools/driver/analyzer_client.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tools/driver/command_line.h"
#include "tools/system/json.h"
#include "tools/system/messages.h"

namespace sluice::tools {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Doubt, file, line, function,
                                                calls, kind, survivors,
                                                signature)

namespace {

using Json = nlohmann::json;
using Status = UnitResult::Status;
using Indices = std::vector<size_t>;

constexpr double kDefaultSecondsPerUnit = 60;
constexpr char kEmptyReport[] = "{}";

Json Encode(const AnalysisRequest& request, const Indices& chosen) {
  Json units = Json::array();
  for (const size_t i : chosen) {
    const AnalysisUnit& unit = request.units[i];
    Json entry = {{"source", unit.source},
                  {"language", unit.language},
                  {"sole", unit.is_sole},
                  {"accepted", unit.is_accepted},
                  {"replaced_powers", unit.replaced_powers},
                  {"doubts", unit.doubts},
                  {"mislaid_types", unit.mislaid_types},
                  {"directives", unit.directives},
                  {"flags", Join({request.flags, unit.flags})}};
    if (!request.include_dir.empty())
      entry["include_dir"] = request.include_dir;
    if (!unit.preprocessed.empty()) entry["preprocessed"] = unit.preprocessed;
    if (unit.speculates)
      entry["task_support"] = Installation::Find().task_support;
    if (!unit.output.empty()) entry["output"] = unit.output;
    units.push_back(std::move(entry));
  }
  return {{"version", 1},
          {"abi_header", Installation::Find().abi_header},
          {"vector", request.vector},
          {"fast", std::ranges::count(request.flags, kFastFlag) > 0},
          {"report", Json::parse(request.report)},
          {"units", units}};
}

Analysis Decode(const Json& result) {
  static const std::map<std::string, Status> kStatuses = {
      {"rewritten", Status::kRewritten},
      {"unchanged", Status::kUnchanged},
      {"refused", Status::kRefused},
      {"error", Status::kError}};
  Analysis analysis;
  for (const Json& unit : result.at("units")) {
    analysis.units.push_back(
        {kStatuses.at(unit.at("status").get<std::string>()),
         unit.value("message", ""), unit.value("host", ""),
         unit.value("kernels", ""), unit.value("doubts", std::vector<Doubt>()),
         unit.value("sources", Words())});
    LinkSummary& summary = analysis.units.back().summary;
    summary = {unit.value("wants", summary.wants),
               unit.value("offers", summary.offers)};
    for (const Json& op : unit.value("ops", Json::array())) {
      for (int line = op.at("first"); line <= op.at("last"); ++line)
        analysis.units.back().ops[op.at("file")].insert(line);
    }
  }
  analysis.report = result.at("report").dump(2);
  return analysis;
}

// One run of the analyzer. The error's message says what became of it.
absl::StatusOr<Analysis> Attempt(const AnalysisRequest& request,
                                 const Indices& chosen, const Path& scratch) {
  if (chosen.empty() && !request.units.empty())
    return Analysis{{}, kEmptyReport};
  const Path request_file = scratch / "request.json";
  const Path result_file = scratch / "result.json";
  std::error_code ignored;
  remove(result_file, ignored);
  for (const size_t i : chosen) {
    if (const Path& output = request.units[i].output; !output.empty()) {
      remove_all(output, ignored);
      create_directories(output, ignored);
    }
  }
  double budget = 0;
  if (!absl::SimpleAtod(Environment("SLUICE_ANALYZER_SECONDS"), &budget) ||
      !(budget > 0)) {
    budget = kDefaultSecondsPerUnit;
  }
  try {
    SLUICE_TRY(WriteFile(request_file, Encode(request, chosen).dump(2)));
    SLUICE_ASSIGN(
        const auto outcome,
        Run({.words = {Installation::Find().analyzer, request_file,
                       result_file},
             .time_limit = budget * static_cast<double>(
                                        std::max<size_t>(chosen.size(), 1))}));
    if (outcome.timed_out) {
      return absl::DeadlineExceededError(
          "the analyzer ran out of time (SLUICE_ANALYZER_SECONDS gives more)");
    }
    if (!outcome.ok()) {
      const std::string first = outcome.err.substr(0, outcome.err.find('\n'));
      return absl::InternalError(
          absl::StrCat("the analyzer crashed with ", outcome.Ending(),
                       first.empty() ? "" : ": ", first));
    }
    Analysis analysis = Decode(Json::parse(ReadFileOrEmpty(result_file)));
    if (analysis.units.size() == chosen.size()) return analysis;
    return absl::InternalError("the analyzer left files out of its result");
  } catch (const std::exception& error) {
    return absl::InternalError(
        absl::StrCat("cannot talk to the analyzer: ", error.what()));
  }
}

// A request that has no units, and only a question in place of a report.
absl::StatusOr<Json> Ask(const Json& question, const Path& scratch) {
  SLUICE_ASSIGN(const auto answer,
                Attempt({{}, {}, "sse2", "", Dump(question)}, {}, scratch));
  return Json::parse(answer.report);
}

}  // namespace

std::string QueryIncludeDir(const Words& compiler) {
  const auto outcome = Run({Join({compiler, {"-print-file-name=include"}})});
  if (!outcome.ok() || !outcome->out.starts_with('/')) return "";
  return std::string(absl::StripTrailingAsciiWhitespace(outcome->out));
}

absl::StatusOr<Analysis> Analyze(const AnalysisRequest& request,
                                 const Path& scratch) {
  Analysis all{std::vector<UnitResult>(request.units.size()), kEmptyReport};
  Indices chosen(request.units.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  auto analysis = Attempt(request, chosen, scratch);
  if (!analysis.ok() && chosen.size() > 1) {
    // Find the culprits by trying each file alone.
    const size_t culprits = std::erase_if(chosen, [&](size_t i) {
      const absl::Status alone = Attempt(request, {i}, scratch).status();
      all.units[i].message = std::string(alone.message());
      return !alone.ok();
    });
    if (culprits > 0) analysis = Attempt(request, chosen, scratch);
  }
  if (absl::IsCancelled(analysis.status())) return analysis.status();
  for (size_t k = 0; k < chosen.size(); ++k) {
    all.units[chosen[k]] =
        analysis.ok() ? analysis->units[k]
                      : UnitResult{Status::kCrashed,
                                   std::string(analysis.status().message())};
  }
  if (analysis.ok()) all.report = analysis->report;
  return all;
}

// Tasks run no inexact kernel, have no sanitizer's checks, and need an ordinary
// object file to travel in.
bool MaySpeculate(const Words& flags) {
  return !HasFlag(flags, {kFastFlag, "-fsanitize=", "-flto", "-pg"});
}

absl::StatusOr<bool> LinkTasks(const Words& inputs, bool native,
                               const Path& object) {
  Json link = {{"inputs", inputs},
               {"task_support", Installation::Find().task_support},
               {"native", native},
               {"output", object}};
  if (const Path keep = Environment("SLUICE_KEEP"); !keep.empty())
    link["kept"] = keep / "tasks";
  SLUICE_ASSIGN(const Json answer, Ask({{"link", link}}, object.parent_path()));
  return answer.at("has_tasks").get<bool>();
}

absl::StatusOr<std::vector<Doubt>> Survey(const UnitResult& unit,
                                          const Path& plain,
                                          const Path& optimised,
                                          const Path& scratch) {
  const Json question = {{"doubts", unit.doubts},
                         {"sources", unit.sources},
                         {"plain", plain},
                         {"optimised", optimised}};
  SLUICE_ASSIGN(const Json answer, Ask(question, scratch));
  return answer.value("doubts", std::vector<Doubt>());
}

}  // namespace sluice::tools
