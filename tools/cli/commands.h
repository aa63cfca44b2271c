// The subcommands of `sluice`. Each returns the exit status.
#ifndef SLUICE_TOOLS_CLI_COMMANDS_H_
#define SLUICE_TOOLS_CLI_COMMANDS_H_

#include <string>

#include "tools/system/process.h"

namespace sluice::tools {

// `compiler_words` are the files and compiler flags. Run-time options are in
// the environment already. On success RunCommand does not return.
int RunCommand(const Words& compiler_words, const Words& arguments);
// RunCommand, and then says where the time went.
int ReportCommand(const Words& compiler_words, const Words& arguments);
int VerifyCommand(const Words& compiler_words, const Words& arguments);

// Becomes the program of that name in libexec/, which reads the words itself.
// Returns only on failure.
int HandOver(const std::string& program, const Words& words,
             const std::string& remedy = "run 'make'");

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

int AnalyzeCommand(const Words& compiler_words, const AnalyzeOptions& options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_CLI_COMMANDS_H_
