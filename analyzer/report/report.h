// `sluice analyze` tells a user which loops run in parallel, and why the others
// do not. This gathers the answers as plain data, so that each output format
// (formats.h) only has to print them.
#ifndef SLUICE_ANALYZER_REPORT_REPORT_H_
#define SLUICE_ANALYZER_REPORT_REPORT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/verdict.h"
#include "analyzer/report/source_text.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

struct ReportOptions {
  // Whether the user's headers are reported, as well as the units' main files.
  bool covers_headers = false;
  // The function whose ops are wanted for one call, and the values of its
  // sizes.
  std::string function;
  std::map<std::string, int64_t> bindings;
  bool wants_pragmas = false;
  // False under -fno-strict-aliasing.
  bool types_separate = true;
  bool wants_ir = false;
};

struct Report {
  // From one iteration to a later one.
  struct Dependence {
    std::string kind;
    std::string name;
    Span from;
    Span to;
    // A number of iterations, or an expression for one. Empty if it varies.
    std::string distance;

    friend auto operator<=>(const Dependence&, const Dependence&) = default;
  };
  struct LoopRow {
    enum class Fate : uint8_t { kAsWritten, kOp, kInsideOp };

    Span at;
    // Where its last statement starts.
    int last_line = 0;
    std::string function;
    Judgement judgement;
    // The judgement's, each once. The one that its reason is about comes first.
    std::vector<Dependence> dependences;
    bool has_witness = false;
    // The statement that could not be analysed.
    std::optional<Span> obstacle;
    Fate fate = Fate::kAsWritten;
    // Why it runs as written.
    std::string note;
    // Why its iterations cannot run ahead as tasks. Empty if they can, and
    // absent if the question does not arise.
    std::optional<std::string> task_obstacle;
    // How often it was compiled. The row describes the one with the worst
    // verdict.
    int instances = 1;
    std::optional<double> seconds;
  };
  // A node of a function's dataflow graph.
  struct Step {
    enum class Kind : uint8_t { kOp, kCall, kSerial };

    Kind kind = Kind::kOp;
    int line = 0;
    // An op's kernel, a call's callee, or what runs serially.
    std::string name;
    std::vector<std::string> split;
    std::set<std::string> reads;
    std::set<std::string> writes;
    std::vector<std::string> guards;
  };
  // Between two of a function's steps, by their places in its list.
  struct Edge {
    size_t from = 0;
    size_t to = 0;
    std::string kind;
    std::string name;
  };
  struct FunctionRow {
    std::string name;
    std::string file;
    int line = 0;
    int last_line = 0;
    std::vector<Step> steps;
    // Those that the names show. Aliases add more at run time.
    std::vector<Edge> edges;
    std::optional<double> seconds;
  };
  // The bytes [begin, end) from where a named pointer points.
  struct Extent {
    std::string buffer;
    int64_t begin = 0;
    int64_t end = 0;
    bool writes = false;
  };
  // One execution of an op or of a serial loop.
  struct Execution {
    std::string file;
    std::string function;
    int line = 0;
    // An estimate of its scalar operations.
    double work = 0;
    std::vector<Extent> extents;
  };
  // An OpenMP directive for the loop whose keyword is at a byte of its file.
  struct Pragma {
    std::string file;
    int line = 0;
    size_t offset = 0;
    // Those of its lines that follow the first are continuations.
    std::vector<std::string> lines;
    // A constant expression that must be true there. Empty if there is none.
    std::string premise;
  };

  std::vector<LoopRow> loops;
  std::vector<FunctionRow> functions;
  // Every file that a span names.
  std::map<std::string, SourceText> sources;
  // The loops that ReportOptions::covers_headers would add.
  int loops_in_headers = 0;
  // Each of these is filled only if the options ask for it.
  absl::StatusOr<std::vector<Execution>> executions;
  std::vector<Pragma> pragmas;
  std::string ir;
  // For standard error.
  std::vector<std::string> notes;
};

// By index in Program::loops: a loop's plan, or why it has none.
using Plans = std::map<int, absl::StatusOr<Plan>>;

// Likewise: its LoopRow::task_obstacle.
using Speculations = std::map<int, std::string>;

Report MakeReport(const ReportOptions& options, const Plans& plans,
                  const Speculations& speculations, Program& program,
                  Inliner& inliner);

// What one op took over a whole run.
struct Timing {
  std::string file;
  std::string function;
  int line = 0;
  double seconds = 0;
};

// Gives loops and functions their times, and puts the slowest function first.
void AddTimings(const std::vector<Timing>& timings, Report& report);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_REPORT_H_
