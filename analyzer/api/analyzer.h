// The tools should not need to know the analyzer's stages. This is all of it in
// one call: sources in, rewritten sources and a report out.
#ifndef SLUICE_ANALYZER_API_ANALYZER_H_
#define SLUICE_ANALYZER_API_ANALYZER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/report/report.h"
#include "analyzer/splice/unit_code.h"

namespace sluice::analyzer {

struct Request {
  struct Unit {
    UnitSource source;
    // The folder that generated files will stand in. Empty if none are wanted.
    std::string output;
  };

  std::vector<Unit> units;
  std::string abi_header;
  Target target;
  ReportOptions report;
};

struct Result {
  struct Unit {
    // As ParseUnit gives it.
    absl::Status status;
    GeneratedFiles files;
    // Generated code is right only if FindSurvivors says what it assumed.
    std::vector<Doubt> doubts;
    // The canonical paths of the user's files.
    std::vector<std::string> sources;
    // The lines of each loop that is an op.
    struct Lines {
      std::string file;
      int first = 0;
      int last = 0;
    };
    std::vector<Lines> ops;
    // For each loop that lacks only functions of other units, their link names.
    std::set<std::set<std::string>> wants;
    // The functions that other units' loops could hold, and what each lacks.
    std::map<std::string, std::set<std::string>> offers;
  };

  // Each unit's generated code relies on the others'.
  std::vector<Unit> units;
  // Made only if some unit wants no files.
  Report report;
};

// Reads the sources, and writes nothing.
Result Analyze(const Request& request);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_API_ANALYZER_H_
