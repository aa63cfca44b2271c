#include "tools/analyzer/protocol.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "analyzer/api/analyzer.h"
#include "analyzer/api/service.h"
#include "analyzer/frontend/object_calls.h"
#include "analyzer/report/formats.h"
#include "analyzer/speculation/link_tasks.h"
#include "placement/formats/graph_file.h"
#include "tools/system/json.h"

namespace sluice::tools {
namespace {

using analyzer::Report;
using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr std::array kDoubts = {"pairing", "replacement", "computation"};
// A nominal core, for costs that were not measured.
constexpr double kSecondsPerOperation = 2.5e-10;

analyzer::CallSite ReadSite(const Json& json) {
  return {json.at("file"), json.at("line"), json.at("function")};
}

analyzer::UnitSource ReadSource(const Json& json) {
  analyzer::UnitSource source = {
      json.at("source"),
      json.value("flags", std::vector<std::string>()),
      json.value("include_dir", ""),
      json.value("preprocessed", ""),
      json.value("language", "c") == "c++",
      json.value("sole", false)};
  source.replaced_powers =
      json.value("replaced_powers", source.replaced_powers);
  source.mislaid_types = json.value("mislaid_types", source.mislaid_types);
  source.is_accepted = json.value("accepted", false);
  source.task_support = json.value("task_support", "");
  source.directives = json.value("directives", source.directives);
  for (const Json& doubt : json.value("doubts", Json::array())) {
    if (doubt.at("survivors") == "other")
      source.changed_calls.insert(ReadSite(doubt));
    if (doubt.at("survivors") == "paired")
      source.paired_calls.insert(ReadSite(doubt));
  }
  return source;
}

// Adds to each of the request's doubts what has become of its calls.
Json Survey(const Json& request) {
  Json list = request.at("doubts");
  std::vector<analyzer::Doubt> doubts;
  for (const Json& doubt : list)
    doubts.push_back(
        {ReadSite(doubt), doubt.at("calls"),
         static_cast<analyzer::Doubt::Kind>(
             std::ranges::find(kDoubts, doubt.at("kind").get<std::string>()) -
             kDoubts.begin())});
  const auto survivors =
      analyzer::FindSurvivors({request.at("plain"), request.at("optimised")},
                              doubts, request.at("sources"));
  if (!survivors.ok())
    throw std::runtime_error(std::string(survivors.status().message()));
  constexpr std::array kKinds = {"all", "paired", "other"};
  for (size_t i = 0; i < doubts.size(); ++i) {
    list[i]["survivors"] = kKinds.at(static_cast<size_t>((*survivors)[i].kind));
    list[i]["signature"] = (*survivors)[i].signature;
  }
  return {{"doubts", list}};
}

analyzer::Request ReadRequest(const Json& json) {
  if (json.at("version") != kVersion) {
    throw std::runtime_error("the request is of another version");
  }
  const std::map<std::string, analyzer::Target> targets = {
      {"avx512", {64, 32}},
      {"avx2", {32, 16}},
      {"neon", {16, 32}},
      {"sse2", {16, 16}},
      {"x86-64", {16, 16, true}}};
  analyzer::Request request;
  request.abi_header = json.value("abi_header", "");
  request.target = targets.at(json.value("vector", "sse2"));
  request.target.is_fast = json.value("fast", false);
  for (const Json& unit : json.at("units")) {
    request.units.push_back({ReadSource(unit), unit.value("output", "")});
    request.units.back().source.is_inexact = request.target.is_fast;
  }
  const Json options = json.value("report", Json::object());
  // A patch applies to the files as they are.
  for (analyzer::Request::Unit& unit : request.units)
    unit.source.may_edit_text = options.value("format", "") != "openmp";
  request.report = {options.value("headers", false),
                    options.value("function", ""),
                    options.value("bindings", std::map<std::string, int64_t>()),
                    options.value("format", "") == "openmp",
                    options.value("strict_aliasing", true),
                    options.value("format", "") == "ir"};
  return request;
}

void WriteFile(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path);
}

std::string AsGraph(const std::vector<Report::Execution>& executions) {
  placement::Graph graph;
  for (const Report::Execution& execution : executions) {
    graph.ops.push_back({{execution.file, execution.function, execution.line},
                         execution.work * kSecondsPerOperation,
                         {}});
    for (const auto& [buffer, begin, end, writes] : execution.extents) {
      graph.ops.back().extents.push_back({buffer, begin, end, writes});
    }
  }
  return placement::GraphFileText(std::move(graph));
}

// The part of the result that `sluice analyze` prints.
Json Render(Report report, const Json& options) {
  if (options.contains("timings")) {
    std::vector<analyzer::Timing> timings;
    for (const Json& op : options["timings"])
      timings.push_back(
          {op.at("file"), op.at("function"), op.at("line"), op.at("seconds")});
    AddTimings(timings, report);
  }
  const std::string format = options.value("format", "");
  Json json = {{"notes", report.notes}};
  if (format == "text")
    json["text"] = AsText(report, options.value("color", false));
  if (format == "ir") json["text"] = report.ir;
  if (format == "json") json["text"] = AsJson(report);
  if (format == "sarif") json["text"] = AsSarif(report, SLUICE_VERSION);
  if (format == "dot") json["text"] = AsDot(report);
  if (format == "html") json["text"] = AsHtml(report);
  if (format == "graph" && report.executions.ok())
    json["text"] = AsGraph(*report.executions);
  if (format == "graph")
    json["error"] = std::string(report.executions.status().message());
  for (const Report::Pragma& pragma : report.pragmas) {
    json["pragmas"].push_back({{"file", pragma.file},
                               {"line", pragma.line},
                               {"offset", pragma.offset},
                               {"lines", pragma.lines},
                               {"premise", pragma.premise}});
  }
  return json;
}

const char* StatusOf(const analyzer::Result::Unit& unit) {
  if (unit.status.ok())
    return unit.files.host.empty() ? "unchanged" : "rewritten";
  return absl::IsInvalidArgument(unit.status) ? "error" : "refused";
}

// For `sluice load`. Fills in the status of each unit.
Json DescribeFunctions(const analyzer::Request& request, const Json& names,
                       analyzer::Result& result) {
  std::vector<analyzer::UnitSource> sources;
  sources.reserve(request.units.size());
  for (const auto& unit : request.units) sources.push_back(unit.source);
  const analyzer::ServiceReport report = analyzer::DescribeFunctions(
      sources, names.get<std::vector<std::string>>());
  for (const absl::Status& status : report.units)
    result.units.push_back({status, {}});
  Json functions = Json::array();
  for (const auto& [signature, written] : report.functions) {
    Json parameters = Json::array();
    for (const auto& parameter : signature.parameters) {
      using Kind = analyzer::Signature::Parameter::Kind;
      const bool is_written =
          !written.shared.empty() ||
          written.parameters.contains(static_cast<int>(parameters.size()));
      parameters.push_back(
          {{"name", parameter.name},
           {"kind", parameter.kind == Kind::kRows    ? "rows"
                    : parameter.kind == Kind::kValue ? "value"
                                                     : "array"},
           {"datatype", parameter.datatype},
           {"shape", parameter.shape},
           {"written", is_written && !parameter.is_const}});
    }
    functions.push_back({{"name", signature.name},
                         {"symbol", signature.symbol},
                         {"parameters", parameters},
                         {"result", signature.result},
                         {"problem", signature.problem},
                         {"shared_state", written.shared}});
  }
  return {{"functions", functions}};
}

}  // namespace

void AnswerRequest(const std::string& request_path,
                   const std::string& result_path) {
  const Json asked = Json::parse(std::ifstream(request_path));
  const analyzer::Request request = ReadRequest(asked);
  const Json options = asked.value("report", Json::object());
  analyzer::Result result;
  Json report;
  if (options.contains("functions")) {
    report = DescribeFunctions(request, options["functions"], result);
  } else if (options.contains("link")) {
    const Json& link = options["link"];
    report["has_tasks"] = analyzer::LinkTasks(
        {link.at("inputs"), link.at("task_support"), link.at("native"),
         link.at("output"), link.value("kept", "")});
  } else if (options.contains("doubts")) {
    report = Survey(options);
  } else {
    result = Analyze(request);
    report = Render(std::move(result.report), options);
  }
  Json units = Json::array();
  for (size_t i = 0; i < result.units.size(); ++i) {
    const analyzer::Result::Unit& unit = result.units[i];
    for (const auto& [path, text] : unit.files.texts) WriteFile(path, text);
    units.push_back({{"source", request.units[i].source.path},
                     {"status", StatusOf(unit)},
                     {"message", std::string(unit.status.message())},
                     {"host", unit.files.host},
                     {"kernels", unit.files.kernels},
                     {"sources", unit.sources},
                     {"wants", unit.wants},
                     {"offers", unit.offers}});
    for (const auto& [site, calls, kind] : unit.doubts) {
      units.back()["doubts"].push_back(
          {{"file", site.file},
           {"line", site.line},
           {"function", site.function},
           {"calls", calls},
           {"kind", kDoubts.at(static_cast<size_t>(kind))}});
    }
    for (const auto& [file, first, last] : unit.ops)
      units.back()["ops"].push_back(
          {{"file", file}, {"first", first}, {"last", last}});
  }
  const Json json = {
      {"version", kVersion}, {"units", units}, {"report", report}};
  WriteFile(result_path, Dump(json));
}

}  // namespace sluice::tools
