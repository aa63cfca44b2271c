// Compiles the user's code, as written or rewritten, as the reference build
// does: without contraction or vectorisers, and with OpenMP's loops in order.
#ifndef SLUICE_TOOLS_DRIVER_HOST_COMPILER_H_
#define SLUICE_TOOLS_DRIVER_HOST_COMPILER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/openmp/edits.h"

namespace sluice::tools {

// Runs a step whose messages are not for the user. The error holds them.
absl::Status RunQuietly(const Words& words);

// The line that says most about why a compiler failed.
std::string FirstError(const std::string& messages);

// Whether the flags turn on any of OpenMP's directives.
bool HasOpenMp(const Words& flags);

// Whether they ask for link-time optimisation.
bool HasLto(const Words& flags);

// Whether the assembler may read a file that the preprocessor does not.
bool HasAssemblerInclude(const std::string& text);

class HostCompiler {
 public:
  // `language` is "c" or "c++". The names of its own files start with `stem`.
  HostCompiler(Words compiler, const Words& flags, std::string language,
               const Path& stem);

  // The command for `source`, which still lacks a goal and an output.
  Words Command(const std::string& source) const;

  // Writes the -E -dD output.
  absl::Status Preprocess(const std::string& source, const Path& output) const;

  // Compiles without a message. `extra` follows the user's flags.
  absl::Status Build(const std::string& source, const OpenMpEdits& openmp,
                     const Words& extra, const Path& object) const;

  // Says what the compiler makes of the unit's doubts in `source`, which is
  // the user's file or its rewriting. With `tests_use`, a call survives only if
  // its result is used too. `traced_object`, if given, is the source's, built
  // with TracingFlags.
  absl::StatusOr<std::vector<Doubt>> SurveyCalls(
      const std::string& source, const OpenMpEdits& openmp,
      const UnitResult& unit, bool tests_use,
      const Path& traced_object = {}) const;

  // Those of 2, -1 and 0.5 for which, as a literal, it makes no call to pow.
  absl::StatusOr<std::vector<double>> ReplacedPowers() const;

 private:
  Words compiler_;
  Words flags_;
  std::string language_;
  std::string stem_;
};

// With these an object shows which lines' calls it has kept.
Words TracingFlags();

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_HOST_COMPILER_H_
