// `sluice analyze`: asks the analyzer for a report, and prints it.
#ifndef SLUICE_TOOLS_INSPECT_ANALYZE_ANALYZE_H_
#define SLUICE_TOOLS_INSPECT_ANALYZE_ANALYZE_H_

#include <string>

#include "tools/system/process.h"

namespace sluice::tools {

struct AnalyzeOptions {
  std::string format = "text";
  bool emits_openmp = false;
  bool covers_headers = false;
  // The compilation database or its folder, and a file from --record.
  std::string database;
  std::string record;
  // For a graph. Each binding is NAME=VALUE.
  std::string function;
  Words bindings;
};

// `compiler_words` are the files and compiler flags. Returns the exit status.
int AnalyzeCommand(const Words& compiler_words, const AnalyzeOptions& options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_ANALYZE_ANALYZE_H_
