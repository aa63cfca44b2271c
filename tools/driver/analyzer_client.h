// Calls the analyzer, which is a process of its own, and survives its failures.
#ifndef SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_
#define SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/driver/openmp/preprocessed.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

// Calls on one line to a math function, which the compiler may have computed
// or replaced.
struct Doubt {
  std::string file;
  int line = 0;
  std::string function;
  int calls = 0;
  // "pairing", "replacement" or "computation".
  std::string kind;
  // From Survey: "all", "paired" or "other", and a text that two builds share
  // if they have kept the same calls.
  std::string survivors = "all";
  std::string signature{};
};

struct AnalysisUnit {
  std::string source;
  // Each of these may be empty for a report alone.
  Path preprocessed{};
  Path output{};
  // These follow the request's flags.
  Words flags{};
  // "c" or "c++".
  std::string language = "c";
  // Whether no other object of the program has C++ in it.
  bool is_sole = false;
  // The literal exponents for which the compiler makes no call to pow.
  std::vector<double> replaced_powers = {2, -1};
  // As Survey has found them in the reference.
  std::vector<Doubt> doubts{};
  // The types whose tests of layout have failed.
  std::set<std::string> mislaid_types{};
  // The OpenMP directives that stay in force.
  SourceLines directives{};
  // Whether its loops may run ahead as tasks, and tasks may call its functions.
  bool speculates = false;
  // Whether the host compiler accepts it, or else the result will not be used.
  bool is_accepted = false;
};

// Whether a unit that is built with these flags may have `speculates` set.
bool MaySpeculate(const Words& flags);

struct AnalysisRequest {
  std::vector<AnalysisUnit> units;
  Words flags;
  std::string vector;
  std::string include_dir;
  // What report is wanted, as JSON.
  std::string report = "{}";
};

// What a unit's loops want of other units, and what it can offer theirs.
struct LinkSummary {
  // Of functions, as the analyzer names them.
  using Names = std::set<std::string>;

  // For each loop that could be an op if it had some functions, those.
  std::set<Names> wants;
  // Each function that an op could hold, and those that it needs in turn.
  std::map<std::string, Names> offers;
};

struct UnitResult {
  enum class Status { kRewritten, kUnchanged, kRefused, kError, kCrashed };
  Status status = Status::kCrashed;
  std::string message{};
  Path host{};
  Path kernels{};
  // Those that the request did not settle are assumed all to survive.
  std::vector<Doubt> doubts{};
  // The canonical paths of the user's files.
  Words sources{};
  // The lines of the loops that are ops.
  SourceLines ops{};
  LinkSummary summary{};
};

struct Analysis {
  // One for each unit of the request, in order.
  std::vector<UnitResult> units;
  // The report, as JSON.
  std::string report;
};

// The folder of the compiler's own headers, or nothing.
std::string QueryIncludeDir(const Words& compiler);

// Analyses the units together. Those that crash the analyzer, or take it past
// its budget of $SLUICE_ANALYZER_SECONDS a file, come back as kCrashed, and
// the rest are analysed without them. Empties the units' output folders, and
// keeps its own files in `scratch`.
absl::StatusOr<Analysis> Analyze(const AnalysisRequest& request,
                                 const Path& scratch);

// Compiles the tasks that the objects and archives carry into `object`. False
// if there are none.
absl::StatusOr<bool> LinkTasks(const Words& inputs, bool native,
                               const Path& object);

// Says what has become of each doubt in an optimised object, given one without
// optimisation. Both have -g1 and -ffunction-sections.
absl::StatusOr<std::vector<Doubt>> Survey(const UnitResult& unit,
                                          const Path& plain,
                                          const Path& optimised,
                                          const Path& scratch);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_
