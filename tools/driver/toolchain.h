// Finds the host compiler and Sluice's own files.
#ifndef SLUICE_TOOLS_DRIVER_TOOLCHAIN_H_
#define SLUICE_TOOLS_DRIVER_TOOLCHAIN_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/system/process.h"

namespace sluice::tools {

// Sluice's own files, which stand at fixed places relative to the executable.
struct Installation {
  static Installation Find();

  Path analyzer;  // $SLUICE_ANALYZER overrides it.
  Path abi_header;
  Path runtime;
  Path serial_runtime;
  Path recorder;
  // The folder with the bitcode that goes into tasks.
  Path task_support;
};

// $SLUICE_CC, else $CC unless that is Sluice itself, else cc; or the same for
// C++. The setting may hold several words, as in "ccache gcc". Starts nothing.
absl::StatusOr<Words> FindCompiler(bool cxx);

// A program's compilers. Each is empty if the program does not need it.
struct Compilers {
  // `language` is "c" or "c++".
  const Words& For(const std::string& language) const {
    return language == "c" ? c : cxx;
  }
  // Kernels are C, which either compiler takes.
  const Words& ForKernels() const { return c.empty() ? cxx : c; }
  // Only the C++ compiler knows where its library is.
  const Words& ForLink() const { return cxx.empty() ? c : cxx; }

  Words c;
  Words cxx;
};

// What a compiler builds for, under given flags.
struct Target {
  // The analyzer's name for the widest vectors.
  std::string vector;
  bool is_gcc = false;
  // Whether the runtime can be linked into its programs.
  bool has_runtime = false;
};

// Reads the output of `-E -dM`.
Target TargetFromMacros(const std::string& macros);

// Asks the compiler. If it rejects the flags, the target has no runtime.
absl::StatusOr<Target> QueryTarget(const Words& compiler, const Words& flags);

// The flags that choose the instruction set and the ABI.
Words MachineFlags(const Words& flags);

// What follows the user's `flags`, to turn off contraction and all that the
// compiler does to run a loop's iterations together.
Words StrictFlags(const Words& flags);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_TOOLCHAIN_H_
