// Finds the source lines of places in an executable.
#ifndef SLUICE_TOOLS_INSPECT_SOURCE_LINES_H_
#define SLUICE_TOOLS_INSPECT_SOURCE_LINES_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/system/files.h"

namespace sluice::tools {

struct SourceFrame {
  std::string function;
  // Absolute, if it is known.
  std::string file;
  int line = 0;
};

// For each offset, innermost first, with the frames of inlined functions.
using SourceFrames = std::map<std::uint32_t, std::vector<SourceFrame>>;

// Fills in the frames of the offsets that the map holds. Runs addr2line, and
// leaves a file beside the executable.
absl::Status Symbolise(const Path& executable, SourceFrames& frames);

// The spelling of a source file's path that a frame has.
std::string FullPath(const std::string& file);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_SOURCE_LINES_H_
