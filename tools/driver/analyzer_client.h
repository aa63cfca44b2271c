// Calls the analyzer, which is a process of its own, and survives its failures.
#ifndef SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_
#define SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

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
};

struct AnalysisRequest {
  std::vector<AnalysisUnit> units;
  Words flags;
  std::string vector;
  std::string include_dir;
  // What report is wanted, as JSON.
  std::string report = "{}";
};

struct UnitResult {
  enum class Status { kRewritten, kUnchanged, kRefused, kError, kCrashed };
  Status status = Status::kCrashed;
  std::string message{};
  Path host{};
  Path kernels{};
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

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_ANALYZER_CLIENT_H_
