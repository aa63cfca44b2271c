// sluice-analyzer REQUEST.json RESULT.json
//
// The analyzer as a process of its own, so that a crash in it or in Clang costs
// only the speed-up. docs/analyzer.md describes the two files.
#include <exception>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <string>

#include "analyzer/analyzer.h"

namespace sluice::tools {
namespace {

using analyzer::Report;
using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

analyzer::Request ReadRequest(const Json& json) {
  if (json.at("version") != kVersion) {
    throw std::runtime_error("the request is of another version");
  }
  const std::map<std::string, analyzer::Target> targets = {{"avx512", {64, 32}},
                                                           {"avx2", {32, 16}},
                                                           {"neon", {16, 32}},
                                                           {"sse2", {16, 16}}};
  analyzer::Request request;
  request.abi_header = json.value("abi_header", "");
  request.target = targets.at(json.value("vector", "sse2"));
  for (const Json& unit : json.at("units")) {
    request.units.push_back(
        {{unit.at("source"), unit.value("flags", std::vector<std::string>()),
          unit.value("include_dir", ""), unit.value("preprocessed", "")},
         unit.value("output", "")});
  }
  return request;
}

void WriteFile(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path);
}

Json ToJson(const Report& report) {
  Json json = {{"version", kVersion},
               {"loops", Json::array()},
               {"functions", Json::array()},
               {"dependencies", Json::array()}};
  for (const Report::LoopRow& loop : report.loops) {
    json["loops"].push_back({{"file", loop.file},
                             {"line", loop.line},
                             {"column", loop.column},
                             {"function", loop.function},
                             {"verdict", NameOf(loop.judgement.verdict)},
                             {"reason", loop.judgement.reason}});
    if (!loop.note.empty()) json["loops"].back()["runs_as_written"] = loop.note;
    std::set<Json> carried;
    for (const analyzer::CarriedDependence& dependence :
         loop.judgement.dependences) {
      carried.insert(Json{{"between", "iterations"},
                          {"kind", dependence.kind},
                          {"name", dependence.name},
                          {"file", loop.file},
                          {"function", loop.function},
                          {"loop", loop.line},
                          {"from_line", dependence.from.line},
                          {"to_line", dependence.to.line}});
    }
    for (const Json& dependence : carried)
      json["dependencies"].push_back(dependence);
  }
  for (const Report::FunctionRow& function : report.functions) {
    Json ops = Json::array();
    for (const Report::OpRow& op : function.ops) {
      ops.push_back({{"line", op.line},
                     {"split", op.split},
                     {"kernel", op.kernel},
                     {"reads", op.reads},
                     {"writes", op.writes},
                     {"guards", op.guards}});
    }
    json["functions"].push_back({{"name", function.name},
                                 {"file", function.file},
                                 {"line", function.line},
                                 {"ops", ops}});
    for (const Report::Edge& edge : function.edges) {
      json["dependencies"].push_back(
          {{"between", "ops"},
           {"kind", edge.kind},
           {"name", edge.name},
           {"file", function.file},
           {"function", function.name},
           {"from_op", edge.from},
           {"to_op", edge.to},
           {"from_line", function.ops[edge.from].line},
           {"to_line", function.ops[edge.to].line}});
    }
  }
  return json;
}

const char* StatusOf(const analyzer::Result::Unit& unit) {
  if (unit.status.ok())
    return unit.files.host.empty() ? "unchanged" : "rewritten";
  return absl::IsInvalidArgument(unit.status) ? "error" : "refused";
}

void Run(const std::string& request_path, const std::string& result_path) {
  const analyzer::Request request =
      ReadRequest(Json::parse(std::ifstream(request_path)));
  const analyzer::Result result = Analyze(request);
  Json units = Json::array();
  for (size_t i = 0; i < result.units.size(); ++i) {
    const analyzer::Result::Unit& unit = result.units[i];
    for (const auto& [path, text] : unit.files.texts) WriteFile(path, text);
    units.push_back({{"source", request.units[i].source.path},
                     {"status", StatusOf(unit)},
                     {"message", std::string(unit.status.message())},
                     {"host", unit.files.host},
                     {"kernels", unit.files.kernels}});
  }
  const Json json = {{"version", kVersion},
                     {"units", units},
                     {"report", ToJson(result.report)}};
  WriteFile(result_path,
            json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: sluice-analyzer REQUEST.json RESULT.json\n";
    return 2;
  }
  try {
    sluice::tools::Run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "sluice-analyzer: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
