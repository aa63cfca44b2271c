// Turns sources into objects: rewritten where the analyzer can, else unchanged.
#ifndef SLUICE_TOOLS_DRIVER_COMPILE_H_
#define SLUICE_TOOLS_DRIVER_COMPILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {

struct Unit {
  std::string source;
  // "c" or "c++".
  std::string language;
  Path object;
  // Only for the compile of the original source.
  Words dependency_flags{};
  // These follow the options' flags, and choose nothing about kernels.
  Words flags{};
};

struct CompileOptions {
  enum class Stage {
    // The objects go straight to a link.
    kProgram,
    // The link comes later, so each object gets a SourceRecord.
    kObjects,
    // That link. Each unit's object exists, and is replaced if it is rewritten.
    kAgain,
  };

  Compilers compilers{};
  Words flags{};
  // Further flags for the user's code, which the analyzer does not see.
  Words host_flags{};
  Stage stage = Stage::kProgram;
  // Whether kernels are built for the machine at hand.
  bool native = false;
  // Whether the units are all of the program, apart from libraries.
  bool is_whole = false;
  // Whether they go into a shared library, where no loop is speculative.
  bool is_shared = false;
  // Makes the reference build: every file unchanged.
  bool reference = false;
  // An existing folder for intermediate files.
  Path scratch{};
};

struct Compiled {
  // One for each file that had to be left unchanged, and a note if OpenMP was
  // set aside in vain.
  Words warnings;
  // Under -flto, the objects of the kernels, which the link needs too.
  Words kernels;
};

// Analyses the units together, and writes each unit's object. The compiler's
// messages on the original sources go to standard error, except in a reference
// build that succeeds. Copies generated files to $SLUICE_KEEP if that is set.
absl::StatusOr<Compiled> Compile(const std::vector<Unit>& units,
                                 const CompileOptions& options);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_COMPILE_H_
