// Builds a whole program from one command line, for `run` and `verify`.
#ifndef SLUICE_TOOLS_DRIVER_PROGRAM_H_
#define SLUICE_TOOLS_DRIVER_PROGRAM_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/driver/command_line.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

struct Program {
  // With -O2 if the user chose no level.
  CommandLine line;
  Compilers compilers;
  // The program's argv[0]: the first input without folder or extension.
  std::string name;
};

// Checks that the inputs and the compilers exist. Starts nothing.
absl::StatusOr<Program> DescribeProgram(const Words& words);

struct BuildOptions {
  bool reference = false;
  Words host_flags{};
  Words link_flags{};
};

struct Build {
  Path executable;
  Words warnings;
  // The sources, headers, objects and libraries that went into it.
  Words inputs;
  // False if `inputs` may lack some.
  bool inputs_known = true;
};

// Builds in `folder`, which it creates. Links libm and threads unasked.
absl::StatusOr<Build> BuildProgram(const Program& program,
                                   const BuildOptions& options,
                                   const Path& folder);

// The prerequisites in a rule written by the compiler's -MD.
Words ParseDependencyFile(const std::string& text);

// Whether the run has a memory budget, which needs the runtime even where no
// loop is an op.
bool HasBudget();

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_PROGRAM_H_
