#include "analyzer/report/report.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <tuple>
#include <utility>

#include "analyzer/report/bounds.h"
#include "analyzer/report/dataflow.h"
#include "analyzer/report/loop_table.h"
#include "analyzer/report/openmp.h"

namespace sluice::analyzer {
namespace {

using Fate = Report::LoopRow::Fate;

// Where the subscript `left` of one iteration meets `right` of a later one.
std::optional<Polynomial> Meeting(const Region& region, int counter,
                                  const Polynomial& left,
                                  const Polynomial& right) {
  const int64_t step = left.CoefficientOf({counter});
  if (step == 0 || step != right.CoefficientOf({counter})) return std::nullopt;
  Bounder bounder(region);
  const int64_t sign = step < 0 ? -1 : 1;
  const auto a = bounder.Of(left.Substitute(counter, {}) * sign);
  const auto b = bounder.Of(right.Substitute(counter, {}) * sign);
  if (!a || !b) return std::nullopt;
  const Polynomial least = a->least - b->most;
  const Polynomial most = a->most - b->least;
  const int64_t size = std::abs(step);
  if (least == most) {
    return least.AsConstant().value_or(1) > 0 ? Divide(least, size)
                                              : std::nullopt;
  }
  // Inner loops blur the meeting, but may leave room for only one distance.
  if (!least.AsConstant() || !most.AsConstant()) return std::nullopt;
  const int64_t nearest =
      std::max<int64_t>((*least.AsConstant() + size - 1) / size, 1);
  if (nearest != *most.AsConstant() / size) return std::nullopt;
  return Polynomial::Constant(nearest);
}

// The dependence distance: the fewest iterations of the region's outermost loop
// from one end of the dependence to the other, in its parameters. Absent if
// that varies.
std::optional<Polynomial> DistanceOf(const CarriedDependence& dependence,
                                     const Dependences& dependences) {
  if (dependence.variable != nullptr) return Polynomial::Constant(1);
  const Region& region = dependences.region();
  const Access& first = region.accesses[dependence.first];
  const Access& second = region.accesses[dependence.second];
  const auto layouts = dependences.layouts().find(first.base);
  if (first.loops.empty() || layouts == dependences.layouts().end() ||
      layouts->second.empty()) {
    return std::nullopt;
  }
  const int counter = region.loops[first.loops.front()].counter;
  if (!region.Moves(first, first.loops.front()) &&
      !region.Moves(second, first.loops.front()))
    return Polynomial::Constant(1);
  // The subscripts that choose a row come before those within it.
  const std::vector<Polynomial> left = region.PathOf(first);
  const std::vector<Polynomial> right = region.PathOf(second);
  for (size_t d = 0; d < std::min(left.size(), right.size()); ++d) {
    if (auto distance = Meeting(region, counter, left[d], right[d]))
      return distance;
  }
  const Layout& layout = layouts->second.front();
  for (size_t d = layout.strides.size(); d-- > 0;) {
    if (auto distance =
            Meeting(region, counter, layout.subscripts.at(dependence.first)[d],
                    layout.subscripts.at(dependence.second)[d])) {
      return distance;
    }
  }
  return std::nullopt;
}

std::vector<Report::Edge> FindEdges(const std::vector<Report::Step>& steps) {
  std::vector<Report::Edge> edges;
  std::map<std::string, size_t> writer;
  std::map<std::string, std::vector<size_t>> readers;
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const std::string& name : steps[step].reads) {
      if (writer.contains(name))
        edges.push_back({writer[name], step, "flow", name});
    }
    for (const std::string& name : steps[step].writes) {
      for (const size_t reader : readers[name])
        edges.push_back({reader, step, "anti", name});
      if (writer.contains(name))
        edges.push_back({writer[name], step, "output", name});
      readers[name].clear();
      writer[name] = step;
    }
    for (const std::string& name : steps[step].reads) {
      if (!steps[step].writes.contains(name)) readers[name].push_back(step);
    }
  }
  return edges;
}

// The last line of that file on which a part of the statement starts, or 0.
int LastLine(const Stmt& stmt, int file) {
  int last = 0;
  Visit(Only(stmt), [&](const Stmt& part) {
    if (part.location.file == file) last = std::max(last, part.location.line);
  });
  return last;
}

// A loop that cannot be an op may still run as tasks, which changes the advice.
void AddSpeculation(const std::string& obstacle, Report::LoopRow& row) {
  row.task_obstacle = obstacle;
  if (!row.obstacle) return;
  if (obstacle.empty()) row.judgement.advice.clear();
  if (obstacle.starts_with("it calls '")) {
    row.judgement.advice = "move the call to " +
                           obstacle.substr(9, obstacle.rfind('\'') - 8) +
                           " out of the loop; if another of your files defines "
                           "it, analyse that file too";
  }
}

class Reporter {
 public:
  Reporter(const ReportOptions& options, const Plans& plans,
           const Speculations& speculations, Program& program, Inliner& inliner)
      : options_(options),
        plans_(plans),
        speculations_(speculations),
        program_(program),
        table_(plans, program, inliner) {}

  Report Run() {
    std::set<std::tuple<std::string, int, std::string>> seen;
    for (const Function& function : program_.functions()) {
      if (!IsCovered(function.location)) continue;
      AddLoops(function.body, function, false);
      const std::string& file = SourceOf(function.location.file).name();
      if (seen.emplace(file, function.location.line, function.name).second) {
        AddFunction(function);
      }
      if (options_.wants_pragmas && IsInMainFile(function.location))
        patched_.push_back(&function);
    }
    ListLoops();
    if (options_.wants_pragmas)
      FindPragmas(patched_, options_, table_, report_);
    if (!options_.function.empty())
      report_.executions = Executions(options_, table_, report_.notes);
    return std::move(report_);
  }

 private:
  bool IsInMainFile(Location location) const {
    return program_.units[program_.files[location.file].unit].main_file ==
           location.file;
  }

  bool IsCovered(Location location) const {
    return location.file >= 0 &&
           (options_.covers_headers || IsInMainFile(location));
  }

  // Units may reach one header by different paths.
  const SourceText& SourceOf(int index) {
    const SourceFile& file = program_.files[index];
    const std::string name = Printable(
        IsInMainFile({index})
            ? file.name
            : std::filesystem::path(file.name).lexically_normal().string());
    return report_.sources.try_emplace(name, name, file.text).first->second;
  }

  Span SpanOf(Location location, const std::string& name = "") {
    return SourceOf(location.file).SpanAt(location.line, location.column, name);
  }

  void AddDependences(const LoopFacts& facts, Location loop,
                      Report::LoopRow& row) {
    const std::vector<CarriedDependence>& all = facts.judgement.dependences;
    const auto add = [&](const CarriedDependence& carried) {
      if (!carried.is_proven) return;
      const auto span = [&](Location at) {
        return SpanOf(at.file < 0 ? loop : at,
                      carried.variable != nullptr ? carried.name : "");
      };
      const auto distance = DistanceOf(carried, facts.analysis->dependences);
      const Report::Dependence dependence = {
          carried.kind, carried.name, span(carried.from), span(carried.to),
          distance ? facts.analysis->region.Describe(*distance) : ""};
      if (std::ranges::count(row.dependences, dependence) == 0)
        row.dependences.push_back(dependence);
    };
    row.has_witness = facts.judgement.witness >= 0;
    if (row.has_witness) add(all[facts.judgement.witness]);
    std::ranges::for_each(all, add);
  }

  void AddLoops(const Stmt& stmt, const Function& function, bool is_in_op) {
    const Stmt* loop = LoopOf(stmt);
    if (loop != nullptr && IsCovered(program_.loops[loop->loop].location)) {
      const LoopFacts& facts = table_.Of(stmt, function);
      Report::LoopRow& row = rows_[loop->loop];
      row.judgement = facts.judgement;
      row.last_line = LastLine(stmt, program_.loops[loop->loop].location.file);
      AddDependences(facts, program_.loops[loop->loop].location, row);
      if (facts.obstacle.file >= 0) row.obstacle = SpanOf(facts.obstacle);
      if (is_in_op) {
        row.fate = Fate::kInsideOp;
      } else if (table_.PlanOf(stmt) != nullptr) {
        row.fate = Fate::kOp;
        is_in_op = true;
      } else if (plans_.contains(loop->loop)) {
        row.note = std::string(plans_.at(loop->loop).status().message());
        if (speculations_.contains(loop->loop))
          AddSpeculation(speculations_.at(loop->loop), row);
      }
    }
    for (const Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
      for (const Stmt& inner : *part) AddLoops(inner, function, is_in_op);
    }
  }

  void AddFunction(const Function& function) {
    const SourceText& source = SourceOf(function.location.file);
    Report::FunctionRow row = {function.name, source.name(),
                               function.location.line, function.location.line,
                               Steps(function, table_)};
    row.last_line =
        std::max(row.line, LastLine(function.body, function.location.file));
    const auto& site = function.body.site;
    if (site && site->text && site->text->file == function.location.file) {
      row.last_line =
          std::max(row.last_line, source.LineAt(site->text->end - 1));
    }
    row.edges = FindEdges(row.steps);
    report_.functions.push_back(std::move(row));
  }

  // One row stands for all instances of a template's or a header's loop. Loops
  // that one use of a macro makes share a place too, but follow one another.
  void ListLoops() {
    std::map<std::pair<Span, int>, size_t> listed;
    std::set<std::tuple<std::string, int, int>> left_out;
    std::map<std::tuple<int, int, int, std::string>, int> repeats;
    for (int index = 0; index < static_cast<int>(program_.loops.size());
         ++index) {
      const SourceLoop& loop = program_.loops[index];
      const Location at = loop.location;
      if (at.file < 0) continue;
      if (!IsCovered(at)) {
        left_out.emplace(
            std::filesystem::path(program_.files[at.file].name).filename(),
            at.line, at.column);
        continue;
      }
      Report::LoopRow row = {
          .judgement = {
              Verdict::kUnknown,
              loop.is_unused
                  ? "its template is never instantiated here"
                  : "it stands inside a construct that is not understood"}};
      if (rows_.contains(index)) row = std::move(rows_[index]);
      row.at = SpanOf(at);
      row.function = loop.function;
      const int repeat =
          repeats[{at.file, at.line, at.column, loop.function}]++;
      const auto [entry, is_new] =
          listed.try_emplace({row.at, repeat}, report_.loops.size());
      if (is_new) {
        report_.loops.push_back(std::move(row));
        continue;
      }
      Report::LoopRow& first = report_.loops[entry->second];
      row.instances = ++first.instances;
      if (row.judgement.verdict > first.judgement.verdict)
        first = std::move(row);
    }
    report_.loops_in_headers = static_cast<int>(left_out.size());
  }

  const ReportOptions& options_;
  const Plans& plans_;
  const Speculations& speculations_;
  const Program& program_;
  LoopTable table_;
  Report report_;
  std::map<int, Report::LoopRow> rows_;
  std::vector<const Function*> patched_;
};

// How many folders two paths to files of one name have in common, at their
// ends.
int Likeness(const std::filesystem::path& a, const std::filesystem::path& b) {
  if (a.filename().empty() || a.filename() != b.filename()) return 0;
  return 1 + Likeness(a.parent_path(), b.parent_path());
}

}  // namespace

Report MakeReport(const ReportOptions& options, const Plans& plans,
                  const Speculations& speculations, Program& program,
                  Inliner& inliner) {
  return Reporter(options, plans, speculations, program, inliner).Run();
}

void AddTimings(const std::vector<Timing>& timings, Report& report) {
  std::multimap<int, Report::LoopRow*> by_line;
  for (Report::LoopRow& loop : report.loops) {
    if (loop.fate == Fate::kOp) by_line.emplace(loop.at.line, &loop);
  }
  // The build may have named the files from another folder.
  std::map<std::tuple<std::string, std::string, int>, double> seconds;
  for (const Timing& timing : timings) {
    Report::LoopRow* best = nullptr;
    int most = 0;
    for (auto [entry, end] = by_line.equal_range(timing.line); entry != end;
         ++entry) {
      const int likeness = Likeness(entry->second->at.file, timing.file);
      if (likeness > most)
        std::tie(best, most) = std::pair(entry->second, likeness);
    }
    if (best == nullptr) continue;
    best->seconds = best->seconds.value_or(0) + timing.seconds;
    seconds[{best->at.file, timing.function, timing.line}] += timing.seconds;
  }
  if (seconds.empty()) {
    report.notes.emplace_back(
        "no op of the record is in these files: record again if they have "
        "changed");
  }
  for (Report::FunctionRow& function : report.functions) {
    const auto end =
        seconds.upper_bound({function.file, function.name, function.last_line});
    for (auto at =
             seconds.lower_bound({function.file, function.name, function.line});
         at != end; ++at) {
      function.seconds = function.seconds.value_or(0) + at->second;
    }
  }
  std::ranges::sort(report.functions, [](const auto& a, const auto& b) {
    return std::tie(b.seconds, a.file, a.line, a.name) <
           std::tie(a.seconds, b.file, b.line, b.name);
  });
}

}  // namespace sluice::analyzer
