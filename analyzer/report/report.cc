#include "analyzer/report/report.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

Judgement JudgeLoop(const Stmt& block, const std::map<int, VariableSet>& live,
                    Inliner& inliner, Program& program) {
  const auto analysis = AnalyzeLoop(block, live, inliner, program);
  if (analysis.ok()) return Judge((*analysis)->dependences);
  const bool leaves = absl::IsAborted(analysis.status());
  return {leaves ? Verdict::kSerial : Verdict::kUnknown,
          std::string(analysis.status().message()),
          {}};
}

void AddOps(const Plan& plan, int line, std::vector<Report::OpRow>& rows) {
  const Region& region = plan.analysis->region;
  for (const Op& op : plan.ops) {
    Report::OpRow& row = rows.emplace_back();
    row.line = line;
    row.kernel = op.kernel;
    row.guards = DescribeGuards(plan.analysis->dependences);
    for (const Op::Dimension& dimension : op.dimensions) {
      row.split.push_back(region.loops[dimension.loop].name);
    }
    for (const int index : AccessesIn(Only(op.nest))) {
      const Access& access = region.accesses[index];
      if (region.IsPrivate(access)) continue;
      (access.writes ? row.writes : row.reads).insert(region.NameOf(access));
    }
  }
}

std::vector<Report::Edge> FindEdges(const std::vector<Report::OpRow>& ops) {
  std::vector<Report::Edge> edges;
  std::map<std::string, size_t> writer;
  std::map<std::string, std::vector<size_t>> readers;
  for (size_t op = 0; op < ops.size(); ++op) {
    for (const std::string& name : ops[op].reads) {
      if (writer.contains(name))
        edges.push_back({writer[name], op, "flow", name});
    }
    for (const std::string& name : ops[op].writes) {
      for (const size_t reader : readers[name])
        edges.push_back({reader, op, "anti", name});
      if (writer.contains(name))
        edges.push_back({writer[name], op, "output", name});
      readers[name].clear();
      writer[name] = op;
    }
    for (const std::string& name : ops[op].reads) {
      if (!ops[op].writes.contains(name)) readers[name].push_back(op);
    }
  }
  return edges;
}

}  // namespace

Report MakeReport(const Plans& plans, Program& program, Inliner& inliner) {
  const auto is_named = [&](Location location) {
    return location.file >= 0 &&
           program.units[program.files[location.file].unit].main_file ==
               location.file;
  };
  Report report;
  std::map<int, Judgement> judgements;
  for (const Function& function : program.functions()) {
    if (!is_named(function.location)) continue;
    Report::FunctionRow row = {function.name,
                               program.files[function.location.file].name,
                               function.location.line,
                               {},
                               {}};
    const std::map<int, VariableSet> live = LiveAfterLoops(function);
    Visit(Only(function.body), [&](const Stmt& block) {
      const Stmt* loop = LoopOf(block);
      if (loop == nullptr) return;
      judgements[loop->loop] = JudgeLoop(block, live, inliner, program);
      const auto plan = plans.find(loop->loop);
      if (plan != plans.end() && plan->second.ok()) {
        AddOps(*plan->second, loop->location.line, row.ops);
      }
    });
    row.edges = FindEdges(row.ops);
    report.functions.push_back(std::move(row));
  }
  for (int index = 0; index < static_cast<int>(program.loops.size()); ++index) {
    const SourceLoop& loop = program.loops[index];
    if (!is_named(loop.location)) continue;
    judgements.try_emplace(
        index, Judgement{Verdict::kUnknown,
                         "it stands inside a construct that is not understood",
                         {}});
    const auto plan = plans.find(index);
    report.loops.push_back(
        {program.files[loop.location.file].name, loop.location.line,
         loop.location.column, loop.function, judgements[index],
         plan == plans.end() ? ""
                             : std::string(plan->second.status().message())});
  }
  return report;
}

}  // namespace sluice::analyzer
