// The report in a compiler's diagnostic style, and as a graph for Graphviz.
#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analyzer/report/formats.h"

namespace sluice::analyzer {
namespace {

using absl::StrAppend;
using absl::StrCat;
using Fate = Report::LoopRow::Fate;
using Step = Report::Step;

constexpr int kTabStop = 8;
// A longer line is shown only around its caret.
constexpr int kMostCharacters = 160;

class TextWriter {
 public:
  TextWriter(const Report& report, bool in_color)
      : report_(report), in_color_(in_color) {}

  std::string Run() {
    std::map<Verdict, int> counts;
    for (const Report::LoopRow& loop : report_.loops) {
      WriteLoop(loop);
      ++counts[loop.judgement.verdict];
    }
    int ops = 0;
    for (const Report::FunctionRow& function : report_.functions) {
      int line = 0;
      for (const Step& step : function.steps) {
        if (step.kind != Step::Kind::kOp) continue;
        WriteOp(function, step, std::exchange(line, step.line) != step.line);
        ++ops;
      }
    }
    std::vector<std::string> totals;
    totals.reserve(counts.size());
    for (const auto& [verdict, count] : counts)
      totals.push_back(StrCat(NameOf(verdict), " ", count));
    StrAppend(&text_, ops > 0 ? "\n" : "",
              "loops: ", totals.empty() ? "none" : absl::StrJoin(totals, ", "),
              "; ops: ", ops);
    if (report_.loops_in_headers > 0) {
      StrAppend(&text_, "; loops in headers, which --headers adds: ",
                report_.loops_in_headers);
    }
    return text_ + "\n";
  }

 private:
  std::string Paint(const std::string& text, const char* color) const {
    return in_color_ ? StrCat("\033[", color, "m", text, "\033[0m") : text;
  }

  void WriteHead(const Span& at, const std::string& kind, const char* color,
                 const std::string& message) {
    StrAppend(&text_,
              Paint(StrCat(at.file, ":", at.line, ":", at.column, ":"), "1"),
              " ", Paint(kind, color), Printable(message), "\n");
  }

  void WriteSource(const Span& at) {
    const std::string line = report_.sources.at(at.file).Line(at.line);
    const std::vector<std::string_view> characters = Characters(line);
    const int size = static_cast<int>(characters.size());
    const int first = size > kMostCharacters
                          ? std::max(at.column - kMostCharacters / 2, 0)
                          : 0;
    const int last = std::min(size, first + kMostCharacters);
    std::string shown = first > 0 ? "..." : "";
    std::string marks(shown.size(), ' ');
    for (int i = first; i < last; ++i) {
      const bool is_tab = characters[i] == "\t";
      const size_t width = is_tab ? kTabStop - marks.size() % kTabStop : 1;
      shown += is_tab ? std::string(width, ' ') : std::string(characters[i]);
      const int past = i + 1 - at.column;
      marks.append(width, past == 0                      ? '^'
                          : past > 0 && past < at.length ? '~'
                                                         : ' ');
    }
    marks.erase(marks.find_last_not_of(' ') + 1);
    absl::StrAppendFormat(&text_, "%5d | %s%s\n      | %s\n", at.line, shown,
                          last < size ? "..." : "", Paint(marks, "1;32"));
  }

  void WriteLoop(const Report::LoopRow& loop) {
    constexpr std::array kColors = {"1;32", "1;32", "1;33",
                                    "1;33", "1;31", "1;35"};
    constexpr const char* kNoteColor = "1;36";
    const Judgement& judgement = loop.judgement;
    WriteHead(loop.at, NameOf(judgement.verdict),
              kColors.at(static_cast<size_t>(judgement.verdict)),
              StrCat(" loop in ", loop.function, ": ", judgement.reason));
    WriteSource(loop.at);
    for (const Remark& remark : RemarksOn(loop)) {
      WriteHead(remark.at, "note: ", kNoteColor, remark.text);
      WriteSource(remark.at);
    }
    if (const std::string fate = FateOf(loop); !fate.empty())
      WriteHead(loop.at, "note: ", kNoteColor, fate);
    if (!judgement.advice.empty() && loop.fate == Fate::kAsWritten) {
      WriteHead(loop.at, "note: ", kNoteColor,
                "to free the loop, " + judgement.advice);
    }
    text_ += "\n";
  }

  // The ops of one loop share a guard.
  void WriteOp(const Report::FunctionRow& function, const Step& op,
               bool is_first) {
    StrAppend(&text_, function.file, ":", op.line, ": op in ",
              Printable(function.name), ": ", op.name, "\n");
    const auto list = [&](const char* key, const auto& items,
                          const char* separator) {
      if (items.empty()) return;
      StrAppend(&text_, "    ", key, ": ",
                Printable(absl::StrJoin(items, separator)), "\n");
    };
    list("split", op.split, ", ");
    list("reads", op.reads, ", ");
    list("writes", op.writes, ", ");
    if (is_first) list("guards", op.guards, "; ");
  }

  const Report& report_;
  const bool in_color_;
  std::string text_;
};

// Graphviz reads backslashes and, even in plain labels, HTML's entities.
std::string DotLabel(const std::vector<std::string>& lines) {
  return StrCat(
      "\"",
      absl::StrJoin(lines, "\\n",
                    [](std::string* out, const std::string& line) {
                      *out += absl::StrReplaceAll(
                          Printable(line),
                          {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
                    }),
      "\"");
}

std::string DotNode(const Step& step) {
  constexpr std::array kColors = {"#d7f0dd", "#dce8fa", "#f0f0f0"};
  std::vector<std::string> lines = {
      StrCat("line ", step.line, ": ", step.name,
             step.kind == Step::Kind::kCall ? "()" : "")};
  const auto list = [&](const char* key, const auto& items) {
    if (!items.empty())
      lines.push_back(StrCat(key, " ", absl::StrJoin(items, ", ")));
  };
  list("split by", step.split);
  list("reads", step.reads);
  list("writes", step.writes);
  return StrCat("[label=", DotLabel(lines), ", fillcolor=\"",
                kColors.at(static_cast<size_t>(step.kind)), "\"]");
}

}  // namespace

std::vector<Remark> RemarksOn(const Report::LoopRow& loop) {
  if (loop.obstacle) return {{*loop.obstacle, "this cannot be analysed"}};
  if (!loop.has_witness) return {};
  const Report::Dependence& dependence = loop.dependences.front();
  const std::string& distance = dependence.distance;
  const std::string when = distance.empty() ? "a later iteration"
                           : distance == "1"
                               ? "the next iteration"
                               : "the iteration " + distance + " later";
  return {
      {dependence.from,
       StrCat("one iteration ", dependence.kind == "anti" ? "reads" : "writes",
              " '", dependence.name, "' here")},
      {dependence.to,
       StrCat(when, distance.empty() ? " may " : " ",
              dependence.kind == "flow" ? "read" : "write",
              distance.empty() ? "" : "s", " it here (", dependence.kind,
              " dependence, ",
              distance.empty() ? "no fixed distance" : "distance " + distance,
              ")")}};
}

std::string FateOf(const Report::LoopRow& loop) {
  const bool is_free = loop.judgement.verdict <= Verdict::kGuarded;
  std::vector<std::string> parts;
  if (loop.fate == Fate::kOp && !is_free)
    parts.emplace_back("it still becomes an op, which keeps this order");
  if (loop.fate == Fate::kInsideOp && !is_free)
    parts.emplace_back("it runs in order inside an op");
  if (loop.fate == Fate::kAsWritten && is_free && !loop.note.empty())
    parts.push_back("it runs as written: " + loop.note);
  if (loop.task_obstacle) {
    parts.push_back(loop.task_obstacle->empty()
                        ? "its iterations run ahead as tasks, if a trial at "
                          "run time finds that faster"
                        : "it is not speculative, since " +
                              *loop.task_obstacle);
  }
  if (loop.seconds)
    parts.push_back(absl::StrFormat("its ops took %.3g s", *loop.seconds));
  if (loop.instances > 1)
    parts.push_back(StrCat("this is the worst verdict of its ", loop.instances,
                           " instances"));
  return absl::StrJoin(parts, "; ");
}

std::string AsText(const Report& report, bool in_color) {
  return TextWriter(report, in_color).Run();
}

std::string AsDot(const Report& report) {
  static const std::map<std::string, std::string> kStyles = {
      {"flow", "solid"}, {"anti", "dashed"}, {"output", "dotted"}};
  std::string text =
      "digraph sluice {\n"
      "  graph [fontname=Helvetica, labeljust=l, color=gray];\n"
      "  node [fontname=Helvetica, fontsize=10, shape=box, "
      "style=\"rounded,filled\"];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n";
  int index = 0;
  for (const Report::FunctionRow& function : report.functions) {
    if (function.steps.empty()) continue;
    const std::string node = StrCat("f", index++, "_");
    StrAppend(&text, "  subgraph cluster_", node, " {\n    label=",
              DotLabel({StrCat(function.name, " (", function.file, ":",
                               function.line, ")")}),
              ";\n");
    for (size_t i = 0; i < function.steps.size(); ++i)
      StrAppend(&text, "    ", node, i, " ", DotNode(function.steps[i]), ";\n");
    std::map<std::tuple<size_t, size_t, std::string>, std::vector<std::string>>
        arrows;
    for (const Report::Edge& edge : function.edges)
      arrows[{edge.from, edge.to, edge.kind}].push_back(edge.name);
    for (const auto& [key, names] : arrows) {
      const auto& [from, to, kind] = key;
      StrAppend(&text, "    ", node, from, " -> ", node, to, " [label=",
                DotLabel({StrCat(kind, ": ", absl::StrJoin(names, ", "))}),
                ", style=", kStyles.at(kind), "];\n");
    }
    text += "  }\n";
  }
  return text + "}\n";
}

}  // namespace sluice::analyzer
