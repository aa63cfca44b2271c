// Turns the analyzer's OpenMP directives into a patch.
#ifndef SLUICE_TOOLS_INSPECT_ANALYZE_OPENMP_PATCH_H_
#define SLUICE_TOOLS_INSPECT_ANALYZE_OPENMP_PATCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/inspect/analyze/json_inputs.h"

namespace sluice::tools {

struct PatchDirective {
  // Where the loop's keyword stands.
  int line = 0;
  size_t offset = 0;
  Words lines;
  // A constant expression that must be true there, or nothing.
  std::string premise;
};

// A unified diff of one file, for `patch -p1`, whose lines keep their bytes.
// Directives that `compiler` rejects are left out, each with a note.
absl::StatusOr<std::string> OpenMpPatch(const Source& source,
                                        std::vector<PatchDirective> directives,
                                        const Words& compiler,
                                        const Path& scratch);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_ANALYZE_OPENMP_PATCH_H_
