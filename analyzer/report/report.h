// What `sluice analyze` prints, as data.
#ifndef SLUICE_ANALYZER_REPORT_REPORT_H_
#define SLUICE_ANALYZER_REPORT_REPORT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/verdict.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

struct Report {
  struct LoopRow {
    std::string file;
    int line = 0;
    int column = 0;
    std::string function;
    Judgement judgement;
    // Why a loop that is not in an op runs as written.
    std::string note;
  };
  struct OpRow {
    int line = 0;
    std::vector<std::string> split;
    std::string kernel;
    std::set<std::string> reads;
    std::set<std::string> writes;
    std::vector<std::string> guards;
  };
  // Between two of a function's ops, by their places in its list.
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
    std::vector<OpRow> ops;
    // Those that the names show. Aliases add more at run time.
    std::vector<Edge> edges;
  };

  std::vector<LoopRow> loops;
  std::vector<FunctionRow> functions;
};

// By index in Program::loops: a loop's plan, or why it has none.
using Plans = std::map<int, absl::StatusOr<Plan>>;

// Covers the units' main files.
Report MakeReport(const Plans& plans, Program& program, Inliner& inliner);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_REPORT_H_
