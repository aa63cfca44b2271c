// The commands that look at a program or the machine. `compiler_words` are the
// files and compiler flags, and `arguments` are the program's own.
#ifndef SLUICE_TOOLS_INSPECT_COMMANDS_H_
#define SLUICE_TOOLS_INSPECT_COMMANDS_H_

#include <string>

#include "tools/system/process.h"

namespace sluice::tools {

// `sluice verify`: runs the serial build and the Sluice build, and compares.
absl::Status VerifyCommand(const Words& compiler_words, const Words& arguments);

// `sluice run --report`: runs a program, and says where its time went.
// Returns the exit status.
int ReportCommand(const Words& compiler_words, const Words& arguments);

struct AnalyzeOptions {
  std::string format = "text";
  bool emits_openmp = false;
  bool dumps_ir = false;
  bool covers_headers = false;
  // The compilation database or its folder, and a file from --record.
  std::string database;
  std::string record;
  // For a graph. Each binding is NAME=VALUE.
  std::string function;
  Words bindings;
};

// `sluice analyze`: asks the analyzer for a report, and prints it.
absl::Status AnalyzeCommand(const Words& compiler_words,
                            const AnalyzeOptions& options);

// `sluice doctor`: says what this machine offers, and how to get the rest. If
// `machine` names a file, also measures the devices and describes them there.
// Fails if no program can be built.
absl::Status DoctorCommand(bool prints_json, const std::string& machine);

// `sluice doctor --check-math`: compares the vector routines with this libm,
// and stores a verdict for each that agrees. With no names, it takes the
// functions that have none yet. Fails if a function has no routine that agrees.
absl::Status CheckMathCommand(const Words& names);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_COMMANDS_H_
