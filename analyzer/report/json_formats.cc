// The report as JSON, as SARIF, and as a page that draws the JSON.
#include <array>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/page.h"

namespace sluice::analyzer {
namespace {

using Json = nlohmann::ordered_json;
using Fate = Report::LoopRow::Fate;

constexpr int kVersion = 1;

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json ToJson(const Span& span) {
  return {{"file", span.file},
          {"line", span.line},
          {"column", span.column},
          {"length", span.length}};
}

Json ToJson(const Report::LoopRow& loop) {
  constexpr std::array kFates = {"as_written", "op", "inside_op"};
  Json json = {{"file", loop.at.file},
               {"line", loop.at.line},
               {"column", loop.at.column},
               {"last_line", std::max(loop.last_line, loop.at.line)},
               {"function", loop.function},
               {"verdict", NameOf(loop.judgement.verdict)},
               {"reason", loop.judgement.reason},
               {"runs", kFates.at(static_cast<size_t>(loop.fate))}};
  if (!loop.judgement.advice.empty()) json["advice"] = loop.judgement.advice;
  if (!loop.note.empty()) json["runs_as_written"] = loop.note;
  if (loop.task_obstacle) {
    json["speculative"] = loop.task_obstacle->empty();
    if (!loop.task_obstacle->empty())
      json["task_obstacle"] = *loop.task_obstacle;
  }
  if (loop.instances > 1) json["instances"] = loop.instances;
  if (loop.seconds) json["seconds"] = *loop.seconds;
  for (const Remark& remark : RemarksOn(loop)) {
    json["notes"].push_back(ToJson(remark.at));
    json["notes"].back()["text"] = remark.text;
  }
  return json;
}

Json ToJson(const Report::FunctionRow& function) {
  constexpr std::array kLists = {"ops", "calls", "serial"};
  constexpr std::array kNames = {"kernel", "callee", "what"};
  Json json = {{"name", function.name},
               {"file", function.file},
               {"line", function.line},
               {"last_line", function.last_line}};
  if (function.seconds) json["seconds"] = *function.seconds;
  for (const char* list : kLists) json[list] = Json::array();
  for (size_t id = 0; id < function.steps.size(); ++id) {
    const Report::Step& step = function.steps[id];
    const auto kind = static_cast<size_t>(step.kind);
    Json entry = {{"id", id},
                  {"line", step.line},
                  {kNames.at(kind), step.name},
                  {"reads", step.reads},
                  {"writes", step.writes}};
    if (step.kind == Report::Step::Kind::kOp) {
      entry["split"] = step.split;
      entry["guards"] = step.guards;
    }
    json[kLists.at(kind)].push_back(std::move(entry));
  }
  return json;
}

Json DistanceAsJson(const std::string& distance) {
  int64_t number = 0;
  if (absl::SimpleAtoi(distance, &number)) return number;
  return distance.empty() ? Json() : Json(distance);
}

Json ToJson(const Report& report) {
  Json loops = Json::array();
  Json functions = Json::array();
  Json dependencies = Json::array();
  for (const Report::LoopRow& loop : report.loops) {
    loops.push_back(ToJson(loop));
    for (const Report::Dependence& dependence : loop.dependences) {
      dependencies.push_back(
          {{"between", "iterations"},
           {"kind", dependence.kind},
           {"name", dependence.name},
           {"file", loop.at.file},
           {"function", loop.function},
           {"loop", loop.at.line},
           {"from_line", dependence.from.line},
           {"to_line", dependence.to.line},
           {"from", ToJson(dependence.from)},
           {"to", ToJson(dependence.to)},
           {"distance", DistanceAsJson(dependence.distance)}});
    }
  }
  for (const Report::FunctionRow& function : report.functions) {
    for (const Report::Edge& edge : function.edges) {
      dependencies.push_back({{"between", "ops"},
                              {"kind", edge.kind},
                              {"name", edge.name},
                              {"file", function.file},
                              {"function", function.name},
                              {"function_index", functions.size()},
                              {"from_op", edge.from},
                              {"to_op", edge.to},
                              {"from_line", function.steps[edge.from].line},
                              {"to_line", function.steps[edge.to].line}});
    }
    functions.push_back(ToJson(function));
  }
  return {{"version", kVersion},
          {"loops", loops},
          {"functions", functions},
          {"dependencies", dependencies}};
}

std::string UriOf(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    if (absl::ascii_isalnum(c) ||
        std::string_view("/-._~").find(c) != std::string_view::npos) {
      uri += c;
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return uri;
}

// In SARIF's messages, single braces take arguments.
Json SarifMessage(const std::string& text) {
  return {{"text", absl::StrReplaceAll(text, {{"{", "{{"}, {"}", "}}"}})}};
}

Json SarifLocation(const Span& at) {
  const Json region = {{"startLine", at.line},
                       {"startColumn", at.column},
                       {"endColumn", at.column + at.length}};
  return {
      {"physicalLocation",
       {{"artifactLocation", {{"uri", UriOf(at.file)}}}, {"region", region}}}};
}

// GitHub's code scanning shows every result as an alert, whatever its kind. So
// a loop that needs no attention has none.
bool IsSarifFinding(const Report::LoopRow& loop) {
  return loop.judgement.verdict > Verdict::kGuarded &&
         loop.fate == Fate::kAsWritten;
}

Json SarifResult(const Report::LoopRow& loop) {
  const Judgement& judgement = loop.judgement;
  std::string text = absl::StrCat("This loop is ", NameOf(judgement.verdict),
                                  ": ", judgement.reason, ".");
  if (const std::string fate = FateOf(loop); !fate.empty())
    absl::StrAppend(&text, " Note that ", fate, ".");
  if (!judgement.advice.empty())
    absl::StrAppend(&text, " To free it, ", judgement.advice, ".");
  Json location = SarifLocation(loop.at);
  location["logicalLocations"].push_back(
      {{"fullyQualifiedName", loop.function}, {"kind", "function"}});
  Json result = {{"ruleId", NameOf(judgement.verdict)},
                 {"ruleIndex", static_cast<int>(judgement.verdict)},
                 {"kind", "fail"},
                 {"level", "note"},
                 {"message", SarifMessage(text)},
                 {"locations", Json::array({location})}};
  int id = 0;
  for (const Remark& remark : RemarksOn(loop)) {
    Json related = SarifLocation(remark.at);
    related["id"] = id++;
    related["message"] = SarifMessage(remark.text);
    result["relatedLocations"].push_back(std::move(related));
  }
  return result;
}

}  // namespace

std::string AsJson(const Report& report) {
  return Dump(ToJson(report), 2) + "\n";
}

std::string AsSarif(const Report& report, const std::string& tool_version) {
  constexpr std::array kMeanings = {
      "The loop's iterations are independent, once temporaries are private.",
      "The loop's iterations are independent if a test at run time passes.",
      "The loop's iterations are independent but for named accumulators.",
      "The loop's iterations conflict only through index data.",
      "The loop's iterations carry a dependence.",
      "The loop holds something that cannot be analysed."};
  Json rules = Json::array();
  for (const char* meaning : kMeanings) {
    rules.push_back({{"id", NameOf(static_cast<Verdict>(rules.size()))},
                     {"shortDescription", {{"text", meaning}}}});
  }
  Json results = Json::array();
  for (const Report::LoopRow& loop : report.loops) {
    if (IsSarifFinding(loop)) results.push_back(SarifResult(loop));
  }
  const Json run = {
      {"tool",
       {{"driver",
         {{"name", "Sluice"}, {"version", tool_version}, {"rules", rules}}}}},
      {"columnKind", "unicodeCodePoints"},
      {"results", results}};
  return Dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2) +
         "\n";
}

std::string AsHtml(const Report& report) {
  Json data = ToJson(report);
  for (size_t i = 0; i < report.loops.size(); ++i)
    data["loops"][i]["fate"] = FateOf(report.loops[i]);
  data["loops_in_headers"] = report.loops_in_headers;
  Json& sources = data["sources"] = Json::object();
  for (const auto& [name, source] : report.sources) {
    Json& lines = sources[name] = Json::array();
    for (int line = 1; line <= source.line_count(); ++line)
      lines.push_back(source.Line(line));
  }
  // Nothing in the data can then end its element, or look like markup.
  const std::string text = absl::StrReplaceAll(
      Dump(data, -1), {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}});
  return absl::StrReplaceAll(kPage, {{"/* style */", kPageStyle},
                                     {"/* data */", text},
                                     {"/* script */", kPageScript}});
}

}  // namespace sluice::analyzer
